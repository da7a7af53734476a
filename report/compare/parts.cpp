#include "report/compare/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "analyzer/rules/list.h"
#include "base/error.h"

namespace perfwrap::compare {
namespace {

// A cause smaller than this share of the longer run is left in the unexplained rest.
constexpr double kSmallestShare = 0.01;

}  // namespace

Parts parts_of(const db::Report& report, double scale) {
  Parts parts{.stalled_s = report.run.stalled_s, .useful_s = report.run.useful_cpu_s};
  double left_s = report.run.wall_s;
  for (const auto& [rule, lost_s] : report.verdict.lost_s) {
    parts.lost_s[rule] = lost_s * scale;
    left_s -= lost_s;
    // What a change to the program would remove is in that rule's loss, be it CPU time or a stall.
    const auto spared = report.verdict.spared_cpu_s.find(rule);
    if (spared == report.verdict.spared_cpu_s.end()) continue;
    parts.useful_s = std::max(parts.useful_s - spared->second, 0.0);
    parts.stalled_s = std::max(parts.stalled_s - std::max(lost_s - spared->second, 0.0), 0.0);
  }
  const double active_s = left_s - parts.stalled_s;
  // A shared core's loss is CPU time too, which must not be charged again.
  if (const auto shared = report.verdict.lost_s.find("smt-sharing");
      shared != report.verdict.lost_s.end() && active_s > 0) {
    parts.useful_s *= active_s / (active_s + shared->second);
  }
  if (active_s > 0 && parts.useful_s > 0) parts.cpus = parts.useful_s / active_s;
  parts.useful_s *= scale;
  parts.stalled_s *= scale;
  return parts;
}

double width_of(const db::Report& report) {
  return std::max(std::min(report.run.active_threads, static_cast<double>(report.run.cpus)), 1.0);
}

bool met_time_limit(const db::Report& report) {
  constexpr int64_t kTimedOut = 124, kTerminated = kSignalBase + SIGTERM;
  const int64_t status = report.run.exit_status.value_or(0);
  return status == kTimedOut || status == kTerminated;
}

std::optional<Work> marked_work(const db::Report& a, const db::Report& b) {
  const auto in_a = a.work();
  const auto in_b = b.work();
  if (!in_a || !in_b || !std::isnormal(*in_a / *in_b)) return std::nullopt;
  return Work{*in_a, *in_b, true};
}

std::string loss_summary(const std::string& rule, const db::Report& report, const char* name) {
  if (const Finding* said = report.verdict.said_by(rule))
    return fmt::format("In {}: {}", name, said->summary.plain());
  return fmt::format("In {}, too little for a finding: {}", name, rules::meaning_of(rule));
}

void warn_of_ending(const db::Report& report, const char* name, Comparison& comparison) {
  if (!report.run.complete)
    comparison.warnings.push_back(fmt::format("The recording of {} is incomplete.", name));
  if (report.run.attached_pid)
    comparison.warnings.push_back(fmt::format(
        "{} is only the time for which perfwrap attach watched, and not the job's.", name));
  if (report.workers.empty())
    comparison.warnings.push_back(fmt::format("No worker was recorded in {}.", name));
  if (const int64_t status = report.run.exit_status.value_or(0); status != 0 && !comparison.work) {
    comparison.warnings.push_back(fmt::format(
        "{} ended with status {}, so it may not have done all its work.", name, status));
  }
}

void settle(Comparison& comparison) {
  std::vector<Cause>& causes = comparison.causes;
  const double longer_s = std::max(comparison.a.wall_s, comparison.b_s());
  const auto is_noise = [&](double seconds) { return std::abs(seconds) <= noise_s(longer_s); };
  comparison.is_same =
      is_noise(comparison.difference_s()) &&
      std::ranges::all_of(causes, [&](const Cause& c) { return is_noise(c.seconds); });
  std::erase_if(causes, [&](const Cause& cause) {
    return comparison.is_same || !(std::abs(cause.seconds) > kSmallestShare * longer_s);
  });
  const double sign = comparison.difference_s() < 0 ? -1 : 1;
  std::ranges::stable_sort(causes, std::greater(),
                           [&](const Cause& c) { return c.seconds * sign; });
  comparison.unexplained_s = comparison.difference_s();
  for (const Cause& cause : causes) comparison.unexplained_s -= cause.seconds;
}

}  // namespace perfwrap::compare
