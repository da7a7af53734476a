// serial-bottleneck: workers wait for one producer or learner.
#include <fmt/core.h>

#include <set>
#include "analyzer/model/devices.h"
#include "analyzer/model/words.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/loaders.h"

namespace perfwrap::rules {
namespace {

using model::kForFeeder;

// In CPUs, while the workers wait. A learner that fills the machine is no serial part.
constexpr double kLeastIdle = 0.4;

bool leaves_cpus_idle(const Model& model) {
  double idle_s = 0;
  for (int at = 0; at < model.ledger.windows.count; ++at) {
    double spare_s = 0;
    for (int node = 0; node < count_of(model.allocations); ++node) {
      if (!model.allocations[node].has_workers) continue;
      const model::NodeWindow& window = model.ledger.nodes[node][at];
      spare_s += window.idle_s(model.allocations[node].cpus) +
                 window.others_on(model.allocations[node].cpus);
      for (const model::Slice& slice : window.slices)
        spare_s += slice.account.cpu_s() - slice.useful_s();
    }
    idle_s += std::min(spare_s, model.delays.windows[at][kForFeeder].wall_s);
  }
  return idle_s >= kLeastIdle * model.delays.total_s(kForFeeder);
}

std::string advice(const Model& model, const model::Team& team, bool named) {
  const std::string what = named ? "that function" : "what it does";
  if (team.members.size() == 1 && uses_library(model, "/torch/utils/data/")) {
    return fmt::format(
        "Give the DataLoader a larger num_workers, make {} faster, or prepare the data once before "
        "training.",
        what);
  }
  if (model::works_in(model, team.members[0].threads[0], "/stable_baselines3/")) {
    return "The learner sets the pace, so more environments will not help. A larger batch_size or "
           "fewer n_epochs or gradient_steps shorten its updates, and change the results. If a "
           "step "
           "of the environment is quick, try DummyVecEnv, which needs no workers.";
  }
  if (runs_matlab(model, team)) {
    return "Make the client's part shorter, for example with smaller or fewer learning updates, or "
           "let the workers go on "
           "meanwhile with ParallelizationOptions.Mode = \"async\". Both change the results. More "
           "workers will not help.";
  }
  return fmt::format(
      "Make {} faster, do it once instead of in every pass, or spread it over the workers. If it "
      "is a learner, "
      "let the workers collect the next batch meanwhile, which changes the results.{}",
      what, team.members.size() > 1 ? " More workers will not help." : "");
}

// How many processes of one worker a lone consumer waited for. A loader's are no tasks.
int processes_in_turn(const Model& model, const model::Team& team) {
  std::set<int> processes;
  std::set<int> workers;
  for (const auto& [thread, seconds] : team.threads[kForFeeder]) {
    if (model.workers.worker_of[thread] == kNone) continue;
    processes.insert(model.recording.threads[thread].process);
    workers.insert(model.workers.worker_of[thread]);
  }
  return team.members.size() == 1 && workers.size() == 1 &&
                 !uses_library(model, "/torch/utils/data/")
             ? count_of(processes)
             : 0;
}

void add_idle_gpu(const Model& model, Finding& finding) {
  constexpr double kMostlyIdle = 0.5;
  for (const auto& devices : model::find_devices(model.recording)) {
    for (const model::DeviceUse& device : devices) {
      const auto busy = device.gpu != nullptr
                            ? model::busy_share(*device.gpu, 0, model.recording.wall_ns)
                            : std::nullopt;
      if (!busy || *busy >= kMostlyIdle) continue;
      finding.evidence.push_back(
          fmt::format("Meanwhile {}, which the job uses, was busy only {} of the time.",
                      device.name(), percent_text(*busy, 1)));
      return;
    }
  }
}

Answer find_feeder(const Model& model) {
  Answer on_loaders = judge_loaders(model);
  const bool is_minor = 4 * model.delays.total_s(kForFeeder) < model.wall_s();
  if (is_minor && std::holds_alternative<Found>(on_loaders)) return on_loaders;
  if (is_negligible(model, kForFeeder) || !leaves_cpus_idle(model)) return Clear{};
  const model::Team& team = model.delays.worst_team(kForFeeder);
  const model::Weights& threads = team.threads[kForFeeder];
  if (threads.empty() || (team.members.size() == 1 && !team.consumes)) return Clear{};
  const int feeder =
      std::max_element(threads.begin(), threads.end(), [](const auto& a, const auto& b) {
        return a.second < b.second;
      })->first;
  if (works_ahead(model, team, feeder)) return Clear{};
  const Process& process = model.recording.process_of(feeder);
  std::string who = "one thread";
  const bool by_leader = team.leader != kNone && model.recording.threads[feeder].process ==
                                                     team.members[team.leader].process;
  if (by_leader) {
    who = team.members[team.leader].name;
  } else if (!team.of_threads) {
    const bool is_parent = model.workers.role_of[feeder] == model::Role::Coordinator;
    who = is_parent ? (runs_matlab(model, team) ? "the MATLAB client" : "their parent process")
                    : "one process";
  }
  const auto spot = hot_spot_of(model, team, kForFeeder);
  model::Account account;
  double waited_s = 0;
  for (const auto& [thread, seconds] : threads) {
    account.add(model.ledger.threads[thread]);
    waited_s += seconds;
  }
  Finding finding{
      .summary = fmt::format("{} {} for {}{}.",
                             by_leader ? "The other ranks wait" : team_does(team, "wait"),
                             share_of_run(model, kForFeeder), who,
                             spot ? ", which spends its time in " + hot_spot_text(*spot) : ""),
      .evidence = {fmt::format(
          "That is {} of {} (pid {}), and it computed for {}.",
          model.recording.is_main(feeder) && 2 * threads.at(feeder) > waited_s ? "the main thread"
                                                                               : "a thread",
          program_name(process.program()), process.pid,
          duration_text(account.in[model::kWorking] + account.in[model::kInKernel]))},
      .basis = kUpperBound,
      .fix = {advice(model, team, spot.has_value())}};
  if (spot)
    finding.evidence.push_back(
        fmt::format("{} of the waiting was for that function.", percent_text(spot->share, 1)));
  if (spot && spot->parts.size() > 1) {
    Strings parts;
    for (const auto& [function, share] : spot->parts)
      parts.push_back(fmt::format("{} in `{}`", percent_text(share, 1), function));
    finding.evidence.push_back(
        fmt::format("`{}` spent about {}.", spot->callee, join(parts, " and ")));
  }
  finding.focus.threads = heaviest(threads);
  double share = 1;
  if (const int turns = processes_in_turn(model, team); turns > 2 && model.cpus() > 1) {
    finding.summary = fmt::format("{} {} for {} processes, which run one after another{}.",
                                  team_does(team, "wait"), share_of_run(model, kForFeeder), turns,
                                  spot ? " in " + hot_spot_text(*spot) : "");
    finding.evidence[0] =
        fmt::format("Together they computed for {}.", duration_text(account.cpu_s()));
    finding.fix = {
        "Unless each needs the result of the last, start them all before waiting for any, or use a "
        "pool."};
    share = 1 - 1.0 / std::min(turns, model.cpus());
  }
  return Found{.finding = finding, .saving = saving_of(model, kForFeeder, 0.5, 1, share)};
}

}  // namespace

Answer serial_bottleneck(const Situation& situation) {
  Answer answer = find_feeder(situation.model);
  if (auto* found = std::get_if<Found>(&answer)) {
    for (auto* said : {&found->finding, &found->note}) {
      if (*said) add_idle_gpu(situation.model, **said);
    }
  }
  return answer;
}

}  // namespace perfwrap::rules
