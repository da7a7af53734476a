// What must hold for any two runs, tried on seeded random ones.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "analyzer/rules/list.h"
#include "base/scratch_file.h"
#include "report/compare/parts.h"
#include "report/write/write.h"
#include "tests/unit/made_report.h"
#include "tests/unit/scene.h"

namespace perfwrap::compare {
namespace {

class Dice {
 public:
  explicit Dice(int seed) : engine_(seed) {}
  double real(double least, double most) {
    return std::uniform_real_distribution(least, most)(engine_);
  }
  int whole(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
  bool one_in(int count) { return whole(1, count) == 1; }

 private:
  std::mt19937 engine_;
};

// Any figures that a report can hold, with no time in which nothing ran.
db::Report random_report(Dice& dice, int workers) {
  const double wall_s = std::exp(dice.real(-1, 11));
  db::Report report = test::made_report(workers, wall_s, wall_s * workers * dice.real(0.05, 1));
  report.run.probe_ns = dice.real(60, 160);
  report.run.shared_core_s = dice.one_in(3) ? report.run.cpu_s * dice.real(0, 0.5) : 0;
  report.run.cpu_models = {dice.one_in(2) ? "one" : "another"};
  if (dice.one_in(2))
    report.counted = {dice.real(1e9, 1e12), dice.real(1e9, 1e12), report.run.cpu_s};
  double left_s = wall_s;
  for (const rules::ListedRule& listed : rules::all_rules()) {
    const std::string rule(listed.name);
    if (!dice.one_in(5)) continue;
    const double lost_s = left_s * dice.real(0.01, 0.7);
    test::add_finding(report, rule, lost_s, left_s);
    if (dice.one_in(2)) report.verdict.spared_cpu_s[rule] = report.run.cpu_s * dice.real(0, 0.05);
    left_s -= lost_s;
  }
  return report;
}

// Through the ledger, the rules and report.db.
db::Report random_job(Dice& dice) {
  const int cores = dice.whole(1, 8);
  const int threads_a_core = dice.whole(1, 2);
  Scene scene(cores, threads_a_core);
  const int workers = dice.whole(1, 16);
  const int open = dice.one_in(2) ? cores * threads_a_core : dice.whole(1, cores * threads_a_core);
  const double others = dice.one_in(4) ? dice.real(0.1, 0.6) : 0;
  for (int cpu = 0; cpu < open; ++cpu) scene.add_neighbour(cpu, others);
  const double quota =
      dice.one_in(3) ? dice.real(0.3, 0.9) * open * (1 - others) : open * (1 - others);
  std::vector<double> wanted(workers, 1);
  double demand = 0;
  for (double& each : wanted) demand += each = dice.one_in(3) ? dice.real(0.1, 1) : 1;
  const double granted = std::min(quota / demand, 1.0);
  const bool are_ranks = dice.one_in(3);
  for (const double each : wanted) {
    const Behaviour behaviour{each * granted, each * (1 - granted), "0-" + std::to_string(open - 1),
                              are_ranks ? each * granted * dice.real(0, 0.8) : 0};
    are_ranks ? scene.add_ranks(1, behaviour) : scene.add_workers(1, behaviour);
  }
  if (quota < open * (1 - others))
    scene.add_quota(quota, std::max(std::min<double>(demand, open) - quota, 0.0));
  const model::Model model(scene.finish());
  const ScratchFile file(".");
  const db::Database database = db::Database::create(file.path());
  db::write_report(database, Analysis(model), {}, "");
  return db::read_report(database);
}

void expect_sums(const Comparison& comparison) {
  const double tolerance_s = 1e-9 * std::max(comparison.a.wall_s, comparison.b_s());
  double sum_s = comparison.unexplained_s;
  for (const Cause& cause : comparison.causes) {
    sum_s += cause.seconds;
    double parts_s = 0;
    for (const Cause::Part& part : cause.parts) parts_s += part.seconds;
    EXPECT_NEAR(parts_s, cause.parts.empty() ? 0 : cause.seconds, 1e-6 * std::abs(cause.seconds));
    EXPECT_FALSE(cause.summary.empty());
  }
  EXPECT_NEAR(sum_s, comparison.difference_s(), tolerance_s);
}

void expect_nothing_against_itself(const db::Report& report) {
  const Comparison comparison = compare(report, report);
  EXPECT_TRUE(comparison.is_same);
  EXPECT_TRUE(comparison.causes.empty());
  EXPECT_TRUE(comparison.setup.empty());
  EXPECT_EQ(comparison.difference_s(), 0);
  EXPECT_EQ(comparison.unexplained_s, 0);
}

TEST(CompareProperties, CausesAddUpAndARunEqualsItself) {
  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    db::Report a = random_report(dice, dice.whole(1, 64));
    const db::Report b = random_report(dice, dice.whole(1, 64));
    a.run.stalled_s = a.run.wall_s * dice.real(0, 1);
    if (dice.one_in(10)) a.run.useful_cpu_s = 0;
    const auto work =
        dice.one_in(2) ? std::optional(Work{dice.real(1, 9), dice.real(1, 9)}) : std::nullopt;
    expect_sums(compare(a, b, work));
    expect_sums(compare(Baseline{a.run.wall_s, dice.whole(1, 64)}, b, work));
    expect_nothing_against_itself(a);
  }
}

// The rest is what the causes leave, so the test above would pass with wrong causes. This would
// not.
TEST(CompareProperties, WithKnownWorkAndNoStallOnlyDroppedCausesAreLeft) {
  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const db::Report a = random_report(dice, dice.whole(1, 8));
    const db::Report b = random_report(dice, dice.whole(9, 64));
    const Comparison comparison =
        compare(a, b, Work{a.run.wall_s * dice.real(0.2, 5), b.run.wall_s});
    if (comparison.is_same) continue;
    std::map<std::string, double> rules = a.verdict.lost_s;
    rules.insert(b.verdict.lost_s.begin(), b.verdict.lost_s.end());
    const auto dropped = static_cast<double>(rules.size() + 2 - comparison.causes.size());
    EXPECT_LE(std::abs(comparison.unexplained_s),
              (0.01 * dropped + 1e-9) * std::max(comparison.a.wall_s, comparison.b_s()));
  }
}

TEST(CompareProperties, AJudgedJobsPartsAddUpToItsTime) {
  std::optional<db::Report> previous;
  int with_two_faults = 0;
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    db::Report report = random_job(dice);
    const Parts parts = parts_of(report, 1);
    double sum_s = parts.stalled_s + parts.useful_s / parts.cpus;
    for (const auto& [rule, lost_s] : parts.lost_s) {
      EXPECT_GE(lost_s, 0) << rule;
      sum_s += lost_s;
    }
    EXPECT_NEAR(sum_s, report.run.wall_s, 1e-6);
    // Seconds charged twice would leave the work less time than all the CPUs need for it.
    EXPECT_LE(parts.cpus, static_cast<double>(report.run.cpus) * 1.001);
    with_two_faults += report.verdict.findings.size() > 1 ? 1 : 0;
    expect_nothing_against_itself(report);
    if (previous) expect_sums(compare(*previous, report));
    previous = std::move(report);
  }
  EXPECT_GE(with_two_faults, 10);
}

}  // namespace
}  // namespace perfwrap::compare
