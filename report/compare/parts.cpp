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
constexpr const char* kStartup = "startup";
// Steps whose CPU times differ by more may hold other work. Fewer steps differ only in their count.
constexpr double kSameStep = 0.15, kSameCount = 0.05;

double starting_s_of(const db::Report& report) {
  const auto found = report.verdict.lost_s.find(kStartup);
  return found != report.verdict.lost_s.end() ? found->second : 0;
}

// With as many workers and the same program, by the command or by the CPU time that each takes.
bool take_same_step(const db::Report& a, const db::Report& b) {
  if (!a.inside.pace || !b.inside.pace || a.inside.pace->has("shift_s") ||
      b.inside.pace->has("shift_s") || a.workers.size() != b.workers.size() ||
      a.run.program != b.run.program)
    return false;
  const auto step_s = [](const db::Report& report) {
    // What runs before the first step keeps about one CPU busy.
    return (report.run.useful_cpu_s - fixed_s_of(report)) / steps_of(report);
  };
  return a.run.command == b.run.command ||
         std::abs(step_s(a) - step_s(b)) <= kSameStep * std::min(step_s(a), step_s(b));
}

}  // namespace

double fixed_s_of(const db::Report& report) {
  const auto& pace = report.inside.pace;
  return std::clamp(pace ? report.run.wall_s - (pace->number("end_s") - pace->number("start_s"))
                         : starting_s_of(report),
                    0.0, std::max(report.run.wall_s, 0.0));
}

double scaled_s(const db::Report& report, double scale) {
  return report.run.wall_s + (report.run.wall_s - fixed_s_of(report)) * (scale - 1);
}

Parts parts_of(const db::Report& report, double work_scale) {
  const double starting_s = std::min(starting_s_of(report), fixed_s_of(report));
  const double rest_s = report.run.wall_s - starting_s;
  const double scale =
      work_scale != 1 && rest_s > 0 ? (scaled_s(report, work_scale) - starting_s) / rest_s : 1;
  Parts parts{
      .stalled_s = report.run.stalled_s, .useful_s = report.run.useful_cpu_s, .scale = scale};
  double left_s = report.run.wall_s;
  for (const auto& [rule, lost_s] : report.verdict.lost_s) {
    parts.lost_s[rule] =
        rule == kStartup ? starting_s + (lost_s - starting_s) * scale : lost_s * scale;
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

double steps_of(const db::Report& report) {
  return report.inside.pace ? report.inside.pace->number("steps") : report.steps();
}

std::optional<Work> known_work(const db::Report& a, const db::Report& b) {
  const auto in_a = a.work();
  const auto in_b = b.work();
  if (in_a && in_b && std::isnormal(*in_a / *in_b)) return Work{*in_a, *in_b, Work::kMarks};
  const double ratio = steps_of(a) / steps_of(b);
  if (!std::isnormal(ratio) || std::abs(ratio - 1) <= kSameCount || !take_same_step(a, b))
    return std::nullopt;
  return Work{steps_of(a), steps_of(b), Work::kSteps};
}

std::string loss_summary(const std::string& rule, const db::Report& report, const char* name) {
  if (const Finding* said = report.verdict.said_by(rule))
    return fmt::format("In {}: {}", name, said->summary.plain());
  return fmt::format("In {}, too little for a finding. See perfwrap explain {}.", name, rule);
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
  const auto is_noise = [&](const Cause& cause) { return comparison.is_noise(cause.seconds); };
  comparison.is_same = comparison.is_as_fast() && std::ranges::all_of(causes, is_noise);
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
