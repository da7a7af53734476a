// What the user's actions do, with no window.
#include <gtest/gtest.h>

#include <fstream>
#include <semaphore>

#include "base/clock.h"
#include "gui/model/session.h"
#include "tests/unit/stored_runs.h"

namespace perfwrap::gui {
namespace {

class Viewing : public testing::Test {
 protected:
  Viewing() { session.show(open_runs({StoredRuns::made_up(kWideJob)})); }

  // Frames, until one lacks nothing.
  template <class Ask>
  void settle(Ask ask) {
    for (;; woken.acquire()) {
      session.begin_frame();
      ask();
      if (session.end_frame()) return;
    }
  }
  void search(const std::string& text) {
    session.search = text;
    session.run_search();
    settle([] {});
  }
  Strings labels() {
    settle([] {});
    Strings all;
    for (const Row& row : session.pane().rows(session.options)) all.push_back(row.label);
    return all;
  }

  std::counting_semaphore<> woken{0};
  Session session{[this] { woken.release(); }};
};

TEST_F(Viewing, OpensOnTheFirstFindingsWorkerAndTime) {
  EXPECT_EQ(session.chosen_finding()->rule, "imbalance");
  EXPECT_EQ(session.pane().selected_text(), "rank 40");
  // The slow half of the steps takes 2.4 times as long as the other.
  const double wall_s = to_seconds(session.view.limit_ns());
  EXPECT_NEAR(to_seconds(session.range.value().from_ns) / wall_s, 0.31, 0.06);
  EXPECT_EQ(session.range->to_ns, session.view.limit_ns());
  EXPECT_TRUE(session.view.is_whole());
  const Strings rows = labels();
  EXPECT_EQ(rows.size(), 5 + 12) << "only its node is unfolded";
  EXPECT_EQ(rows.at(session.pane().take_revealed().value()), "rank 40");
}

TEST_F(Viewing, FoldsSortsAndFilters) {
  session.pane().fold_all(false);
  EXPECT_EQ(labels(), (Strings{"node000", "node001", "node002", "node003", "node004"}));
  session.options.order = Order::Working;
  ASSERT_EQ(labels()[0], "node003");
  session.pane().fold(Row(session.pane().rows(session.options)[0]));
  EXPECT_EQ(labels()[1], "rank 40");
  session.options.order = Order::InMpi;
  EXPECT_EQ(labels().back(), "rank 40");

  session.options.order = Order::Natural;
  session.pane().fold_all(true);
  session.search = "rank 5,rank 59";
  EXPECT_EQ(labels(), (Strings{"node000", "rank 5", "node004", "rank 59"}));
  session.search = "nobody";
  EXPECT_EQ(labels().size(), 65);
  EXPECT_TRUE(session.pane().filter_missed());
}

TEST_F(Viewing, ASearchSelectsWorkersOrGoesToTheLongestCall) {
  search("rank 41, rank 7");
  EXPECT_EQ(session.pane().selected_text(), "rank 7 and 1 more");
  EXPECT_EQ(session.chosen_finding(), nullptr);
  search("mpi_recv");
  const ThreadCall found = session.pane().call.value();
  EXPECT_EQ(session.pane().run().name_of_thread(found.thread), "rank 41");
  EXPECT_NEAR(session.view.length_ns() / static_cast<double>(found.call.length_ns()), 3, 0.01);
  search("MPI_Gather");
  EXPECT_EQ(session.problem, "The selection holds no such call or phase.");
  search("recv");
  EXPECT_EQ(session.problem, "");
}

TEST_F(Viewing, FitAndEscapeGoFromTheInsideOut) {
  session.choose_range({3 * kSecond, kSecond});
  session.fit();
  EXPECT_EQ(session.view.range(), (Range{900 * kMillisecond, 3100 * kMillisecond}));
  session.fit();
  EXPECT_TRUE(session.view.is_whole());
  session.unchoose();
  EXPECT_FALSE(session.range);
  EXPECT_EQ(session.pane().selected_text(), "rank 40");
  session.unchoose();
  EXPECT_EQ(session.pane().selected_text(), "all 60 workers");
  session.choose_next_finding();
  EXPECT_EQ(session.pane().selected_text(), "rank 40");
  EXPECT_FALSE(session.view.is_whole());
}

TEST_F(Viewing, ARunThatCannotBeOpenedLeavesTheOldOne) {
  const std::string path = StoredRuns::path_for("junk.db");
  std::ofstream(path) << "no report";
  session.open({path});
  settle([] {});
  EXPECT_NE(session.problem.find("junk.db"), std::string::npos);
  EXPECT_EQ(session.pane().selected_text(), "rank 40");
}

TEST_F(Viewing, TwoRunsOpenOnTheLargestCause) {
  session.open({StoredRuns::guest("cpu-bind"), StoredRuns::guest("cpu-bind-fixed") + "/"});
  settle([] {});
  EXPECT_EQ(run_title(session, 1), "B: cpu-bind-fixed");
  EXPECT_EQ(session.active, 0);
  EXPECT_EQ(session.chosen_finding()->rule, "binding");
  EXPECT_EQ(session.view.limit_ns(), session.panes[0]->run().wall_ns);
}

TEST_F(Viewing, ARangeEndsWithTheShorterRun) {
  session.show(open_runs({StoredRuns::guest("cpu-bind"), StoredRuns::guest("cpu-bind-fixed")}));
  Pane& shorter = *session.panes[1];
  const int64_t end_ns = shorter.run().wall_ns;
  session.choose_range({end_ns / 2, session.view.limit_ns()});
  EXPECT_EQ(session.range_in(shorter), (Range{end_ns / 2, end_ns}));
  session.choose_range({end_ns + 1, session.view.limit_ns()});
  const Range after = session.range_in(shorter);
  EXPECT_EQ(after.length_ns(), 0);
  settle([&] { return shorter.summary(after) && shorter.load(0, after); });
  EXPECT_EQ(shorter.summary(after)->account.alive_s(), 0);
  for (const auto& [cpu, load] : shorter.load(0, after)->cpus)
    EXPECT_EQ(load.job + load.queued + load.watched, 0);
  EXPECT_EQ(shorter.failure(), "");
}

TEST_F(Viewing, TheNextFindingMayBeTheOtherRuns) {
  session.show(open_runs({StoredRuns::guest("cpu-bind"), StoredRuns::made_up(kWideJob)}));
  std::set<std::pair<size_t, std::string>> seen;
  for (int step = 0; step < 10; ++step) {
    session.choose_next_finding();
    seen.emplace(session.active, session.chosen_finding()->rule);
  }
  EXPECT_TRUE(seen.contains({0, "binding"}));
  EXPECT_TRUE(seen.contains({1, "imbalance"}));
}

TEST(ViewCache, KeepsWhatTheLastFrameUsedBeyondItsSize) {
  Cache cache(1000);
  const auto frame = [&](int first) {
    int missing = 0;
    for (int at = first; at < first + 20; ++at) {
      cache.find_or({Topic::Tile, {at}}, [&] { return ++missing; });
    }
    cache.end_frame();
    return missing;
  };
  cache.end_frame();
  EXPECT_EQ(frame(0), 20);
  EXPECT_EQ(frame(0), 0);
  EXPECT_EQ(frame(100) + frame(200) + frame(0), 60);
}

}  // namespace
}  // namespace perfwrap::gui
