#include "report/compare/core_speed.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/compare/parts.h"

namespace perfwrap::compare {
namespace {

// The probe varies on one machine with the clock, which follows load and heat.
constexpr double kProbeNoise = 0.12;
// Two CPU models differ in caches, memory and vector units too, which the probe does not use.
constexpr double kBeyondProbe = 1.5;
// A thread beside a busy hyperthread runs at 55% of its speed or more.
constexpr double kMostSharingLoss = 0.45;
constexpr double kNotableSharing = 0.25;
// Counters speak for a run if they saw most of it, and little of that was waiting.
constexpr double kLeastCounted = 0.5, kMostWaiting = 0.1;
constexpr double kInstructionNoise = 0.1;
constexpr double kNotableMisses = 1.5;

std::optional<double> probe_ratio(const db::Report::Run& a, const db::Report::Run& b) {
  if (!a.probe_ns || !b.probe_ns || a.probe_version != b.probe_version || !(*a.probe_ns > 0) ||
      !(*b.probe_ns > 0))
    return std::nullopt;
  return *b.probe_ns / *a.probe_ns;
}

bool differs(std::optional<double> probe_ratio) {
  return probe_ratio && std::max(*probe_ratio, 1 / *probe_ratio) > 1 + kProbeNoise;
}

double shared_share(const db::Report::Run& run) {
  return run.cpu_s > 0 ? std::min(2 * run.shared_core_s / run.cpu_s, 1.0) : 0;
}

bool is_counted(const db::Report& report) {
  const model::Account& ledger = report.ledger;
  return report.counted.cpu_s > 0 && report.counted.cpu_s >= kLeastCounted * report.run.cpu_s &&
         ledger.cpu_s() - ledger.in[model::kWorking] <= kMostWaiting * ledger.cpu_s();
}

// In 1,000 instructions, of the average worker.
std::optional<double> miss_rate(const db::Report& report) {
  double sum = 0;
  double count = 0;
  for (const db::Report::Worker& worker : report.workers) {
    sum += worker.misses_per_1000_instructions.value_or(0);
    count += worker.misses_per_1000_instructions ? 1 : 0;
  }
  return sum > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace

CoreSpeed::CoreSpeed(const db::Report& a, const db::Report& b, double a_cpu_s, double b_cpu_s)
    : a_(a),
      b_(b),
      a_cpu_s_(a_cpu_s),
      b_cpu_s_(b_cpu_s),
      probe_ratio_(probe_ratio(a.run, b.run)),
      models_differ_(!a.run.cpu_models.empty() && !b.run.cpu_models.empty() &&
                     a.run.cpu_models != b.run.cpu_models),
      more_sharing_(shared_share(b.run) - shared_share(a.run)) {
  if (!(a_cpu_s > 0 && b_cpu_s > 0)) return;
  const double more_s = b_cpu_s - a_cpu_s;
  if (is_counted(a) && is_counted(b)) {
    const double ipc =
        (a.counted.instructions / a.counted.cycles) / (b.counted.instructions / b.counted.cycles);
    const double clock =
        (a.counted.cycles / a.counted.cpu_s) / (b.counted.cycles / b.counted.cpu_s);
    counters_ = {b_cpu_s / a_cpu_s / (ipc * clock), ipc, clock};
    explained_s_ = instructions_agree() ? more_s : counted_s(ipc * clock);
    return;
  }
  double least = differs(probe_ratio_) ? probe_ratio_.value_or(1) : 1;
  double most = least;
  if (models_differ_) {
    least /= kBeyondProbe;
    most *= kBeyondProbe;
  }
  most /= 1 - kMostSharingLoss * std::max(more_sharing_, 0.0);
  least *= 1 - kMostSharingLoss * std::max(-more_sharing_, 0.0);
  explained_s_ =
      std::clamp(more_s, a_cpu_s * std::min(least - 1, 0.0), a_cpu_s * std::max(most - 1, 0.0));
}

bool CoreSpeed::instructions_agree() const {
  return counters_ && std::abs(counters_->instructions - 1) <= kInstructionNoise;
}

// With the logarithmic mean as the weight, the seconds of factors add up to those of their product.
double CoreSpeed::counted_s(double factor) const {
  const double whole = std::log(b_cpu_s_ / a_cpu_s_);
  return std::log(factor) * (std::abs(whole) > 1e-9 ? (b_cpu_s_ - a_cpu_s_) / whole : a_cpu_s_);
}

Strings CoreSpeed::reasons(double cpu_s) const {
  const bool b_is_slower = cpu_s > 0;
  const db::Report& slow = b_is_slower ? b_ : a_;
  const db::Report& fast = b_is_slower ? a_ : b_;
  const char* name = b_is_slower ? "B" : "A";
  Strings reasons;
  if (const double ratio = probe_ratio_.value_or(1); differs(probe_ratio_)) {
    reasons.push_back(fmt::format("On a fixed test B's cores are {} {}.",
                                  factor_text(std::max(ratio, 1 / ratio)),
                                  ratio > 1 ? "slower" : "faster"));
  }
  if (models_differ_) reasons.emplace_back("They are different models of CPU.");
  if ((b_is_slower ? more_sharing_ : -more_sharing_) >= kNotableSharing) {
    reasons.push_back(
        fmt::format("Hyperthread sharing: {} of {}'s CPU time ran on a core that had a second busy "
                    "thread.",
                    percent_text(shared_share(slow.run), 1), name));
  }
  const auto more_misses = miss_rate(slow);
  const auto fewer_misses = miss_rate(fast);
  const bool is_wider = width_of(slow) > width_of(fast);
  if (more_misses && fewer_misses && *more_misses >= kNotableMisses * *fewer_misses && counters_ &&
      (counters_->ipc > 1) == b_is_slower) {
    reasons.push_back(
        fmt::format("{}{} misses the cache {} as often for each instruction.",
                    is_wider && !models_differ_ ? "Memory contention: with more workers " : "",
                    name, factor_text(*more_misses / *fewer_misses)));
  }
  if (reasons.empty() && !counters_) {
    reasons.push_back(fmt::format(
        "{}, so the reason is unknown: it may be {}other code or libraries, or a busy machine.",
        probe_ratio_ ? "On a fixed test their cores are alike" : "Their cores were not both tested",
        is_wider ? "workers that compete for memory, " : ""));
  }
  return reasons;
}

Cause CoreSpeed::cause(double cpu_s, double cpus) const {
  Cause cause{kCoreSpeed, cpu_s / cpus};
  if (!(a_cpu_s_ > 0) || cpu_s == 0) return cause;
  Strings sentences = reasons(cpu_s);
  sentences.insert(sentences.begin(), fmt::format("B needs {} {} CPU time for the same work.",
                                                  percent_text(std::abs(cpu_s), a_cpu_s_),
                                                  cpu_s > 0 ? "more" : "less"));
  if (counters_) {
    const double ipc_s = counted_s(counters_->ipc) / cpus;
    const double clock_s = counted_s(counters_->clock) / cpus;
    cause.parts = {
        {"instructions", cause.seconds - ipc_s - clock_s}, {"ipc", ipc_s}, {"clock", clock_s}};
    sentences.push_back(fmt::format(
        "A did {:.2f} instructions a cycle at {:.2f} GHz, and B {:.2f} at {:.2f} GHz.",
        a_.counted.instructions / a_.counted.cycles, a_.counted.cycles / a_.counted.cpu_s / 1e9,
        b_.counted.instructions / b_.counted.cycles, b_.counted.cycles / b_.counted.cpu_s / 1e9));
  }
  cause.summary = join(sentences, " ");
  return cause;
}

}  // namespace perfwrap::compare
