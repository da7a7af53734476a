#include "analyzer/rules/loaders.h"

#include <fmt/core.h>

#include <set>

#include "analyzer/model/words.h"
#include "analyzer/rules/delay_words.h"

namespace perfwrap::rules {
namespace {

constexpr int kLeastRounds = 3;

bool is_at_work(const Model& model, const Sighting& seen) {
  const bool in_plumbing = model.stacks.of(seen).in_plumbing;
  if (seen.state == spool::State::Runnable) return !in_plumbing || seen.has(spool::kHoldsGil);
  return !in_plumbing &&
         (seen.state == spool::State::Asleep || seen.state == spool::State::OnStorage);
}

// The rounds in which both sides were at work, and each.
struct Overlap {
  int both = 0, team = 0, consumer = 0;
};

Overlap overlap_of(const Model& model, const model::Team& team, int consumer) {
  std::set<const Round*> loading;
  for (const model::TeamMember& member : team.members) {
    for (const int thread : member.threads) {
      model.recording.each_sighting(thread, [&](const Round& round, const Sighting& seen) {
        if (is_at_work(model, seen)) loading.insert(&round);
      });
    }
  }
  Overlap overlap{.team = count_of(loading)};
  model.recording.each_sighting(consumer, [&](const Round& round, const Sighting& seen) {
    if (seen.state != spool::State::Runnable || model.stacks.of(seen).in_plumbing ||
        round.time_ns < team.start_ns || round.time_ns > team.end_ns)
      return;
    ++overlap.consumer;
    overlap.both += loading.contains(&round) ? 1 : 0;
  });
  return overlap;
}

spool::ThreadIo io_of(const Model& model, int thread) {
  return model.recording.threads[thread].io.value_or(spool::ThreadIo{});
}

// The thread reads the team's results itself, and sends it little in return.
bool takes_results(const Model& model, const model::Team& team, int consumer) {
  int64_t results = 0;
  for (const model::TeamMember& member : team.members) {
    for (const int thread : model.recording.processes[member.process].threads)
      results += io_of(model, thread).written_bytes;
  }
  int64_t read_by_others = 0;
  for (const int thread : model.recording.process_of(consumer).threads)
    read_by_others += thread != consumer ? io_of(model, thread).read_bytes : 0;
  return 2 * read_by_others < results && 2 * results > io_of(model, consumer).written_bytes;
}

// With pin_memory a helper takes the results, and nothing measured tells which way the work flows.
bool loads_for_torch(const Model& model, const model::Team& team) {
  for (const int thread : team.members[0].threads) {
    for (const Sighting& seen : model.recording.threads[thread].sightings) {
      const int entry = model.stacks.of(seen).entry;
      if (entry != kNone &&
          contains(model.recording.frames[entry].place.file, "/torch/utils/data/"))
        return true;
    }
  }
  return false;
}

bool is_process_pool(const model::Team& team) {
  return !team.of_ranks && !team.of_threads && team.members.size() > 1;
}

}  // namespace

bool works_ahead(const Model& model, const model::Team& team, int consumer) {
  if (!is_process_pool(team) || !model.recording.is_main(consumer)) return false;
  const Overlap overlap = overlap_of(model, team, consumer);
  return loads_for_torch(model, team) ||
         (overlap.both >= kLeastRounds && 2 * overlap.both > overlap.team &&
          takes_results(model, team, consumer));
}

Answer judge_loaders(const Model& model) {
  const Recording& recording = model.recording;
  const model::Team* team = model.delays.main_team();
  const int parent = team != nullptr && is_process_pool(*team)
                         ? recording.processes[team->members[0].process].parent
                         : kNone;
  if (parent == kNone || recording.processes[parent].threads.empty()) return Clear{};
  const int consumer = recording.processes[parent].threads[0];
  const Overlap overlap = overlap_of(model, *team, consumer);
  const bool consumes = overlap.both >= kLeastRounds && 3 * overlap.both > 2 * overlap.consumer &&
                        takes_results(model, *team, consumer);
  if (!consumes && !loads_for_torch(model, *team)) return Clear{};

  model::Weights threads;
  model::Weights stacks;
  double asleep_s = 0;
  double working_s = 0;
  for (const model::TeamMember& member : team->members) {
    for (const int thread : member.threads) {
      threads[thread] = model.ledger.threads[thread].cpu_s();
      asleep_s += model.ledger.threads[thread].in[model::kAsleep];
      working_s += model.ledger.threads[thread].runnable_s();
      recording.each_sighting(thread, [&](const Round& round, const Sighting& seen) {
        if (seen.stack != kNone && is_at_work(model, seen)) stacks[seen.stack] += round.weight_s;
      });
    }
  }
  const model::Windows& windows = model.ledger.windows;
  model::Saving saving{std::vector<model::Cost>(windows.count), 0.5, 1};
  double waiting_s = 0;
  for (int at = 0; at < windows.count; ++at) {
    const model::Slice* slice = model.slice(consumer, at);
    double others_s = 0;  // that have their own rules
    for (const model::Cost& cost : model.delays.windows[at]) others_s += cost.wall_s;
    if (slice == nullptr) continue;
    saving.windows[at].wall_s =
        std::clamp(windows.overlap_s(at, team->start_ns, team->end_ns) - others_s, 0.0,
                   slice->account.blocked_s());
    waiting_s += saving.windows[at].wall_s;
  }
  if (3 * waiting_s < model.wall_s()) return Clear{};
  const auto spot = model::hottest_of(model, threads, stacks);
  const bool sleeps = asleep_s > working_s;
  const std::string more = uses_library(model, "/torch/utils/data/")
                               ? "raise the DataLoader's num_workers"
                               : "use more workers";
  Finding finding{
      .summary = fmt::format("The main thread waits {} of the time for {}{}.",
                             percent_text(waiting_s, model.wall_s()), team_text(*team),
                             spot ? ", which spend their time in " + hot_spot_text(*spot) : ""),
      .evidence = {sleeps ? "They prepare its input, and mostly sleep while the CPUs are idle."
                          : "They prepare its input, and compute all the time."},
      .basis = kUpperBound,
      .fix = {sleeps
                  ? fmt::format(
                        "Shorten that wait, or {}: sleeping ones need no core of their own.", more)
                  : fmt::format("Make their work faster, or do it once and keep the result. If "
                                "there are cores to spare, {}.",
                                more)}};
  // Workers that compute all the time are what any healthy pool has.
  return sleeps ? Found{.finding = finding, .saving = saving} : Found{.note = finding};
}

}  // namespace perfwrap::rules
