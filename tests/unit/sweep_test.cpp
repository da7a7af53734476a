#include "report/compare/sweep.h"

#include <gtest/gtest.h>

#include "tests/unit/made_report.h"

namespace perfwrap::compare {
namespace {

using test::made_report;

Sweep swept(const std::vector<db::Report>& reports) {
  std::vector<SweepRun> runs;
  runs.reserve(reports.size());
  for (const db::Report& report : reports)
    runs.push_back({std::ssize(report.workers), "run", report});
  return analyze_sweep({}, std::move(runs));
}

std::string limit_of(const Sweep& sweep) {
  return sweep.limit ? std::to_string(sweep.limit->from) + " " + sweep.limit->cause : "none";
}

TEST(Sweep, PerfectScalingHasNoLimitAndOneBadPointEndsNothing) {
  const Sweep sweep =
      swept({made_report(1, 800, 800), made_report(2, 400, 800), made_report(8, 100, 800)});
  EXPECT_EQ(limit_of(sweep), "none");
  EXPECT_EQ(sweep.best_for_time, 8);
  EXPECT_EQ(sweep.best_for_core_hours, 8);
  EXPECT_DOUBLE_EQ(sweep.points[2].efficiency, 1);
  EXPECT_DOUBLE_EQ(sweep.points[2].core_hours(), 800.0 / 3600);
  EXPECT_EQ(limit_of(swept(
                {made_report(1, 800, 800), made_report(2, 790, 800), made_report(8, 100, 800)})),
            "none");
}

TEST(Sweep, ASerialPartEndsIt) {
  std::vector<db::Report> reports;
  for (const int workers : {1, 2, 4, 8, 16}) {
    reports.push_back(made_report(workers, 100 + 600.0 / workers, 700));
    if (workers > 1) test::add_finding(reports.back(), "serial-bottleneck", 100 - 100.0 / workers);
  }
  const Sweep sweep = swept(reports);
  EXPECT_EQ(limit_of(sweep), "4 serial-bottleneck");
  EXPECT_EQ(sweep.best_for_time, 16);
  EXPECT_EQ(sweep.best_for_core_hours, 1);
}

TEST(Sweep, RunningOutOfCoresEndsItAndTheFewerWorkersWinATie) {
  db::Report crowded = made_report(12, 99, 594);
  crowded.run.cpus = 6;
  const Sweep sweep = swept({made_report(3, 200, 600), made_report(6, 100, 600), crowded});
  EXPECT_EQ(limit_of(sweep), "6 too-many-workers");
  EXPECT_EQ(sweep.best_for_time, 6);
  EXPECT_TRUE(contains(sweep.warnings.at(0), "within the noise"));
  EXPECT_EQ(swept({made_report(1, 0.1, 0.1), made_report(2, 0.07, 0.1)}).best_for_time, 2);
}

TEST(Sweep, AWorkerThatTakesTurnsWithItsParentCostsOneCore) {
  db::Report one = made_report(1, 100, 100);
  one.run.cpus = 2;
  one.run.active_threads = 2;
  const Sweep sweep = swept({one, made_report(2, 70, 100)});
  EXPECT_EQ(sweep.best_for_core_hours, 1);
  EXPECT_FALSE(contains(join(sweep.warnings, " "), "reach the program"));
  db::Report deaf = made_report(2, 100, 100);
  EXPECT_TRUE(contains(swept({one, deaf}).warnings.at(0), "reach the program"));
}

TEST(Sweep, ThreadsThatIdleOnALargeNodeAreNoLackOfCores) {
  std::vector reports = {made_report(1, 100, 400), made_report(2, 100, 400)};
  for (db::Report& report : reports) {
    report.run.cpus = 28;
    report.run.active_threads *= 8;
  }
  EXPECT_EQ(limit_of(swept(reports)), "1 unexplained");
}

TEST(Sweep, SharedCoresEndIt) {
  db::Report shared = made_report(12, 85, 1020);
  shared.run.shared_core_s = 510;
  EXPECT_EQ(limit_of(swept({made_report(6, 100, 600), shared})), "6 core-speed");
}

TEST(Sweep, MoreWorkForMoreWorkersNeedsMarks) {
  std::vector reports = {made_report(2, 100, 200), made_report(8, 100, 800)};
  EXPECT_EQ(limit_of(swept(reports)), "2 unexplained");
  EXPECT_TRUE(contains(swept(reports).warnings.back(), "look unlike"));
  for (db::Report& report : reports) {
    test::mark_work(report, report.run.cpu_s);
    report.run.exit_status = 124;
  }
  EXPECT_EQ(limit_of(swept(reports)), "none");
  EXPECT_DOUBLE_EQ(swept(reports).points[1].time_s, 25);
}

TEST(Sweep, RepeatsGiveTheMedianAndAFailedRunIsNoFastOne) {
  db::Report crashed = made_report(2, 1, 1);
  crashed.run.exit_status = 139;
  const Sweep sweep = swept(
      {made_report(1, 100, 100), crashed, made_report(1, 500, 100), made_report(1, 110, 100)});
  EXPECT_DOUBLE_EQ(sweep.points[0].time_s, 110);
  EXPECT_FALSE(sweep.points[1].counts());
  EXPECT_EQ(sweep.runs[1].problem, "it ended with status 139");
  EXPECT_EQ(sweep.best_for_time, 1);
  EXPECT_FALSE(swept({crashed}).best_for_time);
}

}  // namespace
}  // namespace perfwrap::compare
