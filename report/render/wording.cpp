#include "report/render/wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/render/inside_text.h"

namespace perfwrap::render {
namespace {

std::string workers_text(int64_t count) {
  return count_text(static_cast<double>(count), "worker");
}

// Of a run, or of one of its launches.
template <class Run>
std::string busy_text(const Run& run) {
  const std::string cores = count_text(static_cast<double>(run.cores), "core");
  return fmt::format(
      "{} kept {:.1f} of {} busy for {}.", run.workers, run.cpu_s / run.wall_s,
      run.cpus == run.cores ? cores : fmt::format("{} hyperthreads ({})", run.cpus, cores),
      duration_text(run.wall_s));
}

size_t counted_points(const compare::Sweep& sweep) {
  return std::ranges::count_if(sweep.points, &compare::SweepPoint::counts);
}

}  // namespace

std::string headline(const db::Report& report) {
  const db::Report::Run& run = report.run;
  std::string text =
      fmt::format("the job ran for {}, and no worker was recorded.", duration_text(run.wall_s));
  if (!report.workers.empty() && run.wall_s > 0) {
    text = busy_text(run);
    double workers_s = 0;
    for (const db::Report::Worker& worker : report.workers) workers_s += worker.cpu_s;
    if (2 * workers_s < run.cpu_s && run.cpu_s > run.wall_s / 2)
      text += fmt::format(
          " The workers used {} of that CPU time, and the job's other threads the rest.",
          percent_text(workers_s, run.cpu_s));
  }
  if (run.attached_pid) text += " That is only the time for which it was watched.";
  if (const std::string abort = abort_sentence(report.inside); !abort.empty()) text += " " + abort;
  if (run.exit_status.value_or(0) != 0)
    text += fmt::format(" The job ended with status {}.", *run.exit_status);
  if (!run.complete) text += " The recording is incomplete.";
  return text;
}

std::string headline(const compare::Comparison& comparison) {
  const auto side = [](const char* name, const compare::Side& each) {
    return fmt::format("{} ({}, {})", name, each.workers, duration_text(each.wall_s));
  };
  const std::string a = side("A", comparison.a);
  const std::string b = side("B", comparison.b);
  const std::string by = duration_text(std::abs(comparison.difference_s()));
  const char* way = comparison.difference_s() < 0 ? "less" : "longer";
  if (comparison.work && comparison.work->a != comparison.work->b) {
    const compare::Work& work = *comparison.work;
    return fmt::format("{} did {} of work and {} did {}{}. For A's work B would take {}: {}.", b,
                       amount_text(work.b), a, amount_text(work.a),
                       work.source == compare::Work::kMarks ? ", by their marks"
                       : work.source == compare::Work::kSteps
                           ? ", in steps that seem to be the same"
                           : "",
                       duration_text(comparison.b_s()),
                       comparison.is_same        ? "the same, within the noise"
                       : comparison.is_as_fast() ? "the same, because the causes below cancel"
                                                 : by + " " + way);
  }
  if (comparison.is_same)
    return fmt::format("{} and {} are the same, within the noise between two runs.", a, b);
  if (comparison.is_as_fast())
    return fmt::format("{} and {} are about as fast, because the causes below cancel.", a, b);
  return fmt::format("{} took {} {} than {}{}.", b, by, way, a,
                     comparison.work ? ", for the same work" : "");
}

std::string headline(const compare::Sweep& sweep) {
  if (!sweep.best_for_time || !sweep.best_for_core_hours) return "no run of the sweep finished.";
  const int64_t fastest = *sweep.best_for_time;
  if (counted_points(sweep) == 1)
    return fmt::format("only {} has a time, so there is no curve.", workers_text(fastest));
  if (fastest == *sweep.best_for_core_hours)
    return fmt::format("use {}, for the least time and the fewest core-hours.",
                       workers_text(fastest));
  return fmt::format("use {} for the least time, or {} for the fewest core-hours.",
                     workers_text(fastest), *sweep.best_for_core_hours);
}

std::string launch_text(const LaunchVerdict& launch, size_t number) {
  std::string text = fmt::format(
      "Launch {} ({}): {}", number, launch.name,
      launch.worker_count > 0 && launch.wall_s > 0
          ? busy_text(launch)
          : "it ran for " + duration_text(launch.wall_s) + ", and no worker was recorded.");
  if (launch.exit_status.value_or(0) != 0)
    text += fmt::format(" It ended with status {}.", *launch.exit_status);
  if (!launch.verdict.findings.empty()) return text;
  return text +
         (launch.verdict.judged == 0 ? " No rule could judge it." : " No rule found a loss.");
}

std::string request_text(const NextRequest& request) {
  // Less would show as 0.
  constexpr double kLeastCoreHours = 0.005;
  const double saved = request.saved_core_hours;
  return fmt::format(
      "Its processes took at most {} of memory on a node. With a margin for memory and time, this "
      "runs the same job on {}{}.",
      bytes_text(static_cast<double>(request.peak_memory_bytes)),
      count_text(static_cast<double>(request.cpus), "CPU"),
      std::abs(saved) < kLeastCoreHours
          ? ""
          : fmt::format(", and {} {} core-hours{}", saved > 0 ? "saves" : "takes",
                        amount_text(std::abs(saved)), saved > 0 ? "" : " more"));
}

std::string range_text(const Speedup& speedup, Basis basis) {
  const std::string low = factor_text(speedup.low);
  const std::string high = factor_text(speedup.high);
  return (basis == Basis::UpperBound ? "at most " + high
          : low == high              ? low
                                     : low + " to " + high) +
         " faster";
}

std::string gain_text(const Finding& finding) {
  const Speedup speedup = finding.speedup.value_or(Speedup{});
  const std::string range = range_text(speedup, finding.basis);
  if (speedup.expected <= 1) return range + ".";
  // The seconds are those of the same factors, and of the time that earlier fixes leave.
  const double before_s = finding.lost_s.value_or(0) / (1 - 1 / speedup.expected);
  const std::string least = duration_text(before_s * (1 - 1 / speedup.low));
  const std::string most = duration_text(before_s * (1 - 1 / speedup.high));
  const bool has_least = finding.basis != Basis::UpperBound && speedup.low > 1;
  return fmt::format("{}, saving {} of {}{}.", range,
                     !has_least      ? "up to " + most
                     : least == most ? most
                                     : least + " to " + most,
                     duration_text(before_s),
                     finding.basis == Basis::Modelled ? " (from a model)" : "");
}

std::string opening_text(const db::Report& report) {
  const Verdict& verdict = report.verdict;
  const std::string pace = report.graph.pace_summary.plain();
  if (report.graph.pace_comes_first)
    return pace + " That is more than the fix below is likely to gain.";
  if (!verdict.findings.empty() || verdict.judged == 0) return "";
  const auto with_pace = [&](const char* text) { return text + (pace.empty() ? "" : " " + pace); };
  if (!abort_sentence(report.inside).empty()) {
    return with_pace(
        "The program itself ended the job with MPI_Abort, so its own output should say why. No "
        "rule found a loss before that.");
  }
  if (report.run.exit_status.value_or(0) != 0) {
    return with_pace(
        "The job ended early or with an error. No rule explains that, or found a loss before it.");
  }
  if (!report.inside.last_calls.empty()) return with_pace("No rule found a loss so far.");
  if (!verdict.notes.empty())
    return with_pace("No rule found a loss that it can measure, but see below.");
  return with_pace(verdict.not_judged.empty()
                       ? "Found nothing worth fixing."
                       : "Found nothing worth fixing in what could be judged.");
}

Strings not_judged_texts(const std::vector<NotJudged>& rules, size_t all_rules) {
  std::map<std::string, Strings> by_reason;
  for (const NotJudged& each : rules) by_reason[each.reason].push_back(each.rule);
  Strings texts;
  for (const auto& [reason, names] : by_reason) {
    const std::string which = names.size() == all_rules      ? "all rules"
                              : 2 * names.size() > all_rules ? "most rules"
                                                             : join(names, ", ");
    texts.push_back(fmt::format("{} ({}).", which, reason));
  }
  return texts;
}

Strings not_judged_texts(const Verdict& verdict) {
  return not_judged_texts(verdict.not_judged, verdict.not_judged.size() + verdict.judged);
}

std::string not_measured_text(const db::Report::NotMeasured& gap) {
  return phrase("{} ({}).", gap.what, gap.reason).plain();
}

Table points_table(const compare::Sweep& sweep) {
  const bool repeats = sweep.runs.size() > sweep.points.size();
  Table table{{"workers", "time", "speedup", "efficiency", "core-hours"}, {}, 0};
  if (repeats) table.header.insert(table.header.begin() + 2, "spread");
  for (const compare::SweepPoint& point : sweep.points) {
    Strings& row = table.rows.emplace_back(table.header.size(), "-");
    row[0] = std::to_string(point.workers);
    if (!point.counts()) continue;
    row = {row[0], duration_text(point.time_s), fmt::format("{:.2f}x", point.speedup),
           percent_text(point.efficiency, 1), amount_text(point.core_hours())};
    if (repeats) {
      row.insert(row.begin() + 2, point.runs.size() > 1
                                      ? percent_text(point.most_s - point.least_s, point.time_s)
                                      : "-");
    }
  }
  return table;
}

std::string limit_text(const compare::Sweep& sweep) {
  if (counted_points(sweep) < 2) return "";
  if (!sweep.limit)
    return "It still scales at the most workers that have a time: more may pay too.";
  return fmt::format("The scaling ends between {} and {}. {} [{}]", sweep.limit->from,
                     workers_text(sweep.limit->to), sweep.limit->summary, sweep.limit->cause);
}

Strings caveats(const compare::Sweep& sweep) {
  std::map<std::string, Strings> by_problem;
  for (const compare::SweepRun& run : sweep.runs) {
    if (!run.problem.empty()) by_problem[run.problem].push_back(run.folder);
  }
  constexpr size_t kMostNamed = 8;
  Strings texts;
  for (const auto& [problem, folders] : by_problem)
    texts.push_back(fmt::format("Left out: {} ({}).", list_text(folders, kMostNamed), problem));
  if (sweep.by_marks)
    texts.emplace_back("Times are for the work of the first run, by the program's marks.");
  texts.insert(texts.end(), sweep.warnings.begin(), sweep.warnings.end());
  return texts;
}

}  // namespace perfwrap::render
