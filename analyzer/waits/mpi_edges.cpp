#include "analyzer/waits/mpi_edges.h"

#include <cmath>
#include <numbers>

namespace perfwrap::model {
namespace {

// A replay of so many takes some tens of milliseconds.
constexpr double kMostCalls = 50'000;
// More bursts are a fairer sample of a job that has phases, but each should hold many steps.
constexpr double kFewestBursts = 12, kMostBursts = 48;
// For each rank. A burst below the least would miss the step's longest work, and the ledger does
// better.
constexpr double kLeastCallsInBurst = 8, kAmpleCallsInBurst = 256;

}  // namespace

std::vector<TimeSpan> spread_bursts(int64_t wall_ns, int64_t period_ns, double share) {
  const auto burst_ns = static_cast<int64_t>(static_cast<double>(period_ns) * share);
  std::vector<TimeSpan> spans;
  double earliness = 0;
  for (int64_t end_ns = period_ns; burst_ns > 0 && end_ns - period_ns < wall_ns;
       end_ns += period_ns) {
    const int64_t until_ns =
        end_ns - static_cast<int64_t>(earliness * static_cast<double>(period_ns - burst_ns));
    spans.push_back({std::min(until_ns - burst_ns, wall_ns), std::min(until_ns, wall_ns)});
    earliness = std::fmod(earliness + std::numbers::phi, 1.0);
  }
  return spans;
}

MpiEdges::MpiEdges(const Recording& recording, MatchListener* also)
    : also_(also),
      crew_(recording.crew),
      of_process_(recording.processes.size()),
      period_ns_(recording.wall_ns + 1) {
  double calls = 1;
  for (const MpiStream& stream : recording.streams) {
    calls += static_cast<double>(stream.size.events);
    of_stream_.push_back(stream.thread);
    ThreadId& busiest = of_process_[recording.threads[stream.thread].process];
    if (busiest == kNone ||
        recording.threads[stream.thread].mpi_calls > recording.threads[busiest].mpi_calls)
      busiest = stream.thread;
  }
  const auto ranks =
      static_cast<double>(of_process_.size() - std::ranges::count(of_process_, ThreadId()));
  if (calls <= kMostCalls) {
    bursts_ = {{0, recording.wall_ns}};
  } else if (kMostCalls >= kLeastCallsInBurst * kFewestBursts * ranks) {
    const double count =
        std::clamp(kMostCalls / kAmpleCallsInBurst / ranks, kFewestBursts, kMostBursts);
    period_ns_ = recording.wall_ns / static_cast<int64_t>(count) + 1;
    bursts_ = spread_bursts(recording.wall_ns, period_ns_, kMostCalls / calls);
  }
  graph_.threads.resize(recording.threads.size());
}

Graph MpiEdges::take() {
  if (crew_ != nullptr) {
    std::string own = packed(graph_.edges, graph_.meetings, graph_.messages);
    for (ThreadId id = 0; id < count_of(graph_.threads); ++id) {
      const ThreadGraph& thread = graph_.threads[id];
      if (!thread.waits.empty() || !thread.hand_overs.empty())
        put(own, id, thread.waits, thread.hand_overs);
    }
    for (const std::string& helpers : crew_->gather(own)) {
      WireReader in(helpers);
      for (in.read(graph_.edges, graph_.meetings, graph_.messages); in.has_more();) {
        ThreadGraph& thread = graph_.threads[in.take<ThreadId>()];
        in.read(thread.waits, thread.hand_overs);
      }
    }
  }
  // They were heard of in no particular order.
  const auto when = [](const Moment& first, const Moment& second) {
    return std::tuple<int64_t, int, int64_t, int>(first.time_ns, first.thread, second.time_ns,
                                                  second.thread);
  };
  std::ranges::sort(graph_.edges, {}, [&](const Edge& each) { return when(each.to, each.from); });
  std::ranges::sort(graph_.messages, {},
                    [&](const Message& each) { return when(each.received, each.sent); });
  std::ranges::sort(graph_.meetings, {}, [&](const Meeting& each) {
    return when(each.arrivals.back(), each.arrivals[0]);
  });
  return std::move(graph_);
}

bool MpiEdges::keeps(int64_t start_ns, int64_t end_ns) const {
  auto at = static_cast<size_t>(std::max<int64_t>(start_ns, 0) / period_ns_);
  if (at < bursts_.size() && bursts_[at].end_ns < start_ns) ++at;
  return at < bursts_.size() && bursts_[at].start_ns <= end_ns;
}

void MpiEdges::on_call(const MatchedCall& call) {
  if (also_ != nullptr) also_->on_call(call);
  const CallKind kind = call.traits->kind;
  if (!keeps(call.waits_from_ns(), call.end_ns) || kind == CallKind::File ||
      kind == CallKind::Start || kind == CallKind::End)
    return;
  ThreadGraph& thread = graph_.threads[of_stream_[call.stream]];
  if (call.came_ns > call.waits_from_ns()) {
    const ThreadId late = call.late != kNone ? of_process_[call.late] : ThreadId();
    thread.waits.push_back({{call.waits_from_ns(), call.came_ns},
                            late != kNone ? Wait::kWoken : Wait::kOutside,
                            Through::Mpi,
                            {late, call.came_ns}});
  }
  if (!call.unmatched) thread.hand_overs.push_back({call.came_ns, call.end_ns});
}

void MpiEdges::on_fold(int stream, int64_t start_ns, int64_t end_ns, int64_t calls,
                       int64_t inside_ns, bool are_polls) {
  if (also_ != nullptr) also_->on_fold(stream, start_ns, end_ns, calls, inside_ns, are_polls);
  if (!are_polls && keeps(start_ns, end_ns))
    graph_.threads[of_stream_[stream]].hand_overs.push_back(
        {start_ns, std::min(start_ns + inside_ns, end_ns)});
}

void MpiEdges::on_message(const Arrival& send, const Arrival& receive) {
  if (!keeps(receive.start_ns, receive.start_ns)) return;
  graph_.messages.push_back(
      {{of_process_[send.process], send.start_ns}, {of_process_[receive.process], receive.end_ns}});
  if (send.start_ns >= receive.start_ns) return;
  graph_.edges.push_back({{of_process_[send.process], send.start_ns},
                          {of_process_[receive.process], receive.start_ns},
                          kNone,
                          true});
}

void MpiEdges::on_collective(const CallTraits& traits, std::span<const Arrival> arrivals,
                             int root) {
  if (arrivals.size() < 2 || !keeps(arrivals.front().start_ns, arrivals.back().start_ns)) return;
  Meeting meeting;
  for (const Arrival& each : arrivals) {
    if (!traits.from_root || each.process == root)
      meeting.arrivals.push_back({of_process_[each.process], each.start_ns});
  }
  if (meeting.arrivals.empty()) return;
  const int64_t last_ns = meeting.arrivals.back().time_ns;
  for (const Arrival& each : arrivals) {
    // One that left earlier did not need the others.
    if (each.end_ns >= last_ns && (traits.synchronises || traits.from_root || each.process == root))
      meeting.leavers.push_back({of_process_[each.process], std::max(each.start_ns, last_ns)});
  }
  graph_.meetings.push_back(std::move(meeting));
}

}  // namespace perfwrap::model
