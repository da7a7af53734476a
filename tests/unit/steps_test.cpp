// Steps from calls of which only short bursts were timed.
#include <gtest/gtest.h>

#include "analyzer/waits/step_counts.h"

namespace perfwrap::model {
namespace {

constexpr int64_t kStepsMs = 1'000'000;
constexpr auto kGives = uint8_t{0}, kReceives = uint8_t{waits::kWakingClasses};

TEST(Beats, AreNotTheTasksThatARoundHandsOut) {
  Trail trail{.stretches = {{}}, .symbols = {{}, {}}};
  for (int round = 0; round < 12; ++round) {
    const int64_t start_ns = kStepsMs * 60 * round;
    for (int task = 0; task < 100; ++task)
      trail.stretches[0].push_back({start_ns + task * kStepsMs / 10, 0, kGives, false, true});
    trail.stretches[0].push_back({start_ns + 59 * kStepsMs, 1, kReceives, true, false});
  }
  EXPECT_NEAR(count_steps(trail, find_beats(trail)[0], {}).steps(), 12, 2);
}

// Each burst opens during a wait, and holds one round. Locks make short waits among its tasks.
TEST(Beats, AreFoundInBurstsOfOneRound) {
  constexpr int kBursts = 10, kRoundsInPeriod = 10;
  constexpr int64_t kRoundNs = 50 * kStepsMs;
  Trail trail{.symbols = {{}, {}}};
  for (int burst = 0; burst < kBursts; ++burst) {
    const int64_t start_ns = kRoundNs * kRoundsInPeriod * burst;
    std::vector<Trail::Call>& calls = trail.stretches.emplace_back();
    for (int round = 0; round < 2; ++round) {
      for (int task = 0; task < 50; ++task) {
        const int64_t time_ns = start_ns + round * kRoundNs + task * kStepsMs / 10;
        if (task % (7 + burst) == 0) calls.push_back({time_ns, 1, kReceives, true, false});
        calls.push_back({time_ns + 1, 0, kGives, false, true});
      }
    }
    trail.hidden.push_back({{start_ns + 2 * kRoundNs, start_ns + kRoundsInPeriod * kRoundNs}});
    trail.hidden.back().calls[kGives] = 50 * (kRoundsInPeriod - 2);
  }
  const StepCurve curve = count_steps(trail, find_beats(trail)[0], {});
  EXPECT_NEAR(*curve.per_s(curve.span()), 20, 0.5);
}

// A round has three calls, and each burst ends after the first of them.
TEST(Steps, ThatABurstCutsAreCountedOnce) {
  constexpr int64_t kRoundNs = 30 * kStepsMs;
  Trail trail{.symbols = {{}}};
  for (int burst = 0; burst < 10; ++burst) {
    const int64_t start_ns = kRoundNs * 10 * burst;
    std::vector<Trail::Call>& calls = trail.stretches.emplace_back();
    for (int call = 0; call <= 3 * 4; ++call)
      calls.push_back({start_ns + call / 3 * kRoundNs + call % 3 * kStepsMs, 0, kGives});
    trail.hidden.push_back({{calls.back().time_ns, start_ns + 10 * kRoundNs - 1}});
    trail.hidden.back().calls[kGives] = 3 * 6 - 1;
  }
  EXPECT_NEAR(count_steps(trail, find_beats(trail)[0], {}).steps(), 99, 1.5);
}

TEST(Steps, EndWithTheLastThatWasCounted) {
  StepCurve curve({{{0, 1000 * kStepsMs}, 300},
                   {{1000 * kStepsMs, 2000 * kStepsMs}, 300},
                   {{2010 * kStepsMs, 3000 * kStepsMs}, 0.1}});
  curve.trim();
  EXPECT_EQ(curve.span().end_ns, 2000 * kStepsMs);
}

// After each burst of these gaps, 50 more calls were only counted.
double steps_from_bursts(const std::vector<int64_t>& gaps_ms) {
  Trail trail{.symbols = {{}}};
  Beats beats{.symbol = 0};
  for (int burst = 0; burst < 4; ++burst) {
    int64_t time_ns = kStepsMs * 2000 * burst;
    trail.stretches.emplace_back();
    beats.calls.emplace_back();
    for (const int64_t gap_ms : gaps_ms) {
      beats.calls.back().push_back(trail.stretches.back().size());
      trail.stretches.back().push_back({time_ns += gap_ms * kStepsMs, 0, kReceives, true, false});
    }
    beats.span.end_ns = time_ns;
    trail.hidden.push_back({{time_ns, kStepsMs * 2000 * (burst + 1)}});
    trail.hidden.back().calls[kReceives] = 50;
  }
  return count_steps(trail, beats, {}).steps();
}

TEST(Steps, AreNotExtrapolatedFromAFewUnevenCalls) {
  EXPECT_NEAR(steps_from_bursts({30, 31, 30, 29}), 216, 4);
  EXPECT_EQ(steps_from_bursts({1, 60, 10, 50}), 0);
}

}  // namespace
}  // namespace perfwrap::model
