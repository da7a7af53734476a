// Compares a recording with a time that the user typed.
#include <fmt/core.h>

#include <algorithm>

#include "base/figures.h"
#include "report/compare/parts.h"

namespace perfwrap::compare {
namespace {

// These go with the program wherever it runs, so the baseline probably had them too.
constexpr auto kInTheProgram =
    std::to_array<std::string_view>({"gil", "worker-churn", "communication", "serial-bottleneck",
                                     "imbalance", "memory-contention", "startup"});

}  // namespace

Comparison compare(const Baseline& a, const db::Report& b, std::optional<Work> work) {
  Comparison result{
      {a.workers ? count_text(static_cast<double>(*a.workers), "worker") : "as typed", a.seconds},
      {b.run.workers, b.run.wall_s, fixed_s_of(b)},
      work};
  const Parts parts = parts_of(b, result.scale());
  Strings uncharged;
  for (const auto& [rule, lost_s] : parts.lost_s) {
    if (std::ranges::find(kInTheProgram, rule) == kInTheProgram.end()) {
      result.causes.push_back({rule, lost_s, loss_summary(rule, b, "B")});
    } else if (b.verdict.finding_of(rule) != nullptr) {
      uncharged.push_back(fmt::format("{} to {}", duration_text(lost_s), rule));
    }
  }
  if (a.workers && !b.workers.empty()) {
    const auto width = static_cast<double>(std::min(std::ssize(b.workers), b.run.cpus));
    const auto typed = static_cast<double>(*a.workers);
    result.causes.push_back(
        {kParallelism, parts.useful_s / parts.cpus * (1 - width / typed),
         fmt::format("B can run {} at once, and A ran {}. This assumes that each of A's had a core "
                     "to itself, and that the work divides evenly.",
                     count_text(width, "worker"), amount_text(typed))});
  }
  settle(result);
  if (!result.is_same) {
    result.unexplained_summary =
        a.workers ? "This holds any difference in the speed of the cores."
                  : "This holds any difference in the speed of the cores or, without "
                    "--baseline-workers, in the number of workers.";
  }
  result.warnings.emplace_back(
      "A was typed in, so its core speed, its set-up and its own losses cannot be known. It is "
      "taken to have lost nothing to placement, limits or storage.");
  if (!uncharged.empty()) {
    result.warnings.push_back(fmt::format(
        "B also lost {}. A ran the same program, so that is not counted as a difference.",
        join(uncharged, " and ")));
  }
  if (!work) result.warnings.emplace_back(kEqualWork);
  warn_of_ending(b, "B", result);
  return result;
}

}  // namespace perfwrap::compare
