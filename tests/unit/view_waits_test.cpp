// Roles, single waits and the critical path in the viewer, with no window.
#include <gtest/gtest.h>
#include <sqlite3.h>

#include "base/clock.h"
#include "gui/model/session.h"
#include "gui/model/waits.h"
#include "tests/unit/stored_runs.h"

namespace perfwrap::gui {
namespace {

// Rank 0 acts and rank 13, on another node, learns. They take turns.
constexpr const char* kTakingTurns = R"sql(
  DELETE FROM roles; DELETE FROM role_threads; DELETE FROM wait_edges; DELETE FROM waits;
  DELETE FROM critical_path; DELETE FROM replay; DELETE FROM scaling;
  CREATE TEMP VIEW pair AS SELECT a.id AS actor, b.id AS learner FROM threads a, threads b
    WHERE a.worker = 'rank 0' AND b.worker = 'rank 13' AND a.active AND b.active;
  INSERT INTO roles (id, name, members, alive_s, busy_s, cpu_s, is_background)
    VALUES (0, 'act', 1, 10, 5, 5, 0), (1, 'learn', 1, 10, 5, 5, 0);
  INSERT INTO role_threads SELECT actor, 0, 1 FROM pair UNION SELECT learner, 1, 1 FROM pair;
  INSERT INTO waits SELECT learner, 0, 2, 'pipe', actor, 1.9, 0 FROM pair
    UNION SELECT actor, 2, 5, 'socket', learner, 5, 1 FROM pair
    UNION SELECT actor, 8, 8.5, 'unknown', NULL, NULL, 0 FROM pair;
  INSERT INTO critical_path SELECT actor, 5, 8 FROM pair UNION SELECT actor, 0, 2 FROM pair
    UNION SELECT learner, 2, 5 FROM pair;
)sql";

Runs wide_job_changed_by(const std::string& script) {
  const std::string folder = StoredRuns::made_up(kWideJob);
  const Run analysed(folder);
  const std::string path = StoredRuns::path_for("changed.db");
  std::filesystem::remove(path);
  std::filesystem::copy(folder + "/report.db", path);
  sqlite3* handle = nullptr;
  sqlite3_open(path.c_str(), &handle);
  EXPECT_EQ(sqlite3_exec(handle, script.c_str(), nullptr, nullptr, nullptr), SQLITE_OK)
      << sqlite3_errmsg(handle);
  sqlite3_close(handle);
  return open_runs({path});
}

class ViewingWaits : public testing::Test {
 protected:
  ViewingWaits() {
    session.show(wide_job_changed_by(kTakingTurns));
    session.pane().fold_all(false);
  }

  [[nodiscard]] const gui::Run& run() const { return session.pane().run(); }
  [[nodiscard]] const gui::Run::Wait* wait_of(int rank, int64_t time_ns) const {
    return wait_at(run(), run().workers[rank].threads, {time_ns, time_ns + 1});
  }
  // The label of the row that the next frame scrolls to.
  std::string revealed() {
    const std::vector<Row>& rows = session.pane().rows(session.options);
    return rows.at(session.pane().take_revealed().value()).label;
  }

  Session session{[] {}};
};

TEST_F(ViewingWaits, AWaitIsFoundFromItsStartUntilItsEnd) {
  EXPECT_EQ(wait_of(0, 2 * kSecond - 1), nullptr);
  ASSERT_NE(wait_of(0, 2 * kSecond), nullptr);
  EXPECT_EQ(wait_of(0, 5 * kSecond - 1), wait_of(0, 2 * kSecond));
  EXPECT_EQ(wait_of(0, 5 * kSecond), nullptr);
  EXPECT_EQ(wait_of(1, 3 * kSecond), nullptr);
  const std::vector<int>& actor = run().workers[0].active;
  EXPECT_EQ(waits_in(run().threads[actor[0]], run().whole()).size(), 2);
  EXPECT_EQ(wait_at(run(), actor, run().whole()), wait_of(0, 3 * kSecond)) << "the longest";
}

TEST_F(ViewingWaits, ASelectedWaitSaysWhoEndedIt) {
  const auto said_of = [&](int rank, int64_t time_ns) {
    session.choose_wait(0, *wait_of(rank, time_ns));
    const Strings lines = session.pane().event_lines();
    return lines.at(0) + ". " + lines.at(1);
  };
  EXPECT_EQ(said_of(13, kSecond), "A wait of 2.000 s through a pipe. Ended by act in rank 0");
  EXPECT_EQ(said_of(0, 3 * kSecond),
            "A wait of 3.000 s through a socket. Ended by learn in rank 13 (inferred)");
  EXPECT_EQ(said_of(0, 8 * kSecond), "A wait of 500.0 ms. Who ended it is unknown");
  EXPECT_FALSE(session.go_to_waker());
  session.unchoose();
  EXPECT_EQ(session.pane().event_lines(), Strings());
  EXPECT_FALSE(session.go_to_waker());
}

TEST_F(ViewingWaits, GoingToTheWakerUnfoldsItAndBringsTheWakeUpIntoSight) {
  session.view.fit({2 * kSecond, 3 * kSecond}, 0);
  session.choose_wait(0, *wait_of(0, 3 * kSecond));
  ASSERT_TRUE(session.go_to_waker());
  EXPECT_EQ(session.pane().selected_text(), "rank 13");
  EXPECT_EQ(revealed(), "rank 13");
  EXPECT_EQ(session.view.range(), (Range{4500 * kMillisecond, 5500 * kMillisecond}));
  EXPECT_EQ(session.pane().wait, wait_of(0, 3 * kSecond));
}

TEST_F(ViewingWaits, TheCriticalPathIsFollowedAcrossLanesAndStopsAtItsEnds) {
  const auto step = [&](bool is_forward) {
    EXPECT_TRUE(session.follow_path(is_forward));
    return std::pair(revealed(), session.range.value().from_ns / kSecond);
  };
  using Step = std::pair<std::string, int64_t>;
  EXPECT_EQ(step(true), Step("rank 0", 0));
  EXPECT_TRUE(session.shows_path);
  EXPECT_EQ(step(false), Step("rank 0", 0));
  EXPECT_EQ(step(true), Step("rank 13", 2));
  EXPECT_EQ(session.pane().event_lines().at(0), "Critical path, link 2 of 3");
  EXPECT_EQ(step(true), Step("rank 0", 5));
  EXPECT_EQ(step(true), Step("rank 0", 5));
  EXPECT_EQ(step(false), Step("rank 13", 2));
  EXPECT_TRUE(session.toggle_path());
  EXPECT_FALSE(session.shows_path || session.pane().path_link);
}

TEST_F(ViewingWaits, ThePathIsJoinedWhereItIsInSight) {
  const Range in_sight{3 * kSecond, 6 * kSecond};
  EXPECT_EQ(next_link(run(), std::nullopt, true, in_sight), 1);
  EXPECT_EQ(next_link(run(), std::nullopt, false, in_sight), 2);
}

TEST_F(ViewingWaits, ALaneNamesItsRoleAndIsFoundByIt) {
  session.pane().fold_all(true);
  session.search = "learn";
  session.run_search();
  const std::vector<Row>& rows = session.pane().rows(session.options);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[1].label + ", " + rows[1].detail, "rank 13, learn");
  EXPECT_EQ(session.pane().selected_text(), "rank 13");
}

TEST_F(ViewingWaits, ARunWithoutAPathHasNoneToFollow) {
  session.show(wide_job_changed_by("DELETE FROM critical_path"));
  EXPECT_FALSE(session.follow_path(true));
  EXPECT_FALSE(session.toggle_path());
  EXPECT_FALSE(session.shows_path);
}

TEST(ViewingDamage, ARowOfAMissingThreadOrRoleIsRefused) {
  for (const char* damage :
       {"UPDATE waits SET waker = 99999", "UPDATE waits SET thread = -1",
        "UPDATE critical_path SET thread = 99999",
        "UPDATE role_threads SET thread = thread + 99999", "DELETE FROM roles WHERE id = 1"})
    EXPECT_THROW(wide_job_changed_by(std::string(kTakingTurns) + damage), Error) << damage;
}

}  // namespace
}  // namespace perfwrap::gui
