#include "report/compare/compare.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/error.h"
#include "report/compare/verify.h"
#include "report/render/wording.h"
#include "tests/unit/made_report.h"

namespace perfwrap::compare {
namespace {

using test::add_finding;
using test::made_report;
using test::mark_work;
using Seconds = std::map<std::string, int64_t>;

Seconds rounded(const Comparison& comparison) {
  Seconds seconds{{"unexplained", std::llround(comparison.unexplained_s)}};
  for (const Cause& cause : comparison.causes) seconds[cause.cause] = std::llround(cause.seconds);
  return seconds;
}

bool warns(const Comparison& comparison, const char* words) {
  return contains(join(comparison.warnings, " "), words);
}

// Counters are a fixture here: the test machines have no PMU.
void count(db::Report& report, double instructions, double ipc, double misses) {
  report.counted = {instructions, instructions / ipc, report.run.cpu_s};
  for (auto& worker : report.workers) worker.misses_per_1000_instructions = misses;
}

TEST(Compare, LaptopAgainstCluster) {
  db::Report cluster = made_report(12, 900, 900);  // on one core; 75 s once that is fixed
  cluster.run.probe_ns = 150;
  add_finding(cluster, "binding", 825);
  const Comparison comparison = compare(made_report(6, 100, 600), cluster);
  EXPECT_EQ(
      rounded(comparison),
      (Seconds{{"binding", 825}, {"core-speed", 25}, {"parallelism", -50}, {"unexplained", 0}}));
  EXPECT_EQ(comparison.causes[0].cause, "binding");
  EXPECT_TRUE(warns(comparison, "Equal work is assumed"));
  EXPECT_FALSE(warns(comparison, "unlike"));
}

TEST(Compare, MoreCpuTimeOnEqualCoresIsNotBlamedOnTheCoresUnlessTheWorkIsKnown) {
  const db::Report a = made_report(6, 100, 600);
  const db::Report b = made_report(6, 200, 1200);
  EXPECT_EQ(rounded(compare(a, b)), (Seconds{{"unexplained", 100}}));
  EXPECT_TRUE(warns(compare(a, b), "look unlike"));
  EXPECT_TRUE(warns(compare(a, b), "does not explain"));
  EXPECT_TRUE(compare(a, b, Work{1, 2}).is_same);
  const Comparison equal_work = compare(a, b, Work{5, 5});
  EXPECT_EQ(rounded(equal_work), (Seconds{{"core-speed", 100}, {"unexplained", 0}}));
  EXPECT_TRUE(contains(equal_work.causes[0].summary, "the reason is unknown"));
}

db::Report with_steps(int workers, double steps, double step_s) {
  constexpr double kStartS = 20;
  db::Report report =
      made_report(workers, kStartS + steps * step_s, kStartS + workers * steps * step_s);
  report.inside.pace =
      db::Row{{{"steps", steps}, {"start_s", kStartS}, {"end_s", report.run.wall_s}}};
  return report;
}

TEST(Compare, TheStartIsNotScaledWithTheWork) {
  const db::Report day = with_steps(6, 1000, 0.1);
  const db::Report trial = with_steps(6, 100, 0.1);
  EXPECT_NEAR(compare(day, trial, Work{10, 1}).difference_s(), 0, 1e-9);
  EXPECT_EQ(compare(day, trial).work.value().source, Work::kSteps);
  EXPECT_NEAR(compare(day, trial).difference_s(), 0, 1e-9);
}

TEST(Compare, ARoundOfMoreWorkersIsNotTheSameStep) {
  const Comparison comparison = compare(with_steps(6, 1000, 0.1), with_steps(12, 500, 0.1));
  EXPECT_FALSE(comparison.work);
  EXPECT_TRUE(warns(comparison, "need not hold the same work"));
}

TEST(Compare, RunsCutAtOneTimeLimitAreComparedByTheirMarks) {
  db::Report a = made_report(6, 100, 600);
  db::Report b = made_report(12, 100, 1200);
  a.run.exit_status = b.run.exit_status = 143;
  mark_work(a, 1000);
  EXPECT_TRUE(warns(compare(a, b), "Only A marked"));
  EXPECT_TRUE(warns(compare(a, b), "B ended with status 143"));
  mark_work(b, 2000);
  EXPECT_EQ(rounded(compare(a, b)), (Seconds{{"parallelism", -50}, {"unexplained", 0}}));
  EXPECT_TRUE(compare(a, b).warnings.empty());
  EXPECT_DOUBLE_EQ(compare(a, b, Work{1, 4}).difference_s(), -75);  // the option wins
}

TEST(Compare, SleepIsNotBlamedOnParallelism) {
  db::Report sleepy = made_report(6, 130, 600);
  sleepy.run.stalled_s = 30;
  const Comparison comparison = compare(made_report(6, 100, 600), sleepy);
  EXPECT_EQ(rounded(comparison), (Seconds{{"unexplained", 30}}));
  EXPECT_TRUE(contains(comparison.unexplained_summary, "nothing in B wanted a CPU"));
}

TEST(Compare, AsManyWorkersThatAreLessBusyAreNoParallelism) {
  EXPECT_EQ(rounded(compare(made_report(6, 100, 600), made_report(6, 150, 600))),
            (Seconds{{"unexplained", 50}}));
}

TEST(Compare, NoiseIsTheSameButCausesThatCancelAreNot) {
  const db::Report a = made_report(6, 100, 600);
  EXPECT_TRUE(compare(a, made_report(6, 103, 618)).is_same);
  EXPECT_FALSE(compare(a, made_report(6, 110, 660)).is_same);
  db::Report b = made_report(12, 100, 600);
  add_finding(b, "binding", 50);
  EXPECT_EQ(rounded(compare(a, b)),
            (Seconds{{"binding", 50}, {"parallelism", -50}, {"unexplained", 0}}));
  EXPECT_TRUE(contains(render::headline(compare(a, b)), "about as fast, because the causes"));
  EXPECT_TRUE(contains(render::headline(compare(a, made_report(6, 110, 660))), "longer than"));
}

TEST(Compare, AFindingTakesFurtherCpuTimeOnlyWithinItsRange) {
  db::Report b = made_report(6, 400, 1200);
  add_finding(b, "nested-threads", 200);  // 2x, and at most 2.4x: 233 s
  EXPECT_EQ(rounded(compare(made_report(6, 100, 600), b)),
            (Seconds{{"nested-threads", 233}, {"unexplained", 67}}));
}

TEST(Compare, ARuleThatOneRunCouldNotJudgeIsNoCause) {
  db::Report a = made_report(6, 100, 600);
  a.verdict.not_judged.push_back({"binding", "no queue times"});
  db::Report b = made_report(6, 600, 600);
  add_finding(b, "binding", 500);
  EXPECT_EQ(rounded(compare(a, b)), (Seconds{{"unexplained", 500}}));
  EXPECT_TRUE(warns(compare(a, b), "binding could not be judged in A"));
}

TEST(CoreSpeed, CountersSplitItIntoInstructionsIpcAndClock) {
  db::Report a = made_report(6, 100, 600);
  db::Report b = made_report(6, 400, 2400);
  count(a, 4.8e12, 2, 1);  // 4 GHz
  count(b, 4.8e12, 1, 1);  // 2 GHz
  const Cause cause = compare(a, b).causes.at(0);
  EXPECT_EQ(cause.cause, "core-speed");
  ASSERT_EQ(cause.parts.size(), 3);
  EXPECT_NEAR(cause.parts[0].seconds, 0, 1e-6);
  EXPECT_NEAR(cause.parts[1].seconds, 150, 1e-6);
  EXPECT_NEAR(cause.parts[2].seconds, 150, 1e-6);
  EXPECT_FALSE(contains(cause.summary, "contention"));

  count(b, 9.6e12, 2, 1);  // twice the instructions may be twice the work
  EXPECT_EQ(rounded(compare(a, b)), (Seconds{{"core-speed", 150}, {"unexplained", 150}}));
  EXPECT_NEAR(compare(a, b, Work{}).causes.at(0).parts[0].seconds, 150, 1e-6);
}

TEST(CoreSpeed, NamesMemoryContentionWhereMoreWorkersMissMore) {
  db::Report a = made_report(6, 100, 600);
  db::Report b = made_report(12, 100, 1200);
  count(a, 3.6e12, 2, 2);
  count(b, 3.6e12, 1, 9);
  const Comparison comparison = compare(a, b);
  EXPECT_EQ(rounded(comparison),
            (Seconds{{"core-speed", 50}, {"parallelism", -50}, {"unexplained", 0}}));
  EXPECT_TRUE(
      contains(comparison.causes[0].summary + comparison.causes[1].summary, "Memory contention"));
}

TEST(CoreSpeed, NamesHyperthreadsWhereCoresWereShared) {
  db::Report b = made_report(12, 80, 960);
  b.run.shared_core_s = 480;
  const Comparison comparison = compare(made_report(6, 100, 600), b);
  EXPECT_EQ(rounded(comparison),
            (Seconds{{"core-speed", 30}, {"parallelism", -50}, {"unexplained", 0}}));
  EXPECT_TRUE(contains(comparison.causes[1].summary, "Hyperthread sharing: 100% of B's"));
}

TEST(Baseline, ChargesThePlaceAndNotTheProgram) {
  db::Report b = made_report(12, 900, 720);
  add_finding(b, "binding", 810);
  add_finding(b, "imbalance", 30);
  const Comparison comparison = compare(Baseline{130, 6}, b, std::nullopt);
  EXPECT_EQ(rounded(comparison),
            (Seconds{{"binding", 810}, {"parallelism", -60}, {"unexplained", 20}}));
  EXPECT_TRUE(warns(comparison, "cannot be known"));
  EXPECT_TRUE(warns(comparison, "30.0 s to imbalance"));
  EXPECT_EQ(rounded(compare(Baseline{130}, b, std::nullopt)),
            (Seconds{{"binding", 810}, {"unexplained", -40}}));
}

TEST(Verify, ACommandThatHoldsEarlierFixesIsCreditedWithTheirGains) {
  db::Report report = made_report(6, 600, 600);
  add_finding(report, "nested-threads", 200, 400).fix.env = {{"OMP_NUM_THREADS", "1"}};
  add_finding(report, "binding", 200).fix.command = Strings{"true"};
  const Verification both = predict(report, 1, false);
  EXPECT_EQ(both.included, Strings{"binding"});
  EXPECT_DOUBLE_EQ(both.predicted.value_or(Speedup{}).expected, 3);
  EXPECT_DOUBLE_EQ(predict(report, 2, false).predicted.value_or(Speedup{}).expected, 1.5);
  EXPECT_THROW(predict(report, 3, false), Error);

  report.verdict.findings[1].fix.command.reset();
  EXPECT_DOUBLE_EQ(predict(report, 1, false).predicted.value_or(Speedup{}).expected, 2);
  EXPECT_TRUE(contains(predict(report, 1, false).warnings.at(0), "binding is fixed already"));
}

TEST(Verify, TellsBelowInsideAndAboveAndNothingFromAFailedRun) {
  db::Report before = made_report(6, 200, 600);
  add_finding(before, "binding", 100);
  const auto outcome = [&](const db::Report& after) {
    Verification verification = predict(before, 1, true);
    measure(verification, before, after, "after");
    return std::string(verification.outcome());
  };
  EXPECT_EQ(outcome(made_report(6, 190, 600)), "below");
  EXPECT_EQ(outcome(made_report(6, 105, 600)), "inside");
  db::Report quick = made_report(6, 50, 300);
  EXPECT_EQ(outcome(quick), "above");
  Verification unlike = predict(before, 1, true);
  measure(unlike, before, quick, "after");
  EXPECT_TRUE(contains(unlike.warnings.at(0), "look unlike"));
  mark_work(before, 10);
  mark_work(quick, 5);
  EXPECT_EQ(outcome(quick), "inside");
  quick.run.exit_status = 1;
  EXPECT_EQ(outcome(quick), "");
}

}  // namespace
}  // namespace perfwrap::compare
