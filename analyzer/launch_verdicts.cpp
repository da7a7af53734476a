#include "analyzer/launch_verdicts.h"

#include <cmath>

#include "analyzer/launches.h"
#include "analyzer/rules/judge.h"
#include "base/clock.h"
#include "base/figures.h"

namespace perfwrap {
namespace {

// "srun, step 4711.0"
std::string name_of(const Recording& recording, const model::Launch& launch) {
  std::string program(
      catalog::typed_name_of(program_name(recording.processes[launch.first].program())));
  if (launch.commands > 1)
    return fmt::format("{} and {} more at once", program, launch.commands - 1);
  for (const ProcessId index : launch.processes) {
    const Process& task = recording.processes[index];
    const auto job = parse_integer(task.setting(catalog::kSlurmJob).value_or(""));
    const auto step = parse_integer(task.setting(catalog::kSlurmStep).value_or(""));
    if (task.parent == kNone && job && step)
      return fmt::format("{}, step {}.{}", program, *job, *step);
  }
  return program;
}

LaunchVerdict judge_launch(const Recording& whole, const model::Launch& launch) {
  model::LaunchRecording part = model::cut_out(whole, launch);
  const model::Model model(std::move(part.recording));
  const model::Baseline baseline(model);
  const Process& first = whole.processes[launch.first];
  LaunchVerdict own{.name = name_of(whole, launch),
                    .command = first.program().arguments,
                    .start_s = to_seconds(launch.span.start_ns),
                    .wall_s = model.wall_s(),
                    .exit_status = first.exit_status,
                    .worker_count = count_of(model.workers.list),
                    .workers = model::workers_text(model.workers, count_of(model.workers.list)),
                    .cores = model.cores(),
                    .cpus = model.cpus(),
                    .cpu_s = model.cpu_s(),
                    .verdict = rules::judge(baseline, find_paces(baseline.trace))};
  for (auto* list : {&own.verdict.findings, &own.verdict.notes}) {
    for (Finding& finding : *list) {
      for (int& thread : finding.focus.threads) thread = part.thread_in_whole[thread];
      const Focus::Span span = finding.focus.span.value_or(Focus::Span{0, own.wall_s});
      finding.focus.span = {own.start_s + span.start_s, own.start_s + span.end_s};
    }
  }
  return own;
}

Finding in_whole_run(Finding finding, const LaunchVerdict& launch, size_t number, double wall_s) {
  finding.summary = phrase("In launch {} ({}): ", number, launch.name) + finding.summary;
  if (!finding.speedup || finding.speedup->expected <= 1) return finding;
  Speedup& speedup = *finding.speedup;
  const double before_s = finding.lost_s.value_or(0) / (1 - 1 / speedup.expected);
  const double rest_s = std::max(wall_s - launch.wall_s, 0.0);
  for (double* factor : {&speedup.low, &speedup.expected, &speedup.high})
    *factor = (rest_s + before_s) / (rest_s + before_s / *factor);
  return finding;
}

}  // namespace

std::vector<LaunchVerdict> judge_launches(const Recording& recording) {
  std::vector<LaunchVerdict> verdicts;
  for (const model::Launch& launch : model::find_launches(recording))
    verdicts.push_back(judge_launch(recording, launch));
  return verdicts;
}

Verdict sum_up(const std::vector<LaunchVerdict>& launches, double wall_s) {
  const Verdict& longest = std::ranges::max_element(launches, {}, &LaunchVerdict::wall_s)->verdict;
  Verdict all{.not_judged = longest.not_judged, .judged = longest.judged};
  // Each launch keeps its own order, in which none needs a later one's fix.
  std::vector<std::pair<double, Finding>> findings;
  std::vector<Finding> notes;
  for (size_t at = 0; at < launches.size(); ++at) {
    const Verdict& own = launches[at].verdict;
    double rank_s = INFINITY;
    for (const Finding& each : own.findings) {
      rank_s = std::min(rank_s, each.lost_s.value_or(INFINITY));
      findings.emplace_back(rank_s, in_whole_run(each, launches[at], at + 1, wall_s));
    }
    for (const Finding& each : own.notes)
      notes.push_back(in_whole_run(each, launches[at], at + 1, wall_s));
    for (const auto& [rule, seconds] : own.lost_s) all.lost_s[rule] += seconds;
    for (const auto& [rule, seconds] : own.spared_cpu_s) all.spared_cpu_s[rule] += seconds;
  }
  std::ranges::stable_sort(findings, std::greater(), &std::pair<double, Finding>::first);
  for (auto& [rank_s, each] : findings) {
    if (all.said_by(each.rule) == nullptr) all.findings.push_back(std::move(each));
  }
  for (Finding& each : notes) {
    if (all.said_by(each.rule) == nullptr) all.notes.push_back(std::move(each));
  }
  all.judged += std::erase_if(
      all.not_judged, [&](const NotJudged& each) { return all.said_by(each.rule) != nullptr; });
  return all;
}

}  // namespace perfwrap
