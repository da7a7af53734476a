// serial-bottleneck: workers wait for one producer or learner.
#include <fmt/core.h>

#include <set>

#include "analyzer/model/words.h"
#include "analyzer/rules/delay_words.h"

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

// Loaders that sleep on a network or a device can outnumber the cores. A balanced pool of slow
// simulators looks the same, so this is a note.
Answer sleeping_stage(const Model& model) {
  const model::Team* team = model.delays.main_team();
  if (team == nullptr || team->members.size() < 2 || team->of_ranks) return Clear{};
  model::Account account;
  model::Weights stacks;
  for (const model::TeamMember& member : team->members) {
    for (const int thread : member.threads) {
      account.add(model.ledger.threads[thread]);
      model.recording.each_sighting(thread, [&](const Round& round, const Sighting& seen) {
        if (seen.state == spool::State::Asleep && seen.stack != kNone)
          stacks[seen.stack] += round.weight_s;
      });
    }
  }
  const auto spot = model::hottest_in_stacks(model, stacks);
  if (!spot || 2 * account.in[model::kAsleep] < account.alive_s()) return Clear{};
  return Found{
      .note = Finding{
          .summary = fmt::format("{} {} of the time, in {}.", team_does(*team, "sleep"),
                                 percent_text(account.in[model::kAsleep], account.alive_s()),
                                 hot_spot_text(*spot)),
          .evidence = {"Whatever takes their results waits for that, while the CPUs are idle."},
          .basis = kUpperBound,
          .fix = {
              "Shorten that wait, or use more workers: sleeping ones need no core of their own."}}};
}

// Workers that prepare input ahead of a busy consumer are meant to have time to spare. They work
// while it does, and it takes their results itself.
bool works_ahead(const Model& model, const model::Team& team, int consumer) {
  constexpr int kLeastRounds = 3;
  const Recording& recording = model.recording;
  if (team.of_ranks || team.of_threads || team.members.size() < 2 || !recording.is_main(consumer))
    return false;
  const auto computes = [&](const Sighting& seen) {
    return seen.state == spool::State::Runnable &&
           (!model.stacks.of(seen).in_plumbing || seen.has(spool::kHoldsGil));
  };
  std::set<const Round*> consuming;
  recording.each_sighting(consumer, [&](const Round& round, const Sighting& seen) {
    if (computes(seen) && !model.stacks.of(seen).in_plumbing) consuming.insert(&round);
  });
  int working = 0;
  int together = 0;
  int64_t results = 0;
  bool loads_for_torch = false;
  for (const model::TeamMember& member : team.members) {
    for (const int thread : member.threads) {
      results += recording.threads[thread].io.value_or(spool::ThreadIo{}).written_bytes;
      recording.each_sighting(thread, [&](const Round& round, const Sighting& seen) {
        const int entry = model.stacks.of(seen).entry;
        loads_for_torch =
            loads_for_torch ||
            (entry != kNone && contains(recording.frames[entry].place.file, "/torch/utils/data/"));
        working += computes(seen) ? 1 : 0;
        together += computes(seen) && consuming.contains(&round) ? 1 : 0;
      });
    }
  }
  int64_t read_by_others = 0;
  for (const int thread : recording.process_of(consumer).threads) {
    if (thread != consumer)
      read_by_others += recording.threads[thread].io.value_or(spool::ThreadIo{}).read_bytes;
  }
  // With pin_memory a helper takes the results, and nothing measured tells which way the work
  // flows.
  return loads_for_torch ||
         (together >= kLeastRounds && 2 * together > working && 2 * read_by_others < results &&
          2 * results > recording.threads[consumer].io.value_or(spool::ThreadIo{}).written_bytes);
}

std::string advice(const Model& model, const model::Team& team, bool named) {
  const std::string what = named ? "that function" : "what it does";
  if (team.members.size() == 1 && uses_library(model, "/torch/utils/data/")) {
    return fmt::format(
        "Give the DataLoader a larger num_workers, make {} faster, or prepare the data once before "
        "training.",
        what);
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

}  // namespace

Answer serial_bottleneck(const Situation& situation) {
  const Model& model = situation.model;
  if (is_negligible(model, kForFeeder) || !leaves_cpus_idle(model)) return sleeping_stage(model);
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
  return Found{.finding = finding, .saving = saving_of(model, kForFeeder, 0.5, 1)};
}

}  // namespace perfwrap::rules
