#include "analyzer/predict/baseline.h"

#include "analyzer/predict/burst_trace.h"
#include "analyzer/predict/ledger_trace.h"
#include "analyzer/predict/noise.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// Of the time that a change saves or adds: the error of the samples, and of the fluid.
constexpr double kGainError = 0.1;
constexpr double kLargeMiss = 0.25;

}  // namespace

Baseline::Baseline(const Model& model) : trace{&model} {
  const TeamWorks teams(model);
  Mixer mixer(model, teams);
  for (const Part& part : model.parts) {
    PartTrace& own =
        trace.parts.emplace_back(part.is_burst ? trace_burst(model, part, teams, mixer)
                                               : trace_ledger(model, part, teams, mixer));
    const double seconds = replay_part(own);
    replayed_s += part.weight * seconds;
    own.weight = seconds > 0 ? to_seconds(part.stands_for.length_ns()) / seconds : 0;
  }
  trace.mixes = std::make_shared<const std::vector<Mix>>(mixer.finish());
  std::vector<PathLink> path;
  outcome = replay(trace, &path);
  for (const DeviceLoad& load : model.device_loads)
    trace.devices_s.push_back(load.busy_share * outcome.seconds_of(load));
  for (const PathLink& link : path) {
    if (!link.part->part->is_burst || link.step->team != TeamPart::None ||
        link.step->purpose == Purpose::Outside || link.step->purpose == Purpose::PollDelay)
      guessed_share += link.seconds / outcome.wall_s;
  }
}

bool Baseline::is_faithful() const {
  return std::abs(miss()) < kLargeMiss;
}

double Baseline::steady_s(const Outcome& of) const {
  const Model& model = *trace.model;
  if (!model.steps) return of.wall_s;
  const Windows& windows = model.ledger.windows;
  double seconds = 0;
  for (int at = 0; at < count_of(of.windows_s); ++at)
    seconds += of.windows_s[at] / windows.length_s *
               windows.overlap_s(at, model.steps->steady.start_ns, model.steps->steady.end_ns);
  return seconds;
}

// The errors are independent, so they add as squares.
Speedup Baseline::speedup(double before_s, double after_s, Doubt doubt) const {
  const double expected = before_s / after_s;
  // What is left is known as well as what goes, so an error is a share of the smaller of the two.
  const double at_stake_s = std::min(std::abs(before_s - after_s), after_s);
  const double error_s = std::hypot(kGainError * (1 + guessed_share) * at_stake_s, miss() * after_s,
                                    noise_s(after_s) / 2);
  const double longest_s = after_s + std::hypot(error_s, (1 - doubt.least) * at_stake_s);
  const double high = 1 + std::hypot(error_s, (doubt.most - 1) * at_stake_s) / after_s;
  return {before_s / longest_s, expected, expected * high};
}

}  // namespace perfwrap::model
