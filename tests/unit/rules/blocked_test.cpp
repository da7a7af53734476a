#include <gtest/gtest.h>

#include "tests/unit/scene.h"

namespace perfwrap {
namespace {

TEST(Blocked, WorkersThatHardlyComputeGetANote) {
  Scene scene(4);
  scene.add_workers(2, {.cpu = 0.05, .waits = spool::State::Asleep});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(rules_of(verdict.findings), Strings());
  ASSERT_EQ(rules_of(verdict.notes), Strings{"blocked"});
  EXPECT_TRUE(contains(verdict.notes[0].summary.plain(), "blocked for 95% of their time"));
}

TEST(Blocked, ManySleepersThatFillACpuTogetherGetNone) {
  Scene scene(4);
  scene.add_workers(20, {.cpu = 0.05, .waits = spool::State::Asleep});
  EXPECT_EQ(judged(scene).said_by("blocked"), nullptr);
}

TEST(Blocked, AJobThatFailedGetsNone) {
  Scene scene(4);
  scene.add_workers(2, {.cpu = 0.05, .waits = spool::State::Asleep});
  scene.recording.end->exit_status = 1;
  EXPECT_EQ(judged(scene).said_by("blocked"), nullptr);
}

}  // namespace
}  // namespace perfwrap
