#include "analyzer/compare/compare.h"

#include <gtest/gtest.h>

#include <cmath>

namespace perfwrap::compare {
namespace {

store::Report run(double wall_s, double useful_cpu_s, double probe_ns = 100) {
  return {.run = {.wall_s = wall_s,
                  .complete = true,
                  .useful_cpu_s = useful_cpu_s,
                  .probe_ns = probe_ns,
                  .probe_version = 1}};
}

std::map<std::string, int64_t> rounded(const Comparison& comparison) {
  std::map<std::string, int64_t> seconds{{"unexplained", std::llround(comparison.unexplained_s)}};
  for (const Cause& cause : comparison.causes) seconds[cause.cause] = std::llround(cause.seconds);
  return seconds;
}

using Seconds = std::map<std::string, int64_t>;

TEST(Compare, LaptopAgainstCluster) {
  store::Report cluster = run(900, 900, 150);  // 12 workers on one core; 75 s once that is fixed
  cluster.verdict.lost_s["binding"] = 825;
  const Comparison comparison = compare(run(100, 600), cluster, std::nullopt);
  EXPECT_EQ(
      rounded(comparison),
      (Seconds{{"binding", 825}, {"core-speed", 25}, {"parallelism", -50}, {"unexplained", 0}}));
  EXPECT_EQ(comparison.causes[0].cause, "binding");
}

TEST(Compare, MoreCpuTimeOnEqualCoresIsNotBlamedOnTheCores) {
  const Comparison comparison = compare(run(100, 600), run(200, 1200), std::nullopt);
  EXPECT_EQ(rounded(comparison), (Seconds{{"unexplained", 100}}));
  EXPECT_TRUE(contains(comparison.warnings.back(), "does not explain"));
  EXPECT_EQ(rounded(compare(run(100, 600), run(200, 1200), 0.5)), (Seconds{{"unexplained", 0}}));
}

TEST(Compare, SleepIsNotBlamedOnParallelism) {
  store::Report sleepy = run(130, 600);
  sleepy.run.stalled_s = 30;
  EXPECT_EQ(rounded(compare(run(100, 600), sleepy, std::nullopt)), (Seconds{{"unexplained", 30}}));
}

}  // namespace
}  // namespace perfwrap::compare
