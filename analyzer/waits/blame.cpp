#include "analyzer/waits/blame.h"

#include <cmath>
#include <numbers>
#include <numeric>

#include "base/clock.h"

namespace perfwrap::model {
namespace {

// Into so many pieces are all waits together cut, if they are fewer.
constexpr double kPieces = 60'000;
constexpr int kLongestChain = 16;

class Blamer {
 public:
  Blamer(const Measurements& model, const Roles& roles, const Graph& graph)
      : model_(model), roles_(roles), graph_(graph), usual_wakers_(graph.threads.size()) {
    double waited_ns = 0;
    for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
      Weights wakers;
      for (const Wait& wait : graph.threads[thread].waits) {
        if (roles.is_member[thread]) waited_ns += static_cast<double>(wait.length_ns());
        if (wait.kind == Wait::kWoken) wakers[wait.waker.thread] += to_seconds(wait.length_ns());
      }
      if (!wakers.empty()) usual_wakers_[thread] = largest(wakers).first;
    }
    piece_ns_ =
        std::max<int64_t>(std::llround(waited_ns / kPieces), model.recording.wall_ns / 20'000 + 1);
  }

  void add_burst(const Part& part) {
    for (const JobRole& role : roles_.list) {
      for (const ThreadId thread : role.members) {
        const std::vector<Wait>& waits = graph_.threads[thread].waits;
        for (auto wait = first_after(waits, part.start_ns);
             wait != waits.end() && wait->start_ns < part.end_ns; ++wait) {
          if (!wait->is_absence && (wait->is_for_others() || wait->kind == Wait::kOutside))
            add_wait(part, thread, *wait);
        }
      }
    }
  }

  // Without edges, those that wait are taken to wait for the busiest.
  void add_window(const Part& part, int window, double seconds) {
    const double share = seconds / model_.ledger.windows.length_s;
    std::vector<const Slice*> members;
    for (const auto& node : model_.ledger.nodes) {
      for (const Slice& slice : node[window].slices) {
        if (roles_.is_member[slice.thread]) members.push_back(&slice);
      }
    }
    std::ranges::partial_sort(members, members.begin() + std::min(count_of(members), 2),
                              std::greater(), [](const Slice* each) { return busy_s_of(*each); });
    for (const Slice* slice : members) {
      const ThreadId master = roles_.master_of[slice->thread];
      if (part.is_burst && master == kNone) continue;
      const Account& account = slice->account;
      const double waited_s = account.alive_s() - busy_s_of(*slice) - account.in[kOnGil];
      const Slice* busiest = members[members[0] == slice && members.size() > 1 ? 1 : 0];
      const ThreadId root = master != kNone ? master
                            : busiest != slice && 2 * busy_s_of(*busiest) > waited_s
                                ? busiest->thread
                                : ThreadId();
      const Through through = master != kNone    ? Through::Barrier
                              : slice->mpi_s > 0 ? Through::Mpi
                                                 : Through::Unknown;
      if (waited_s > 0)
        blames.push_back(
            {{}, slice->thread, root, root, through, false, true, window, share * waited_s});
    }
  }

  std::vector<Blame> blames;

 private:
  // Who ends a wait that outlasts its burst is not recorded.
  [[nodiscard]] ThreadId waker_of(ThreadId thread, const Wait& wait) const {
    if (!wait.is_for_others()) return kNone;
    return wait.waker.thread != kNone ? wait.waker.thread : usual_wakers_[thread];
  }

  void follow(Blame& blame, const Wait& first, int64_t time_ns) const {
    const Wait* wait = &first;
    ThreadId thread = blame.thread;
    for (int link = 0; link < kLongestChain; ++link) {
      thread = waker_of(thread, *wait);
      if (thread == kNone) return;
      // Each waits for the other while a message is on its way.
      if (thread == blame.thread && blame.direct == kNone) {
        blame.direct = blame.root = waker_of(thread, first);
        return;
      }
      const Wait* next = graph_.threads[thread].wait_at(time_ns);
      const bool is_waiting = next != nullptr && next->is_for_others();
      const bool passes_on =
          is_waiting && (!roles_.is_member[thread] || wait->kind == Wait::kForLock);
      if (blame.direct == kNone && !passes_on) blame.direct = thread;
      if (blame.direct == kNone && wait->kind == Wait::kForLock) blame.through = next->through;
      if (!is_waiting) {
        blame.root = thread;
        return;
      }
      wait = next;
    }
  }

  void add_wait(const Part& part, ThreadId thread, const Wait& wait) {
    const int64_t start_ns = std::max(wait.start_ns, part.start_ns);
    const int64_t length_ns = std::min(wait.end_ns, part.end_ns) - start_ns;
    const int64_t pieces = length_ns / piece_ns_ + 1;
    for (int64_t i = 0; i < pieces; ++i) {
      Blame blame{{start_ns + length_ns / pieces * i,
                   start_ns + (i + 1 < pieces ? length_ns / pieces * (i + 1) : length_ns)},
                  thread};
      blame.through = wait.through;
      blame.for_room = wait.for_room;
      blame.is_inferred = wait.is_inferred;
      blame.window = model_.ledger.windows.at(part.place_of(blame.start_ns));
      blame.seconds = to_seconds(blame.length_ns()) * part.weight;
      // The golden ratio spreads the instants evenly over the pieces.
      phase_ = std::fmod(phase_ + std::numbers::phi, 1.0);
      follow(
          blame, wait,
          blame.start_ns + static_cast<int64_t>(phase_ * static_cast<double>(blame.length_ns())));
      blames.push_back(blame);
    }
  }

  const Measurements& model_;
  const Roles& roles_;
  const Graph& graph_;
  ById<ThreadId, ThreadId> usual_wakers_;
  int64_t piece_ns_ = 1;
  double phase_ = 0;
};

std::vector<RoleEdge> sum_edges(const Roles& roles,
                                const ById<ThreadId, std::vector<Sample>>& samples,
                                const std::vector<Blame>& blames) {
  using Key = std::tuple<int, int, Through, bool, bool>;
  std::map<Key, RoleEdge> edges;
  ById<ThreadId, std::vector<Sample>> waiting(samples.size());
  for (ThreadId thread = 0; thread < count_of(samples); ++thread) {
    if (roles.is_member[thread])
      std::ranges::copy_if(samples[thread], std::back_inserter(waiting[thread]),
                           [](const Sample& each) { return each.kind != Sample::kOnCpu; });
  }
  for (const Blame& blame : blames) {
    const RoleId role = roles.of[blame.thread];
    const RoleId other = blame.direct != kNone ? roles.of[blame.direct] : RoleId();
    RoleEdge& edge =
        edges
            .try_emplace({role, other, blame.through, blame.for_room, blame.is_inferred},
                         RoleEdge{role, other, blame.through, blame.for_room, blame.is_inferred})
            .first->second;
    edge.seconds += blame.seconds;
    const std::vector<Sample>& seen = waiting[blame.thread];
    for (auto at = std::ranges::lower_bound(seen, blame.start_ns, {}, &Sample::time_ns);
         at != seen.end() && at->time_ns < blame.end_ns; ++at)
      edge.stacks[at->stack] += at->seconds;
  }
  std::vector<RoleEdge> list;
  list.reserve(edges.size());
  Weights waited_s;  // by role
  for (const auto& [key, edge] : edges) waited_s[edge.role] += edge.seconds;
  for (auto& [key, edge] : edges) {
    // Short bursts may hold no sample. Those of the whole run show where most of the waiting is.
    if (edge.stacks.empty() && !roles.list[edge.role].is_team &&
        edge.seconds > (1 - kSlightShare) * waited_s[edge.role]) {
      for (const ThreadId thread : roles.list[edge.role].members) {
        for (const Sample& sample : waiting[thread]) {
          if (sample.kind == Sample::kWaiting) edge.stacks[sample.stack] += sample.seconds;
        }
      }
    }
    list.push_back(std::move(edge));
  }
  std::ranges::stable_sort(list, std::greater(), &RoleEdge::seconds);
  return list;
}

// A role comes after all that reach it and that it does not reach. Those in a loop go by age.
std::vector<int> order_by_flow(const Roles& roles, const Graph& graph,
                               const std::vector<RoleEdge>& edges) {
  const int count = count_of(roles.list);
  std::vector<std::set<int>> sources(count);
  for (const RoleEdge& edge : edges) {
    if (edge.waits_for == kNone || edge.through == Through::Join || edge.through == Through::Lock ||
        edge.seconds < kSlightShare * roles.list[edge.role].alive_s)
      continue;
    edge.for_room ? sources[edge.waits_for].insert(edge.role)
                  : sources[edge.role].insert(edge.waits_for);
  }
  for (const Edge& edge : graph.edges) {
    const RoleId from = roles.of[edge.from.thread];
    const RoleId to = roles.of[edge.to.thread];
    if (edge.carries_data && from != kNone && to != kNone) sources[to].insert(from);
  }
  std::vector<int> ancestors;
  for (int role = 0; role < count; ++role) {
    std::set<int> seen{role};
    for (std::vector<int> open{role}; !open.empty();) {
      const int next = open.back();
      open.pop_back();
      for (const int source : sources[next]) {
        if (seen.insert(source).second) open.push_back(source);
      }
    }
    ancestors.push_back(count_of(seen));
  }
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, {}, [&](int role) { return std::pair(ancestors[role], roles.list[role].members[0]); });
  return order;
}

}  // namespace

double Waiting::caused_s(const Roles& roles, RoleId role, RoleId by) const {
  double total_s = 0;
  for (const Blame& blame : blames) {
    if (roles.of[blame.thread] == role && blame.root != kNone && roles.of[blame.root] == by)
      total_s += blame.seconds;
  }
  return total_s;
}

Waiting find_waiting(const Measurements& model, const Roles& roles,
                     const ById<ThreadId, std::vector<Sample>>& samples, const Graph& graph,
                     const std::vector<Part>& parts) {
  Blamer blamer(model, roles, graph);
  const bool has_teams = std::ranges::any_of(roles.list, &JobRole::is_team);
  for (const Part& part : parts) {
    if (part.is_burst) blamer.add_burst(part);
    if (part.is_burst && !has_teams) continue;
    const TimeSpan& span = part.stands_for;
    model.ledger.windows.spread(span.start_ns, span.end_ns - 1, [&](int window, double share) {
      blamer.add_window(part, window, share * to_seconds(span.length_ns()));
    });
  }
  Waiting waiting{std::move(blamer.blames)};
  waiting.edges = sum_edges(roles, samples, waiting.blames);
  waiting.flow = order_by_flow(roles, graph, waiting.edges);
  return waiting;
}

Moment member_behind(const Roles& roles, const Graph& graph, const Wait& wait) {
  Moment waker = wait.waker;
  for (int link = 0;
       link < kLongestChain && waker.thread != kNone && !roles.is_member[waker.thread]; ++link) {
    const std::vector<Wait>& waits = graph.threads[waker.thread].waits;
    const auto next = first_after(waits, waker.time_ns);
    if (next == waits.begin() || next[-1].kind != Wait::kWoken || next[-1].end_ns < wait.start_ns)
      break;
    waker = next[-1].waker;
  }
  return waker;
}

}  // namespace perfwrap::model
