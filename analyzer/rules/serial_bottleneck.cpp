// serial-bottleneck: workers wait for one producer or learner.

#include <set>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/devices.h"
#include "analyzer/waits/prefetch.h"

namespace perfwrap::rules {
namespace {

using model::kForFeeder;

// In CPUs, while the workers wait. A learner that fills the machine is no serial part.
constexpr double kLeastIdle = 0.4;
// Of the run. Workers always start a little after their job.
constexpr double kWholeRun = 0.9;

bool leaves_cpus_idle(const Model& model) {
  double idle_s = 0;
  for (int at = 0; at < model.ledger.windows.count; ++at) {
    double spare_s = 0;
    for (const NodeId node : model.worker_nodes) {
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
                 !uses(model, subject_of(team), Software::DataLoader)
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
          phrase("Meanwhile {}, which the job uses, was busy only {} of the time.", device.name(),
                 percent_text(*busy, 1)));
      return;
    }
  }
}

// The workers are the producers, and their parent waits for them.
Answer of_prefetch(const Model& model, const model::Prefetch& pool) {
  const auto spot = model::hottest_of(model, pool.threads, pool.stacks);
  const Text more = advice_on(model, subject_of(*pool.team), Topic::MoreLoaders).advice;
  Finding finding{
      .summary = phrase("The main thread waits {} of the run for {}{}.",
                        percent_text(pool.waited_s, model.wall_s()), team_text(*pool.team),
                        spot ? ", which spend their time in " + hot_spot_text(*spot) : ""),
      .evidence = {pool.mostly_sleeps
                       ? "They prepare its input, and mostly sleep while the CPUs are idle."
                       : "They prepare its input, and compute all the time."},
      .basis = Basis::UpperBound,
      .fix = {phrase("Make their work faster, or do it once and keep the result. If there are "
                     "cores to spare, {}.",
                     more)}};
  add_idle_gpu(model, finding);
  // Workers that compute all the time are what any healthy pool has.
  if (!pool.mostly_sleeps) return Found{.note = finding};
  finding.fix = {
      phrase("Shorten that wait, or {}: sleeping ones need no core of their own.", more)};
  return Found{.finding = finding, .saving = model::Saving{pool.waits, 0.5, 1}};
}

// The bars of a report count only the time in which the workers exist.
bool includes_time_before_them(const Model& model, const model::Team& team) {
  double alive_s = 0;
  double blocked_s = 0;
  for (const ThreadId thread : threads_of(team)) {
    alive_s += model.ledger.threads[thread].alive_s() / count_of(team.members);
    blocked_s += model.ledger.threads[thread].blocked_s() / count_of(team.members);
  }
  return model.delays.total_s(kForFeeder) > blocked_s && alive_s < kWholeRun * model.wall_s();
}

Answer serial_bottleneck(const Situation& situation) {
  const Model& model = situation.model;
  const auto prefetch = model::find_prefetch(model);
  const bool is_minor = 4 * model.delays.total_s(kForFeeder) < model.wall_s();
  if (is_minor && prefetch && 3 * prefetch->waited_s >= model.wall_s())
    return of_prefetch(model, *prefetch);
  if (is_negligible(model, kForFeeder) || !leaves_cpus_idle(model)) return Clear{};
  const model::Team& team = model.delays.worst_team(kForFeeder);
  const Weights& threads = team.threads[kForFeeder];
  if (threads.empty() || (team.members.size() == 1 && !team.consumes)) return Clear{};
  const int feeder = largest(threads).first;
  if (model::works_ahead(model, team, feeder)) return Clear{};
  const Process& process = model.recording.process_of(feeder);
  Text who = "one thread";
  const bool by_leader = team.leader != kNone && model.recording.threads[feeder].process ==
                                                     team.members[team.leader].process;
  if (by_leader) {
    who = team.members[team.leader].name;
  } else if (!team.of_threads) {
    const bool is_parent = model.workers.role_of[feeder] == model::Role::Coordinator;
    who = is_parent ? (uses(model, subject_of(team), Software::Matlab) ? "the MATLAB client"
                                                                       : "their parent process")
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
      .summary =
          phrase("{} {} for {}{}.", by_leader ? "The other ranks wait" : team_does(team, "wait"),
                 share_of_run(model, kForFeeder), who,
                 spot ? ", which spends its time in " + hot_spot_text(*spot) : ""),
      .evidence = {phrase(
          "That is {} of {} (pid {}), and it computed for {}.",
          model.recording.is_main(feeder) && 2 * threads.at(feeder) > waited_s ? "the main thread"
                                                                               : "a thread",
          program_name(process.program()), process.pid,
          duration_text(account.in[model::kWorking] + account.in[model::kInKernel]))},
      .basis = Basis::UpperBound,
      .fix = advice_on(model, subject_of(team),
                       team.members.size() > 1 ? Topic::SlowProducer : Topic::SlowLoneProducer,
                       spot ? "that function" : "what it does")};
  if (spot)
    finding.evidence.push_back(
        phrase("{} of the waiting was for that function.", percent_text(spot->share, 1)));
  if (spot && spot->parts.size() > 1) {
    Strings parts;
    for (const auto& [function, share] : spot->parts)
      parts.push_back(fmt::format("{} in `{}`", percent_text(share, 1), function));
    finding.evidence.push_back(phrase("`{}` spent about {}.", spot->callee, join(parts, " and ")));
  }
  if (includes_time_before_them(model, team))
    finding.evidence.emplace_back("That includes time in which the workers were not yet started.");
  finding.focus.threads = heaviest(threads);
  double share = 1;
  if (const int turns = processes_in_turn(model, team); turns > 2 && model.cpus() > 1) {
    finding.summary =
        phrase("{} {} for {} processes, which run one after another{}.", team_does(team, "wait"),
               share_of_run(model, kForFeeder), turns, spot ? " in " + hot_spot_text(*spot) : "");
    finding.evidence[0] = phrase("Together they computed for {}.", duration_text(account.cpu_s()));
    finding.fix = {
        "Unless each needs the result of the last, start them all before waiting for any, or use a "
        "pool."};
    share = 1 - 1.0 / std::min(turns, model.cpus());
  }
  add_idle_gpu(model, finding);
  return Found{.finding = finding, .saving = saving_of(model, kForFeeder, 0.5, 1, share)};
}

}  // namespace

extern const Rule kSerialBottleneckRule{serial_bottleneck, kQueueTimes | kMpiCalls, 0.25};

}  // namespace perfwrap::rules
