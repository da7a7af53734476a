#include "analyzer/waits/bursts.h"

namespace perfwrap::model {
namespace {

using Spans = std::vector<TimeSpan>;

Spans common(const Spans& first, const Spans& second) {
  Spans result;
  for (const TimeSpan& span : first) {
    for (auto other = first_after(second, span.start_ns);
         other != second.end() && other->start_ns < span.end_ns; ++other)
      result.push_back(
          {std::max(span.start_ns, other->start_ns), std::min(span.end_ns, other->end_ns)});
  }
  return result;
}

// An agent misses nothing before its first process or after its last round.
Spans covered_by(const Agent& agent, int64_t wall_ns) {
  Spans spans = agent.bursts;
  if (spans.empty()) return {{0, wall_ns}};
  spans.push_back({std::min<int64_t>(spans.front().start_ns, 0), spans.front().start_ns});
  if (agent.rounds.empty() || agent.rounds.back().time_ns <= spans[spans.size() - 2].end_ns)
    spans.push_back({spans[spans.size() - 2].end_ns, wall_ns});
  return joined(spans);
}

Spans spans_of(const Windows& windows, const std::vector<bool>& is_chosen) {
  Spans spans;
  for (int at = 0; at < windows.count; ++at) {
    if (is_chosen[at]) spans.push_back({windows.start_ns(at), windows.start_ns(at + 1)});
  }
  return joined(spans);
}

bool has_matched_calls(const Measurements& model, int window) {
  double hidden_s = 0;
  double matched_s = 0;
  for (const auto& [process, rank] : model.mpi.ranks) {
    const MpiWindow& own = rank.windows[window];
    // One that mostly sleeps between its polls is known by those sleeps.
    const Slice* slice = model.slice(model.recording.processes[process].threads[0], window);
    if (slice == nullptr || slice->account.in[kAsleep] <= own.hidden_s) hidden_s += own.hidden_s;
    matched_s += own.time.total_s() - own.hidden_s;
  }
  return hidden_s <= std::max(matched_s, kSlightShare * model.ledger.windows.length_s *
                                             count_of(model.mpi.ranks));
}

}  // namespace

std::vector<bool> find_matched_windows(const Measurements& model) {
  std::vector<bool> is_matched(model.ledger.windows.count);
  for (int at = 0; at < count_of(is_matched); ++at) is_matched[at] = has_matched_calls(model, at);
  return is_matched;
}

std::vector<TimeSpan> timed_by(const Agent& agent, int64_t wall_ns) {
  return agent.bursts.empty() ? Spans() : covered_by(agent, wall_ns);
}

bool has_timed_waits(const Measurements& model) {
  double timed_s = 0;
  double all_s = 0;
  for (ThreadId id = 0; id < count_of(model.recording.threads); ++id) {
    const Thread& thread = model.recording.threads[id];
    if (!model.workers.is_active[id] || thread.runtime()) continue;
    all_s += model.ledger.threads[id].alive_s();
    if (thread.waits.is_recorded && !model.recording.agent_of(id).bursts.empty())
      timed_s += model.ledger.threads[id].alive_s();
  }
  return 2 * timed_s > all_s;
}

std::vector<TimeSpan> choose_bursts(const Measurements& model, const MpiEdges& mpi,
                                    const std::vector<bool>& is_matched) {
  const Recording& recording = model.recording;
  // Ranks that neither sleep nor wait outside MPI are known by their calls alone.
  const Account workers = model.workers_account();
  if (!has_timed_waits(model) &&
      (model.mpi.ranks.empty() ||
       workers.in[kOnWorker] + workers.in[kOnLock] > kSlightShare * workers.alive_s()))
    return {};
  Spans spans = common(mpi.bursts(), spans_of(model.ledger.windows, is_matched));
  for (const Agent& agent : recording.agents)
    spans = common(spans, covered_by(agent, recording.wall_ns));
  // A burst is replayed with one mask for each thread.
  for (const Agent& agent : recording.agents) {
    for (const spool::Rebinding& each : agent.rebindings)
      spans = common(spans, {{INT64_MIN, each.time_ns}, {each.time_ns, INT64_MAX}});
  }
  return spans;
}

}  // namespace perfwrap::model
