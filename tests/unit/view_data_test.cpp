// What the viewer loads, against scans of every call.
#include <gtest/gtest.h>

#include <random>

#include "base/clock.h"
#include "gui/model/columns.h"
#include "gui/model/flame.h"
#include "gui/model/matrix.h"
#include "gui/model/summary.h"
#include "gui/model/topology.h"
#include "gui/model/tracks.h"
#include "tests/unit/stored_runs.h"

namespace perfwrap::gui {
namespace {

// Its threads never leave their CPUs, so their calls alone say what they did.
class BusyJob : public testing::Test {
 protected:
  BusyJob() {
    for (db::Statement row =
             job.database.prepare("SELECT thread, stream, data FROM call_chunks JOIN mpi_streams "
                                  "ON id = stream ORDER BY start_ns");
         row.step();) {
      const Calls some = timeline::unpack_calls(row.blob(2), static_cast<int>(row.integer(1)));
      Calls& own = calls[static_cast<int>(row.integer(0))];
      own.insert(own.end(), some.begin(), some.end());
    }
  }

  // In nanoseconds, by pixel: waiting for a late rank, and the rest of the calls.
  [[nodiscard]] std::vector<std::pair<double, double>> scan(std::span<const int> threads,
                                                            const TimeAxis& axis) const {
    std::vector<std::pair<double, double>> pixels(axis.width);
    for (const int thread : threads) {
      for (const Call& call : calls.at(thread)) {
        const auto start = static_cast<double>(call.start_ns);
        const auto end = static_cast<double>(call.end_ns);
        const double came = start + static_cast<double>(call.waited_ns);
        for (auto x = static_cast<int>(
                 std::clamp<double>((start - axis.from_ns) / axis.ns_per_pixel(), 0, axis.width));
             x < axis.width && axis.time_at(static_cast<float>(x)) < end; ++x) {
          const double from = axis.time_at(static_cast<float>(x));
          const double to = from + axis.ns_per_pixel();
          pixels[x].first += std::max(std::min(came, to) - std::max(start, from), 0.0);
          pixels[x].second += std::max(std::min(end, to) - std::max(came, from), 0.0);
        }
      }
    }
    return pixels;
  }

  Columns<timeline::kChannelCount> columns_of(Lane lane, const TimeAxis& axis) {
    Columns<timeline::kChannelCount> columns;
    columns.fill(axis, job.wall_ns,
                 [&](TileId id, bool) { return std::optional(source.tile(lane, id, stop)); });
    return columns;
  }

  Range random_range() {
    const auto length_ns =
        static_cast<int64_t>(std::pow(10, std::uniform_real_distribution(3.0, 10.0)(random)));
    const int64_t from_ns =
        std::uniform_int_distribution<int64_t>(0, job.wall_ns - length_ns)(random);
    return {from_ns, from_ns + length_ns};
  }

  const gui::Run job{StoredRuns::made_up(kBusyJob)};
  Source source{job};
  Stop stop;
  std::map<int, Calls> calls;  // by thread
  std::mt19937_64 random{1};   // NOLINT(cert-msc32-c,cert-msc51-cpp): failures must repeat
};

TEST_F(BusyJob, EveryCallIsStoredAndSummariesAtSeveralLevels) {
  size_t count = 0;
  for (const auto& [thread, own] : calls) count += own.size();
  EXPECT_EQ(count, kBusyJob.calls / 3 / kBusyJob.ranks() * 3 * kBusyJob.ranks());
  for (const char* kind : {"thread", "node", "job"}) {
    db::Statement row =
        job.database.prepare("SELECT count(DISTINCT shift) FROM summaries WHERE kind = ?");
    ASSERT_TRUE(row.bind(std::string(kind)).step());
    EXPECT_GE(row.integer(0), 2) << kind;
  }
}

TEST_F(BusyJob, EachPixelHasTheSharesThatAScanFindsAtEveryZoom) {
  constexpr int kWidth = 100;
  for (const Lane lane :
       {Lane{Lane::kThread, 1}, Lane{Lane::kWorker, 4}, Lane{Lane::kNode, 1}, Lane{}}) {
    for (int shift = 8; shift <= 27; ++shift) {
      // Whole bins lie under each pixel, so nothing but rounding may differ.
      const int64_t pixel_ns = int64_t{1} << shift;
      const int64_t first =
          std::uniform_int_distribution<int64_t>(0, job.wall_ns / pixel_ns - kWidth)(random);
      const TimeAxis axis{static_cast<double>(first * pixel_ns),
                          static_cast<double>((first + kWidth) * pixel_ns), 0, kWidth};
      const auto shown = columns_of(lane, axis).values();
      const auto truth = scan(job.members(lane), axis);
      const auto threads = static_cast<double>(job.members(lane).size());
      for (int x = 0; x < kWidth; ++x) {
        const double late = truth[x].first / axis.ns_per_pixel();
        const double rest = truth[x].second / axis.ns_per_pixel();
        ASSERT_NEAR(shown[x][timeline::kLateChannel], late, 1e-3) << shift << " " << x;
        ASSERT_NEAR(shown[x][model::kMpiBand], rest, 1e-3) << shift << " " << x;
        ASSERT_NEAR(shown[x][model::kWorkingBand], threads - late - rest, 1e-3)
            << shift << " " << x;
      }
    }
  }
}

TEST_F(BusyJob, AtAnyOtherZoomOnlyTheEdgesOfAPixelBlur) {
  for (int round = 0; round < 30; ++round) {
    const Range range = random_range();
    const TimeAxis axis{static_cast<double>(range.from_ns), static_cast<double>(range.to_ns), 0,
                        333};
    const Lane lane{Lane::kThread, round % kBusyJob.ranks()};
    const auto shown = columns_of(lane, axis).values();
    const auto truth = scan(job.members(lane), axis);
    double ahead = 0;  // in pixels
    for (int x = 0; x < axis.width; ++x) {
      ahead += shown[x][timeline::kLateChannel] - truth[x].first / axis.ns_per_pixel();
      ASSERT_LT(std::abs(ahead), 0.51) << round << " " << x;
    }
  }
}

TEST_F(BusyJob, ARangesLedgerAndCallsAreThoseOfAScan) {
  const std::vector<int> threads = {0, 4, 5};
  for (int round = 0; round < 30; ++round) {
    const Range range = round == 0 ? job.whole() : random_range();
    const Summary summary = summarise(source, threads, range, stop);
    const auto [late_ns, rest_ns] = scan(
        threads, {static_cast<double>(range.from_ns), static_cast<double>(range.to_ns), 0, 1})[0];
    const double whole_s = 3 * to_seconds(range.length_ns());
    EXPECT_NEAR(summary.account.alive_s(), whole_s, 1e-4 * whole_s);
    EXPECT_NEAR(summary.account.in[model::kInMpi], (late_ns + rest_ns) / 1e9, 1e-4 * whole_s);
    EXPECT_NEAR(summary.late_s, late_ns / 1e9, 1e-4 * whole_s);
    EXPECT_EQ(summary.calls.time_ns, std::llround(late_ns + rest_ns));
    EXPECT_EQ(summary.calls.waited_ns, std::llround(late_ns));
    int64_t count = 0;
    for (const int thread : threads) {
      count += std::count_if(calls[thread].begin(), calls[thread].end(), [&](const Call& call) {
        return call.start_ns < range.to_ns && call.end_ns >= range.from_ns;
      });
    }
    EXPECT_EQ(summary.calls.calls, count);
  }
}

TEST_F(BusyJob, ZoomedInEveryCallIsDrawnAndNamesTheLateRank) {
  const Call wait = calls[0].back();
  EXPECT_EQ(job.name_of_process(wait.late), "rank " + std::to_string(kBusyJob.slow_rank()));
  const TileId tile{13, wait.start_ns >> (13 + timeline::kTileShift)};
  Calls touching;
  std::copy_if(calls[0].begin(), calls[0].end(), std::back_inserter(touching),
               [&](const Call& call) {
                 return call.start_ns < tile.end_ns() && call.end_ns >= tile.start_ns();
               });
  EXPECT_EQ(source.notable_calls(0, tile, stop), touching);
  EXPECT_TRUE(source.notable_calls(0, {26, 0}, stop).empty());
}

TEST_F(BusyJob, TheLongestCallIsThatOfAScan) {
  std::vector<bool> places;
  for (const auto& place : job.places) places.push_back(place.function == "MPI_Recv");
  int64_t longest_ns = 0;
  for (const auto& [thread, own] : calls) {
    for (const Call& call : own) {
      if (places[job.site_of(call.stream, call.site)->place])
        longest_ns = std::max(longest_ns, call.length_ns());
    }
  }
  const ThreadCall found = longest_call(source, job.everyone, job.whole(), places, stop).value();
  EXPECT_EQ(found.call.length_ns(), longest_ns);
  EXPECT_EQ(found.thread, kBusyJob.slow_rank() + 1);
}

TEST_F(BusyJob, TheMatrixHasTheRingAndTheSlowRank) {
  const Matrix matrix = make_matrix(job, 64, stop);
  ASSERT_EQ(matrix.lines, 6);
  const auto steps = static_cast<double>(calls[0].size()) / 3;
  for (int at = 0; at < 36; ++at)
    EXPECT_EQ(matrix.at(at / 6, at % 6)[Matrix::kMessages], at % 6 == (at / 6 + 1) % 6 ? steps : 0);
  EXPECT_EQ(matrix.strongest_sender(Matrix::kWaited).first, kBusyJob.slow_rank());
  const Matrix coarse = make_matrix(job, 2, stop);
  EXPECT_EQ(coarse.line_name(job, 1), "rank 3 to rank 5");
  EXPECT_EQ(coarse.at(0, 0)[Matrix::kMessages], 2 * steps);
}

TEST_F(BusyJob, TheFlameGraphNestsAndFollowsTheRange) {
  const auto flame = [&](const std::vector<int>& threads, Range range, db::TreeTime time) {
    return make_flame(source, threads, range, time, db::TreeOrder::FromCallers, stop);
  };
  const Flame whole = flame(job.everyone, job.whole(), db::TreeTime::Cpu);
  ASSERT_GE(whole.nodes.size(), 3);
  EXPECT_EQ(whole.functions[whole.nodes[0].function].name, "step");
  EXPECT_NEAR(whole.total_s, 6 * to_seconds(job.wall_ns), 6);
  EXPECT_EQ(whole.nodes[1].depth, 1);
  EXPECT_NEAR(flame({2}, {5 * kSecond, 10 * kSecond}, db::TreeTime::Wall).total_s, 5, 1);
  EXPECT_LT(flame({2}, job.whole(), db::TreeTime::Blocked).total_s, 0.01 * whole.total_s);
}

TEST_F(BusyJob, TheTreeOfCallersStartsWhereTheTimeWasSpent) {
  const Flame tree = make_flame(source, job.everyone, job.whole(), db::TreeTime::Cpu,
                                db::TreeOrder::FromInnermost, stop);
  const auto forces = std::ranges::find_if(tree.nodes, [&](const Flame::Node& node) {
    return node.depth == 0 && tree.functions[node.function].name == "forces";
  });
  ASSERT_NE(forces, tree.nodes.end());
  EXPECT_EQ(tree.describe(forces[1])[0], "step");
  EXPECT_EQ(tree.describe(forces[1])[1], "simulate.py:10");
  EXPECT_DOUBLE_EQ(forces[1].seconds, forces->seconds);
}

TEST_F(BusyJob, CurvesAreOfTheSelectedThreads) {
  const std::vector<int> two = {0, 1};
  std::map<std::string, float> means;
  for (const Curve& curve : make_curves(job, two, stop)) means[curve.name] = curve.mean(2e9, 4e9);
  EXPECT_NEAR(means.at("Memory") / (1 << 20), 401.4, 1);
  EXPECT_NEAR(means.at("Instructions a cycle"), 1.6, 0.05);
  const auto steps = static_cast<double>(std::count_if(calls[0].begin(), calls[0].end(),
                                                       [](const Call& call) {
                                                         return call.start_ns >= 2 * kSecond &&
                                                                call.start_ns < 4 * kSecond;
                                                       })) /
                     3;
  EXPECT_NEAR(means.at("Network ib0") / (steps * 2048), 1, 0.01);
}

TEST(GuestLanes, AddUpToEachThreadsLedger) {
  for (const char* name : {"cpu-bind", "quota-v2", "flushing", "gensim", "out-of-memory"}) {
    const gui::Run run(StoredRuns::guest(name));
    Source source(run);
    const Stop stop;
    for (const auto& thread : run.threads) {
      const TileId top{timeline::shift_for(run.wall_ns, timeline::kTileBins), 0};
      const Tile tile = source.tile({Lane::kThread, thread.id}, top, stop);
      for (size_t band = 0; band < model::kBandCount; ++band) {
        double shown_s = 0;
        for (const auto& bin : tile) shown_s += bin[band] * to_seconds(int64_t{1} << top.shift);
        // A thread can be a moment older than the run, or outlive it.
        ASSERT_NEAR(shown_s, model::seconds_in(thread.account, band), 0.004 * run.report.run.wall_s)
            << name << ", thread " << thread.id << ", band " << band;
      }
    }
  }
}

TEST(GuestCpus, TwelveWorkersShareOneCoreBeside27IdleOnes) {
  const gui::Run run(StoredRuns::guest("cpu-bind"));
  Source source(run);
  const Stop stop;
  const Range middle{5 * kSecond, 15 * kSecond};
  const NodeLoad load = node_load(source, 0, middle, stop);
  Strings texts;
  for (const CpuRow& row : cpu_rows(run)) {
    texts.push_back(row.core.empty() ? row.heading : use_of(run, load, row.core).texts[0]);
    EXPECT_EQ(row.crowd, !row.core.empty() && row.core[0].id == 0 ? 12 : 0);
  }
  EXPECT_EQ(Strings(texts.begin(), texts.begin() + 3),
            (Strings{"node1: 28 cores, 12 workers", "Socket 0", "12 workers, 11 queued"}));
  EXPECT_EQ(std::count(texts.begin(), texts.end(), "idle"), 27);
  EXPECT_EQ(masks_in(run, 0, run.everyone, middle).text(), "0");
  EXPECT_EQ(threads_on(run, load.cpus.at(0)).size(), 12);

  const CpuTile tile = cpu_tile(source, 0, 0, {30, 0}, stop);
  for (size_t worker = 0; worker < kWorkerColours; ++worker)
    EXPECT_NEAR(tile[8][worker], 1.0 / 12, 0.01);
}

TEST(GuestCpus, HyperthreadsShareARow) {
  const gui::Run run(StoredRuns::guest("all-hyperthreads"));
  const std::vector<CpuRow> rows = cpu_rows(run);
  ASSERT_EQ(rows.size(), 5);
  EXPECT_EQ(core_name(rows[2].core), "CPUs 2, 3");
}

}  // namespace
}  // namespace perfwrap::gui
