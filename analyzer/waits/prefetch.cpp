#include "analyzer/waits/prefetch.h"

#include <set>

#include "catalog/software.h"

namespace perfwrap::model {
namespace {

constexpr int kLeastRounds = 3;

bool is_at_work(const Model& model, const StateSample& seen) {
  const bool in_plumbing = model.stacks.of(seen).in_plumbing;
  if (seen.state == spool::State::Runnable) return !in_plumbing || seen.has(spool::kHoldsGil);
  return !in_plumbing &&
         (seen.state == spool::State::Asleep || seen.state == spool::State::OnStorage);
}

// The rounds in which both sides were at work, and each.
struct Overlap {
  int both = 0, team = 0, consumer = 0;
};

Overlap overlap_of(const Model& model, const Team& team, int consumer) {
  std::set<const Round*> loading;
  for (const TeamMember& member : team.members) {
    for (const ThreadId thread : member.threads) {
      model.recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
        if (is_at_work(model, seen)) loading.insert(&round);
      });
    }
  }
  Overlap overlap{.team = count_of(loading)};
  model.recording.each_state_sample(consumer, [&](const Round& round, const StateSample& seen) {
    if (seen.state != spool::State::Runnable || model.stacks.of(seen).in_plumbing ||
        round.time_ns < team.start_ns || round.time_ns > team.end_ns)
      return;
    ++overlap.consumer;
    overlap.both += loading.contains(&round) ? 1 : 0;
  });
  return overlap;
}

spool::ThreadIo io_of(const Model& model, ThreadId thread) {
  return model.recording.threads[thread].io.value_or(spool::ThreadIo{});
}

// The thread reads the team's results itself, and sends it little in return.
bool takes_results(const Model& model, const Team& team, int consumer) {
  int64_t results = 0;
  for (const TeamMember& member : team.members) {
    for (const ThreadId thread : model.recording.processes[member.process].threads)
      results += io_of(model, thread).written_bytes;
  }
  int64_t read_by_others = 0;
  for (const ThreadId thread : model.recording.process_of(consumer).threads)
    read_by_others += thread != consumer ? io_of(model, thread).read_bytes : 0;
  return 2 * read_by_others < results && 2 * results > io_of(model, consumer).written_bytes;
}

// With pin_memory a helper takes the results, and nothing measured tells which way the work flows.
bool is_known_loader(const Model& model, const Team& team) {
  for (const ThreadId thread : team.members[0].threads) {
    for (const StateSample& seen : model.recording.threads[thread].state_samples) {
      const int entry = model.stacks.of(seen).entry;
      if (entry != kNone && catalog::is_file_of(catalog::Software::DataLoader,
                                                model.recording.frames[entry].place.file))
        return true;
    }
  }
  return false;
}

bool is_process_pool(const Team& team) {
  return !team.of_ranks && !team.of_threads && team.members.size() > 1;
}

}  // namespace

bool works_ahead(const Model& model, const Team& team, int consumer) {
  if (!is_process_pool(team) || !model.recording.is_main(consumer)) return false;
  const Overlap overlap = overlap_of(model, team, consumer);
  return is_known_loader(model, team) ||
         (overlap.both >= kLeastRounds && 2 * overlap.both > overlap.team &&
          takes_results(model, team, consumer));
}

std::optional<Prefetch> find_prefetch(const Model& model) {
  const Recording& recording = model.recording;
  const Team* team = model.delays.main_team();
  const int parent = team != nullptr && is_process_pool(*team)
                         ? recording.processes[team->members[0].process].parent
                         : kNone;
  if (parent == kNone || recording.processes[parent].threads.empty()) return std::nullopt;
  const int consumer = recording.processes[parent].threads[0];
  const Overlap overlap = overlap_of(model, *team, consumer);
  const bool consumes = overlap.both >= kLeastRounds && 3 * overlap.both > 2 * overlap.consumer &&
                        takes_results(model, *team, consumer);
  if (!consumes && !is_known_loader(model, *team)) return std::nullopt;

  Prefetch found{team};
  double asleep_s = 0;
  double working_s = 0;
  for (const TeamMember& member : team->members) {
    for (const ThreadId thread : member.threads) {
      found.threads[thread] = model.ledger.threads[thread].cpu_s();
      asleep_s += model.ledger.threads[thread].in[kAsleep];
      working_s += model.ledger.threads[thread].runnable_s();
      recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
        if (seen.stack != kNone && is_at_work(model, seen))
          found.stacks[seen.stack] += round.weight_s;
      });
    }
  }
  const Windows& windows = model.ledger.windows;
  found.mostly_sleeps = asleep_s > working_s;
  found.waits.resize(windows.count);
  for (int at = 0; at < windows.count; ++at) {
    const Slice* slice = model.slice(consumer, at);
    double others_s = 0;  // that have their own rules
    for (const Cost& cost : model.delays.windows[at]) others_s += cost.wall_s;
    if (slice == nullptr) continue;
    found.waits[at].wall_s =
        std::clamp(windows.overlap_s(at, team->start_ns, team->end_ns) - others_s, 0.0,
                   slice->account.blocked_s());
    found.waited_s += found.waits[at].wall_s;
  }
  return found;
}

}  // namespace perfwrap::model
