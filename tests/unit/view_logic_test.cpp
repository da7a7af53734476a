// The parts of the viewer that need no run.
#include <gtest/gtest.h>

#include <future>
#include <semaphore>

#include "base/clock.h"
#include "base/error.h"
#include "gui/model/marks.h"
#include "gui/model/picture.h"
#include "gui/model/rows.h"
#include "gui/model/topology.h"
#include "gui/model/words.h"
#include "gui/model/wrap.h"

namespace perfwrap::gui {
namespace {

TEST(ViewTime, ZoomKeepsTheTimeUnderTheMouseAndNeverLeavesTheRun) {
  TimeView view(100 * kSecond);
  view.zoom(4, 0.8);
  EXPECT_EQ(view.range(), (Range{60 * kSecond, 85 * kSecond}));
  view.pan(10);
  EXPECT_EQ(view.range(), (Range{75 * kSecond, 100 * kSecond}));
  view.zoom(1e30, 1);
  EXPECT_EQ(view.range(), (Range{100 * kSecond - 500, 100 * kSecond}));
  view.zoom(1e-30, 0.5);
  EXPECT_TRUE(view.is_whole());
}

TEST(ViewTime, TicksAreApartAndDistinctAtEveryZoomOfAWeek) {
  TimeView view(int64_t{7} * 24 * 3600 * kSecond);
  for (int step = 0; step < 70; ++step, view.zoom(1.5, 0.61)) {
    const TimeAxis axis = view.axis(0, 800);
    const Ticks ticks = ticks_of(axis, 84);
    ASSERT_GE(ticks.list.size(), 3) << step;
    for (size_t at = 1; at < ticks.list.size(); ++at) {
      EXPECT_GE(axis.x_of(ticks.list[at].time_ns) - axis.x_of(ticks.list[at - 1].time_ns), 83.9);
      EXPECT_NE(ticks.list[at].label, ticks.list[at - 1].label);
      EXPECT_LE(ticks.list[at].label.size(), 12) << ticks.list[at].label;
    }
  }
}

TEST(ViewWords, Figures) {
  EXPECT_EQ(length_text(999.7), "1.000 µs");
  EXPECT_EQ(length_text(12'345'678), "12.35 ms");
  EXPECT_EQ(range_text({1'200'000'000, 3'450'000'000}), "1.20 s to 3.45 s (2.250 s)");
  EXPECT_EQ(grouped(1'234'567), "1,234,567");
  EXPECT_EQ(lane_text({0.85F, 0.15F}), "85% working");
  EXPECT_EQ(lane_text({2, 0, 0, 1, 0, 0, 0, 0, 1.5F}), "33% kept waiting");
  EXPECT_EQ(lane_text({}), "");
  EXPECT_EQ(fix_to_copy({.advice = "Run:", .paste = "x\n\x1b"}), "x\\x0a\\x1b");
  EXPECT_EQ(unwrapped("Where:\n  - one\n    two\n  - three\n\n"), "Where:\n- one two\n- three");
}

TEST(ViewWords, LinesBreakAtBlanksButNotBeforeAUnit) {
  const auto lines = [](std::string_view text, float width) {
    const auto parts =
        wrap(text, width, [](std::string_view part) { return static_cast<float>(part.size()); });
    return Strings(parts.begin(), parts.end());
  };
  EXPECT_EQ(lines("it took 4.7 s, in libmpi.so", 12),
            (Strings{"it took", "4.7 s, in", "libmpi.so"}));
  EXPECT_EQ(lines("a\n\nb", 9), (Strings{"a", "", "b"}));
  EXPECT_EQ(lines("ééé x", 5), (Strings{"éé", "é x"}));
  EXPECT_EQ(lines("ab", 0), (Strings{"a", "b"}));
}

TEST(ViewFilter, ANumberIsNotTheStartOfALongerOne) {
  const Filter filter(" Rank 1, node");
  EXPECT_TRUE(filter.matches("rank 1"));
  EXPECT_FALSE(filter.matches("rank 12"));
  EXPECT_TRUE(filter.matches("NODE7"));
  EXPECT_TRUE(Filter(" , ").empty());
}

LaneColumns uniform_columns(const LaneColumns::Column& column) {
  Tile tile;
  tile.fill(column);
  LaneColumns columns;
  columns.fill({0, 256, 0, 4}, 256, [&](TileId, bool) { return &tile; });
  return columns;
}

TEST(ViewPicture, AShareOfLessThanAPixelStillTintsOne) {
  const Palette& palette = palette_for(false);
  Picture picture;
  picture.clear(4, 12, palette.paper);
  picture.paint_lane(1, 10, uniform_columns({0.48F, 0.02F, 0, 0.5F}), palette);
  EXPECT_EQ(picture.at(2, 0), palette.paper);
  EXPECT_EQ(picture.at(2, 1), palette.bands[model::kQueuedBand]);
  EXPECT_EQ(picture.at(2, 7), palette.bands[model::kWorkingBand]);
  EXPECT_NEAR(picture.at(2, 6) >> 16 & 0xff, 0.8 * 0x73 + 0.2 * 0xb2, 1.5);
}

TEST(ViewPicture, WhatWasNotRecordedStaysBlankAndALaneMayReachOut) {
  const Palette& palette = palette_for(true);
  Picture picture;
  picture.clear(4, 6, 0);
  picture.paint_lane(-2, 10, uniform_columns({0.5F}), palette);
  EXPECT_EQ(picture.at(0, 2), palette.paper);
  EXPECT_EQ(picture.at(0, 3), palette.bands[model::kWorkingBand]);
}

TEST(ViewPicture, ACoarserTileStandsInWhileOneIsLoaded) {
  Tile tile;
  tile.fill({1});
  LaneColumns columns;
  columns.fill({0, 512, 0, 512}, 1024,
               [&](TileId id, bool) { return id.shift == 2 ? &tile : nullptr; });
  EXPECT_FLOAT_EQ(columns.sums()[0], 512);
  columns.fill({0, 512, 0, 512}, 1024, [&](TileId, bool) -> const Tile* { return nullptr; });
  EXPECT_EQ(columns.gaps(), (std::vector<Range>{{0, 256}, {256, 512}}));
}

// As CIE L*a*b*, after Machado, Oliveira and Fernandes's matrix (2009) for a lack of one kind of
// cone.
std::array<double, 3> seen_with(const std::array<double, 9>& eye, Colour colour) {
  const auto times = [](const std::array<double, 9>& matrix, std::array<double, 3> vector) {
    std::array<double, 3> product{};
    for (size_t at = 0; at < matrix.size(); ++at) product[at / 3] += matrix[at] * vector[at % 3];
    return product;
  };
  std::array<double, 3> light{};
  for (size_t at = 0; at < 3; ++at) light[at] = std::pow((colour >> 8 * at & 0xff) / 255.0, 2.2);
  auto xyz =
      times({0.434, 0.376, 0.190, 0.213, 0.715, 0.072, 0.018, 0.109, 0.873}, times(eye, light));
  for (double& each : xyz) each = std::cbrt(std::max(each, 0.0));
  return {116 * xyz[1] - 16, 500 * (xyz[0] - xyz[1]), 200 * (xyz[1] - xyz[2])};
}

TEST(ViewPalette, StatesStayApartForEachKindOfColourBlindness) {
  const std::vector<std::array<double, 9>> eyes = {
      {1, 0, 0, 0, 1, 0, 0, 0, 1},
      {0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052},
      {0.367, 0.861, -0.228, 0.280, 0.673, 0.047, -0.012, 0.043, 0.969},
      {1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304}};
  for (const bool is_dark : {false, true}) {
    const Palette& palette = palette_for(is_dark);
    std::vector<Colour> colours(palette.bands.begin(), palette.bands.end());
    colours.push_back(palette.paper);
    for (const auto& eye : eyes) {
      for (size_t at = 0; at < colours.size(); ++at) {
        for (size_t other = 0; other < at; ++other) {
          const auto a = seen_with(eye, colours[at]);
          const auto b = seen_with(eye, colours[other]);
          EXPECT_GT(std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]), 12)
              << at << " and " << other;
        }
      }
    }
  }
}

TEST(ViewMarks, SpansTooNarrowToSeeShareABoxAndNoneIsLost) {
  Spans spans;
  for (int64_t at = 0; at < 100'000; ++at) spans.list.push_back({{at, at + 1}});
  spans.list.push_back({{150'000, 200'000}});
  const auto boxes = span_boxes(spans, {0, 200'000, 0, 1000}, 4);
  ASSERT_EQ(boxes.size(), 2);
  EXPECT_EQ(boxes[0].count, 100'000);
  EXPECT_EQ(spans.name_of(boxes[1].first), "step 100001");
  EXPECT_EQ(span_boxes(spans, {500, 510, 0, 1000}, 4).back().range, (Range{509, 510}));
}

TEST(ViewMap, CoresLieApartAndInsideTheirFramesAtAnySize) {
  for (const int cores : {1, 7, 28, 256}) {
    Run::Node node;
    for (int cpu = 0; cpu < 2 * cores; ++cpu)
      node.cpus.push_back({cpu, cpu / 2, 2 * (cpu / 2) / cores, 4 * (cpu / 2) / cores});
    for (const float width : {200.0F, 1050.0F, 3000.0F}) {
      const NodeMap map = map_node(node, width, 560, 18);
      ASSERT_EQ(map.cores.size(), cores);
      if (cores <= 28 && width > 1000) {
        EXPECT_LE(map.height, 560);
      }
      for (const NodeMap::Core& core : map.cores) {
        const auto holds = [&](const auto& other) {
          return other.box.contains(core.box.x, core.box.y) ||
                 other.box.contains(core.box.right() - 1, core.box.bottom() - 1);
        };
        EXPECT_EQ(std::count_if(map.cores.begin(), map.cores.end(), holds), 1);
        EXPECT_EQ(std::count_if(map.frames.begin(), map.frames.end(), holds), cores > 1 ? 2 : 1);
        EXPECT_LE(core.box.right(), width);
      }
    }
  }
}

TEST(ViewCache, DropsWhatWentUnusedForLongest) {
  Cache cache(25'000);
  const auto has = [&](int64_t id) {
    return cache.find<std::vector<char>>({Topic::Tile, {id}}) != nullptr;
  };
  for (const int64_t id : {1, 2}) cache.put({Topic::Tile, {id}}, std::vector<char>(10'000));
  EXPECT_TRUE(has(1));
  cache.put({Topic::Tile, {3}}, std::vector<char>(10'000));
  EXPECT_EQ((std::vector{has(1), has(2), has(3)}), (std::vector{true, false, true}));
}

TEST(ViewLoader, WorksOnAnotherThreadAndGivesUpWhatNoFrameWants) {
  std::counting_semaphore<> woken(0);
  std::promise<void> began;
  Loader loader(1 << 20, [&] { woken.release(); });
  EXPECT_FALSE(loader.get({Topic::Tile, {1}}, 1, [&](const Stop& stop) -> int {
    began.set_value();
    for (;; std::this_thread::yield()) stop.check();
  }));
  EXPECT_FALSE(loader.end_frame());
  began.get_future().wait();
  std::shared_ptr<const std::thread::id> maker;
  while (!(maker = loader.get({Topic::Tile, {2}}, 1,
                              [](const Stop&) { return std::this_thread::get_id(); }))) {
    loader.end_frame();
    woken.acquire();
  }
  EXPECT_TRUE(loader.end_frame());
  EXPECT_NE(*maker, std::this_thread::get_id());
  EXPECT_EQ(loader.failure(), "");
}

TEST(ViewLoader, TriesWhatFailsOnceAndSaysWhy) {
  std::counting_semaphore<> woken(0);
  std::atomic<int> tries = 0;
  Loader loader(1 << 20, [&] { woken.release(); });
  const auto frame = [&] {
    loader.get({Topic::Tile, {1}}, 1, [&](const Stop&) -> int {
      ++tries;
      throw Error("torn");
    });
    return loader.end_frame();
  };
  EXPECT_FALSE(frame());
  woken.acquire();
  EXPECT_TRUE(frame());
  EXPECT_EQ(loader.failure(), "torn");
  EXPECT_EQ(tries, 1);
}

}  // namespace
}  // namespace perfwrap::gui
