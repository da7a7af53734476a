#include "analyzer/predict/replay.h"

#include <gtest/gtest.h>

#include <random>

#include "base/clock.h"

namespace perfwrap::model {
namespace {

Step step_of(Step::Kind kind, int id, double seconds = 0) {
  Step step{.kind = kind};
  step.id = id;
  step.seconds = static_cast<float>(seconds);
  return step;
}

Step runs(double seconds, float gil_share = 0) {
  Step step = step_of(Step::kRun, kNone, seconds);
  step.gil_share = gil_share;
  step.gil_takes = 1;
  return step;
}

// Lanes on one node. Gate 0 ends the part, and lock 0 is the GIL.
class Sketch {
 public:
  void add(const std::string& mask, std::vector<Step> steps) {
    steps.push_back(step_of(Step::kSignal, 0));
    const CpuSet cpus = CpuSet::parse(mask);
    auto seat = std::ranges::find(machine.seats, cpus, &Seat::mask);
    if (seat == machine.seats.end()) seat = machine.seats.insert(seat, Seat{0, cpus, 0, 1});
    lanes_.push_back({count_of(lanes_), static_cast<int>(seat - machine.seats.begin()), 0, steps});
  }

  double seconds() {
    Recording recording;
    recording.cgroups.push_back({0, {1, "", 2, 100'000, 100'000}});
    machine.arrange(recording);
    trace_ = {&part_, std::make_shared<const Machine>(machine), lanes_, 100, 3};
    trace_.lanes.push_back({.steps = {step_of(Step::kAwait, 0)}});
    path.clear();
    return replay_part(trace_, &path);
  }

  Machine machine;
  std::vector<PathLink> path;

 private:
  Part part_{{0, kSecond}, true, {0, kSecond}};
  std::vector<Lane> lanes_;
  PartTrace trace_;
};

TEST(Replay, SharesCpusEvenlyAndGivesTheRestToWhoIsLeft) {
  Sketch sketch;
  for (const double seconds : {1, 1, 4}) sketch.add("0-1", {runs(seconds)});
  EXPECT_NEAR(sketch.seconds(), 1.5 + 3, 1e-6);
}

TEST(Replay, AThreadThatPollsSeesItsWorkAtItsNextLook) {
  for (const auto& [work_s, expected_s] :
       {std::pair(0.25, 0.3), {0.21, 0.3}, {0.19, 0.2}, {0.01, 0.1}, {0.45, 0.5}}) {
    // In the recording, the work took 0.25 s.
    Step polls = step_of(Step::kAwait, 1, 0.05);
    polls.end_ns = 300 * kMillisecond;
    polls.poll_s = 0.1F;
    Sketch sketch;
    sketch.add("0", {runs(work_s), step_of(Step::kSignal, 1)});
    sketch.add("1", {polls});
    EXPECT_NEAR(sketch.seconds(), expected_s, 1e-6) << work_s;
  }
}

TEST(Replay, AHeavyStepKeepsACpuAtTheCostOfTheOthersButGetsNoSecond) {
  for (const auto& [others_s, expected_s] : {std::pair(1.0, 3.0), std::pair(2.0, 3.5)}) {
    Step heavy = runs(3);
    heavy.weight = 4;
    Sketch sketch;
    sketch.add("0-1", {heavy});
    for (int i = 0; i < 2; ++i) sketch.add("0-1", {runs(others_s)});
    EXPECT_NEAR(sketch.seconds(), expected_s, 1e-6);
  }
}

TEST(Replay, AThreadThatSpinsTakesItsShareUntilItsWaitEnds) {
  for (const bool spins : {false, true}) {
    Step waits = step_of(Step::kAwait, 1);
    waits.is_spinning = spins;
    Sketch sketch;
    sketch.add("0", {runs(1), step_of(Step::kSignal, 1), runs(1)});
    sketch.add("0", {waits});
    EXPECT_NEAR(sketch.seconds(), spins ? 3 : 2, 1e-6);
  }
}

TEST(Replay, KeepsThreadsWithinTheirMasks) {
  Sketch sketch;
  for (int i = 0; i < 3; ++i) sketch.add("0", {runs(1)});
  sketch.add("0-1", {runs(2.5)});
  EXPECT_NEAR(sketch.seconds(), 3, 1e-6);
}

TEST(Replay, LeavesOutWhatOtherProgramsUsed) {
  Sketch sketch;
  for (int i = 0; i < 2; ++i) sketch.add("0-1", {runs(1)});
  sketch.machine.taken[0] = {0.5, 0.5};
  EXPECT_NEAR(sketch.seconds(), 2, 1e-6);
}

TEST(Replay, AQuotaAllowsShortBurstsAndHoldsOnAverage) {
  for (const auto& [rest_s, expected_s] : {std::pair(0.03, 0.83), std::pair(0.0, 0.4)}) {
    Sketch sketch;
    std::vector<Step> steps = {step_of(Step::kRest, kNone, rest_s)};
    for (int i = 0; i < 20; ++i)
      steps.insert(steps.end(), {runs(0.01), step_of(Step::kRest, kNone, rest_s)});
    for (int i = 0; i < 2; ++i) sketch.add("0-1", steps);
    sketch.machine.quotas[0] = 1;
    EXPECT_NEAR(sketch.seconds(), expected_s, 1e-4);
  }
}

TEST(Replay, AWakeUpTakesItsTimeOnlyIfItWasWaitedFor) {
  for (const auto& [own_s, expected_s] : {std::pair(0.5, 2.25), std::pair(1.1, 2.1)}) {
    Sketch sketch;
    sketch.add("0", {runs(1), step_of(Step::kSignal, 1)});
    sketch.add("1", {runs(own_s), step_of(Step::kAwait, 1, 0.25), runs(1)});
    EXPECT_NEAR(sketch.seconds(), expected_s, 1e-6);
    EXPECT_EQ(sketch.path[0].lane->thread, own_s < 1 ? 0 : 1);
  }
}

TEST(Replay, ALockIsHeldThroughASleep) {
  Sketch sketch;
  for (int i = 0; i < 3; ++i)
    sketch.add("0-3", {step_of(Step::kTake, 1), step_of(Step::kRest, kNone, 1),
                       step_of(Step::kRelease, 1), runs(1)});
  EXPECT_NEAR(sketch.seconds(), 4, 1e-6);
}

TEST(Replay, ReadersShareALockThatAWriterHasAlone) {
  Sketch sketch;
  for (const bool is_shared : {false, true, true, true}) {
    Step takes = step_of(Step::kTake, 1);
    takes.is_shared = is_shared;
    sketch.add("0-3", {takes, runs(1), step_of(Step::kRelease, 1)});
  }
  EXPECT_NEAR(sketch.seconds(), 2, 1e-6);
}

TEST(Replay, AThreadThatWantsTheGilWaitsOneTurnEachTime) {
  Sketch sketch;
  sketch.add("0-1", {runs(0.5, 1)});
  std::vector<Step> steps;
  for (int i = 0; i < 50; ++i)
    steps.insert(steps.end(), {step_of(Step::kRest, kNone, 0.002), runs(0.001, 1)});
  steps.push_back(step_of(Step::kRest, kNone, 1));
  sketch.add("0-1", steps);
  EXPECT_NEAR(sketch.seconds(), 50 * 0.008 + 1, 1e-4);
}

TEST(Replay, GetsPastLocksThatAreTakenInBothOrders) {
  Sketch sketch;
  for (const int first : {1, 2}) {
    sketch.add("0-1", {step_of(Step::kTake, first), runs(1), step_of(Step::kTake, 3 - first),
                       runs(1), step_of(Step::kRelease, 1), step_of(Step::kRelease, 2)});
  }
  EXPECT_NEAR(sketch.seconds(), 3, 1e-6);
}

TEST(Replay, AnyJobTakesAsLongAsItsCriticalPathAndNoLessThanItsWorkNeeds) {
  std::minstd_rand random(7);
  for (int job = 0; job < 200; ++job) {
    std::vector<std::vector<Step>> lanes(1 + random() % 5);
    double work_s = 0;
    for (int gate = 1; gate < 40; ++gate) {
      std::vector<Step>& from = lanes[random() % lanes.size()];
      from.push_back(
          runs(static_cast<double>(random() % 100) / 1000, static_cast<float>(random() % 3) / 2));
      work_s += from.back().seconds;
      from.push_back(step_of(Step::kSignal, gate));
      if (random() % 2 == 0) lanes[random() % lanes.size()].push_back(step_of(Step::kAwait, gate));
    }
    Sketch sketch;
    for (const std::vector<Step>& steps : lanes) sketch.add("0-1", steps);
    const double seconds = sketch.seconds();
    double path_s = 0;
    for (const PathLink& link : sketch.path) path_s += link.seconds;
    EXPECT_NEAR(path_s, seconds, 1e-6) << job;
    EXPECT_GE(seconds, work_s / 2 - 1e-5) << job;
    EXPECT_LE(seconds, work_s + 1e-5) << job;
  }
}

}  // namespace
}  // namespace perfwrap::model
