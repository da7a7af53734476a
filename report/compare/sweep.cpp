#include "report/compare/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analyzer/rules/list.h"
#include "base/figures.h"
#include "report/compare/parts.h"

namespace perfwrap::compare {
namespace {

// A step pays while it gains at least this share of what perfect scaling would.
constexpr double kLeastStepGain = 0.5;
// A cause must hold this share of what a step fell short by.
constexpr double kLeastCauseShare = 1.0 / 3;
// However noisy the runs, a count that measured this much slower is not called the best.
constexpr double kMostTie = 0.1;
// Costs this close are equal, and the faster wins.
constexpr double kCostTolerance = 0.05;

using Points = std::vector<const SweepPoint*>;

std::string problem_of(const db::Report& report) {
  if (!report.run.exit_status) return "its end was not recorded";
  const int64_t status = *report.run.exit_status;
  if (status != 0 && !(met_time_limit(report) && report.work()))
    return fmt::format("it ended with status {}", status);
  return report.run.wall_s > 0 ? "" : "its time was not recorded";
}

class Sweeper {
 public:
  explicit Sweeper(Sweep& sweep) : sweep_(sweep) {}

  void run() {
    choose_runs();
    add_points();
    if (counted_.empty()) return;
    choose_best();
    find_limit();
    warn();
  }

 private:
  [[nodiscard]] const db::Report& report_at(size_t run) const {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a run that counts has a report
    return sweep_.runs[run].report.value();
  }

  [[nodiscard]] double scale_of(const db::Report& report) const {
    return sweep_.by_marks ? work_ / report.work().value_or(work_) : 1;
  }

  [[nodiscard]] double time_at(size_t run) const {
    return scaled_s(report_at(run), scale_of(report_at(run)));
  }

  void choose_runs() {
    size_t usable = 0;
    size_t marked = 0;
    for (SweepRun& run : sweep_.runs) {
      if (run.problem.empty())
        run.problem = run.report ? problem_of(*run.report) : "it has no report";
      if (!run.problem.empty() || !run.report) continue;
      ++usable;
      marked += run.report->work() ? 1 : 0;
    }
    sweep_.by_marks = usable > 0 && marked == usable;
    for (SweepRun& run : sweep_.runs) {
      if (!sweep_.by_marks && run.problem.empty() && run.report && run.report->run.exit_status != 0)
        run.problem = "it was cut short, and not all runs marked their work";
    }
  }

  void add_points() {
    std::map<int64_t, std::vector<size_t>> by_workers;
    for (size_t i = 0; i < sweep_.runs.size(); ++i) {
      std::vector<size_t>& runs = by_workers[sweep_.runs[i].workers];
      if (sweep_.runs[i].problem.empty()) runs.push_back(i);
    }
    sweep_.points.reserve(by_workers.size());
    for (auto& [workers, runs] : by_workers) {
      SweepPoint& point = sweep_.points.emplace_back(SweepPoint{workers, std::move(runs)});
      if (!point.counts()) continue;
      if (counted_.empty()) work_ = report_at(point.runs[0]).work().value_or(1);
      counted_.push_back(&point);
      std::ranges::sort(point.runs, {}, [&](size_t run) { return time_at(run); });
      const size_t count = point.runs.size();
      point.time_s = (time_at(point.runs[(count - 1) / 2]) + time_at(point.runs[count / 2])) / 2;
      point.least_s = time_at(point.runs.front());
      point.most_s = time_at(point.runs.back());
      // A worker and a parent that take turns need one CPU, and a worker with threads needs more.
      const db::Report& typical = sweep_.typical(point);
      point.cpus =
          std::min(width_of(typical), std::max(static_cast<double>(workers),
                                               std::round(typical.run.cpu_s / typical.run.wall_s)));
      point.speedup = counted_[0]->time_s / point.time_s;
      point.efficiency =
          point.speedup * static_cast<double>(counted_[0]->workers) / static_cast<double>(workers);
    }
  }

  // The fewest workers that are as fast as any, within the noise.
  static const SweepPoint& fastest_of(const Points& points) {
    const SweepPoint& fastest = *std::ranges::min(points, {}, &SweepPoint::time_s);
    const double slack_s = std::min(noise_s(fastest.time_s) / std::sqrt(fastest.runs.size()),
                                    kMostTie * fastest.time_s);
    for (const SweepPoint* point : points) {
      if (point->time_s <= fastest.time_s + slack_s) return *point;
    }
    return fastest;
  }

  void choose_best() {
    const SweepPoint& best = fastest_of(counted_);
    sweep_.best_for_time = best.workers;
    if (std::ranges::any_of(counted_, [&](auto* point) { return point->time_s < best.time_s; })) {
      sweep_.warnings.push_back(
          fmt::format("More than {} measured a little faster, but within the noise between runs, "
                      "which --repeat narrows.",
                      count_text(static_cast<double>(best.workers), "worker")));
    }
    double least = INFINITY;
    for (const SweepPoint* point : counted_) least = std::min(least, point->core_hours());
    Points cheap = counted_;
    std::erase_if(cheap,
                  [&](auto* point) { return point->core_hours() > least * (1 + kCostTolerance); });
    sweep_.best_for_core_hours = fastest_of(cheap).workers;
  }

  static double growth(const SweepPoint& from, const SweepPoint& to) {
    return static_cast<double>(to.workers) / static_cast<double>(from.workers);
  }

  // The limit is the step after the last that pays: one bad point before it ends nothing.
  void find_limit() {
    size_t last_paid = 0;
    for (size_t i = 1; i < counted_.size(); ++i) {
      const double gained = counted_[last_paid]->time_s / counted_[i]->time_s - 1;
      if (gained >= kLeastStepGain * (growth(*counted_[last_paid], *counted_[i]) - 1))
        last_paid = i;
    }
    if (last_paid + 1 == counted_.size()) return;
    const SweepPoint& from = *counted_[last_paid];
    const SweepPoint& to = *counted_[last_paid + 1];
    const double short_s = to.time_s - from.time_s / growth(from, to);
    Cause best{"unexplained", kLeastCauseShare * short_s,
               "No cause that perfwrap knows holds much of the missing gain."};
    for (const auto& [name, cause] : causes_of_step(from, to)) {
      if (cause.seconds > best.seconds) best = cause;
    }
    sweep_.limit = {from.workers, to.workers, best.cause, best.summary};
  }

  // Each with how much longer it makes the second point than perfect scaling would.
  [[nodiscard]] std::map<std::string, Cause> causes_of_step(const SweepPoint& from,
                                                            const SweepPoint& to) const {
    const db::Report& fewer = sweep_.typical(from);
    const db::Report& more = sweep_.typical(to);
    if (fewer.workers.empty() || more.workers.empty()) return {};
    const double factor = growth(from, to);
    const Parts before = parts_of(fewer, scale_of(fewer));
    const Parts after = parts_of(more, scale_of(more));
    std::map<std::string, Cause> causes;
    for (const auto& [rule, lost_s] : after.lost_s) {
      const auto earlier = before.lost_s.find(rule);
      const Finding* said = more.verdict.said_by(rule);
      causes[rule] = {rule,
                      lost_s - (earlier != before.lost_s.end() ? earlier->second / factor : 0),
                      said != nullptr ? said->summary.plain() : rules::meaning_of(rule)};
    }
    const double width = width_of(more);
    const double narrow_s =
        before.useful_s / before.cpus * std::max(width_of(fewer) / width - 1 / factor, 0.0);
    if (more.run.active_threads > width) {
      Cause& crowded = causes["too-many-workers"];
      crowded = {"too-many-workers", crowded.seconds + narrow_s,
                 fmt::format("The job has {}, so {} have to take turns.", count_text(width, "CPU"),
                             count_text(more.run.active_threads, "busy thread"))};
    } else {
      causes[kParallelism] = {kParallelism, narrow_s,
                              fmt::format("Only {} had work to do.", count_text(width, "thread"))};
    }
    for (Cause& cause : compare(fewer, more).causes) {
      if (cause.cause != kCoreSpeed) continue;
      cause.seconds *= before.scale;
      cause.summary = fmt::format("With {} workers as A and {} as B: {}", from.workers, to.workers,
                                  cause.summary);
      causes[kCoreSpeed] = std::move(cause);
    }
    return causes;
  }

  void warn() {
    if (counted_.size() < 2) return;
    const db::Report& fewest = sweep_.typical(*counted_.front());
    const db::Report& most = sweep_.typical(*counted_.back());
    if (fewest.run.active_threads == most.run.active_threads && !most.workers.empty() &&
        compare(fewest, most).is_same) {
      sweep_.warnings.push_back(fmt::format(
          "The runs with {} and {} workers both had {}. Does the number reach the program?",
          counted_.front()->workers, counted_.back()->workers,
          count_text(most.run.active_threads, "busy thread")));
    }
    if (sweep_.by_marks) return;
    sweep_.warnings.emplace_back(
        "Equal work is assumed. If more workers do more work, have the program mark its work.");
    const double fewest_s = parts_of(fewest, 1).useful_s;
    const double most_s = parts_of(most, 1).useful_s;
    // Nearer to the same CPU time for each worker than to the same in all.
    if (most_s > fewest_s * std::max(std::sqrt(growth(*counted_.front(), *counted_.back())), 1.5)) {
      sweep_.warnings.push_back(
          fmt::format("The runs look unlike: {} workers computed for {} in all, and {} for {}.",
                      counted_.back()->workers, duration_text(most_s), counted_.front()->workers,
                      duration_text(fewest_s)));
    }
  }

  Sweep& sweep_;
  Points counted_;
  double work_ = 1;
};

}  // namespace

const db::Report& Sweep::typical(const SweepPoint& point) const {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a run that counts has a report
  return runs[point.runs[(point.runs.size() - 1) / 2]].report.value();
}

Sweep analyze_sweep(Strings command, std::vector<SweepRun> runs) {
  Sweep sweep{std::move(command), std::move(runs)};
  Sweeper(sweep).run();
  return sweep;
}

}  // namespace perfwrap::compare
