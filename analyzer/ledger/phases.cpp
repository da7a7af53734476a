#include "analyzer/ledger/phases.h"

#include <set>

#include "analyzer/ledger/thread_time.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

constexpr int64_t kLeastRounds = 5;
// Each takes a pass over all the samples.
constexpr size_t kMostLedgers = 32;

using Spans = std::vector<const PhaseSpan*>;  // by start, and apart

// A thread follows its own marks, else those of its process, of the nearest ancestor, or of anyone.
const Spans& spans_for(const Recording& recording, const std::map<Marker, Spans>& by_marker,
                       ThreadId thread) {
  ProcessId process = recording.threads[thread].process;
  const NodeId node = recording.processes[process].node;
  if (const auto own = by_marker.find({node, process, thread}); own != by_marker.end())
    return own->second;
  for (; process != kNone; process = recording.processes[process].parent) {
    const auto found = by_marker.lower_bound({node, process, kNone});
    if (found != by_marker.end() && found->first.process == process) return found->second;
  }
  const auto on_node = by_marker.lower_bound({node, kNone, kNone});
  return (on_node != by_marker.end() && on_node->first.node == node ? on_node : by_marker.begin())
      ->second;
}

// Shares of one second. A round shows that a thread wanted a CPU, and its slice how that went.
Account shares_of(const StateSample& seen, const Slice* slice) {
  Account shares;
  if (seen.state != spool::State::Runnable) {
    shares.in[blocked_state(seen.state, seen.flags)] = 1;
    return shares;
  }
  const Account usual = slice != nullptr ? slice->account : Account{};
  for (size_t state = 0; state < kStateCount; ++state) {
    if (is_queued(state) && usual.runnable_s() > 0)
      shares.in[state] = usual.in[state] / usual.runnable_s();
  }
  const double on_cpu = 1 - shares.queue_s();
  const double outside_s = usual.cpu_s() - usual.in[kInMpi];
  if (seen.has(spool::kInMpiCall) || outside_s <= 0) {
    shares.in[seen.has(spool::kInMpiCall) ? kInMpi : kWorking] = on_cpu;
    return shares;
  }
  for (const State state : {kWorking, kSpinning, kInKernel})
    shares.in[state] = on_cpu * usual.in[state] / outside_s;
  return shares;
}

void measure(const Measurements& model, const std::map<Marker, Spans>& by_marker, Phase& phase) {
  const Recording& recording = model.recording;
  Account seen;
  double workers_s = 0;
  double cpu_s = 0;
  std::set<const Round*> rounds;
  for (int index = 0; index < count_of(recording.threads); ++index) {
    const Spans& spans = spans_for(recording, by_marker, index);
    const Thread& thread = recording.threads[index];
    const auto first_ending_after = [&](int64_t time_ns) {
      return std::ranges::upper_bound(spans, time_ns, {}, &PhaseSpan::end_ns);
    };
    Account own;
    recording.each_state_sample(index, [&](const Round& round, const StateSample& sample) {
      const auto span = first_ending_after(round.time_ns);
      if (span == spans.end() || (*span)->start_ns > round.time_ns) return;
      own.add(shares_of(sample, model.slice(index, model.ledger.windows.at(round.time_ns))),
              round.weight_s);
      rounds.insert(&round);
    });
    if (!model.workers.is_active[index] && own.cpu_s() <= 0) continue;
    double inside_s = 0;
    for (auto span = first_ending_after(thread.start_ns());
         span != spans.end() && (*span)->start_ns < thread.end_ns(); ++span) {
      const int64_t length_ns = (*span)->end_ns - (*span)->start_ns;
      const int64_t overlap_ns = std::min((*span)->end_ns, thread.end_ns()) -
                                 std::max((*span)->start_ns, thread.start_ns());
      if (length_ns > 0)
        inside_s += to_seconds((*span)->total_ns) * to_seconds(overlap_ns) / to_seconds(length_ns);
    }
    // Folded threads that follow another's marks were not there for all of that time.
    if (thread.lives > 1 && !spans.empty() && spans[0]->marker.thread != index &&
        thread.end_ns() > thread.start_ns()) {
      inside_s *= 1 - to_seconds(thread.absent_until(thread.samples.size() - 1)) /
                          to_seconds(thread.end_ns() - thread.start_ns());
    }
    if (own.alive_s() > 0) cpu_s += inside_s * own.cpu_s() / own.alive_s();
    if (!model.workers.is_active[index]) continue;
    seen.add(own);
    workers_s += inside_s;
  }
  phase.rounds = count_of(rounds);
  if (phase.rounds < kLeastRounds || phase.time_s <= 0) return;
  phase.busy_cpus = cpu_s / phase.time_s;
  if (seen.alive_s() > 0) phase.ledger.emplace().add(seen, workers_s / seen.alive_s());
}

}  // namespace

std::vector<Phase> measure_phases(const Measurements& model) {
  std::map<int, std::map<Marker, Spans>> by_name;
  for (const PhaseSpan& span : model.recording.marks.spans)
    by_name[span.name][span.marker].push_back(&span);
  std::vector<Phase> phases;
  for (const auto& [name, by_marker] : by_name) {
    Phase& phase = phases.emplace_back(Phase{name});
    // Markers that replaced each other count as one.
    std::vector<std::pair<int64_t, int>> edges;
    for (const auto& [marker, spans] : by_marker) {
      for (const PhaseSpan* span : spans) {
        phase.count += span->count;
        phase.time_s += to_seconds(span->total_ns);
      }
      edges.insert(edges.end(), {{spans.front()->start_ns, 1}, {spans.back()->end_ns, -1}});
    }
    std::ranges::sort(edges);
    int most = 1;
    for (int present = 0; const auto& [time_ns, change] : edges)
      most = std::max(most, present += change);
    phase.time_s /= most;
  }
  std::ranges::stable_sort(phases, std::greater(), &Phase::time_s);
  for (size_t i = 0; i < std::min(phases.size(), kMostLedgers); ++i)
    measure(model, by_name[phases[i].name], phases[i]);
  return phases;
}

}  // namespace perfwrap::model
