#include <gtest/gtest.h>

#include "analyzer/launch_verdicts.h"
#include "tests/unit/scene.h"

namespace perfwrap {
namespace {

TEST(Launches, AFindingStaysBehindTheOneWhoseFixItNeeds) {
  const auto launch = [](std::vector<Finding> findings) {
    return LaunchVerdict{.wall_s = 10, .verdict = {.findings = std::move(findings)}};
  };
  const Verdict all =
      sum_up({launch({{.rule = "gil", .lost_s = 2}, {.rule = "polling", .lost_s = 5}}),
              launch({{.rule = "binding", .lost_s = 3}})},
             20);
  EXPECT_EQ(rules_of(all.findings), (Strings{"binding", "gil", "polling"}));
}

}  // namespace
}  // namespace perfwrap
