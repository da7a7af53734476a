#include "analyzer/mpi/collectives.h"

#include <algorithm>

namespace perfwrap::model {

struct Collectives::Open {
  Open(const Collectives& among, const Joining& first)
      : all(among),
        members(*among.communicators_[first.comm].members),
        traits(among.traits_[static_cast<size_t>(first.function)]),
        root(first.root) {}
  Open(const Open&) = delete;
  Open& operator=(const Open&) = delete;

  ~Open() {
    const bool is_whole = agrees && arrivals.size() == members.size();
    if (is_whole) {
      std::ranges::sort(arrivals, [](const Arrival& a, const Arrival& b) {
        return a.start_ns != b.start_ns ? a.start_ns < b.start_ns : a.process < b.process;
      });
      all.replay_.listener.on_collective(traits, arrivals, root);
    }
    const auto missing = agrees && !is_whole && !waiters.empty() ? folded_member() : std::nullopt;
    for (const Waiter& waiter : waiters) {
      all.tell_(waiter, is_whole  ? last_for(waiter)
                        : missing ? PeerNews{PeerNews::kFolded, pattern_of(waiter), *missing}
                                  : PeerNews{});
    }
  }

  // The last to come before it left. Nobody leaves one that synchronises any earlier, whatever the
  // clocks say.
  [[nodiscard]] PeerNews last_for(const Waiter& waiter) const {
    auto last = arrivals.end() - 1;
    if (!traits.synchronises) {
      const int64_t end_ns =
          waiter.end_ns +
          clock_error_ns(all.replay_.recording, waiter.process, last->process).value_or(0);
      last = std::ranges::upper_bound(arrivals.begin() + 1, arrivals.end(), end_ns, {},
                                      &Arrival::start_ns) -
             1;
    }
    return {PeerNews::kCame, pattern_of(waiter), last->process,
            std::min(last->start_ns, waiter.end_ns)};
  }

  // The one that did not come, or kNone if there are more. Nothing if a fold cannot explain it.
  [[nodiscard]] std::optional<int> folded_member() const {
    std::vector<int> came;
    came.reserve(arrivals.size());
    for (const Arrival& arrival : arrivals) came.push_back(arrival.process);
    std::ranges::sort(came);
    int missing = kNone;
    for (const int member : members) {
      if (std::ranges::binary_search(came, member)) continue;
      if (member == kNone || !all.replay_.has_folds[member]) return std::nullopt;
      missing = member;
    }
    return came.size() + 1 == members.size() ? missing : kNone;
  }

  // One that only gives data may wait as a send does.
  [[nodiscard]] WaitPattern pattern_of(const Waiter& waiter) const {
    const bool only_gives =
        traits.pattern == WaitPattern::LateBroadcast
            ? waiter.process == root
            : traits.pattern == WaitPattern::EarlyReduce && waiter.process != root;
    return only_gives ? WaitPattern::LateReceiver : traits.pattern;
  }

  const Collectives& all;
  const std::vector<int>& members;
  const CallTraits& traits;
  int root;
  bool agrees = true;  // all called the same function
  std::vector<Arrival> arrivals;
  std::vector<Waiter> waiters;
};

Collectives::Collectives(const Replay& replay, const Communicators& communicators, Tell tell)
    : replay_(replay), tell_(std::move(tell)), traits_(mpi::kFunctionCount) {
  for (const std::vector<int>* members : communicators.members())
    communicators_.push_back({members, {}});
}

void Collectives::join(const Joining& joining, std::optional<Waiter> waiter) {
  constexpr size_t kMostOpen = 1 << 14, kMostReserved = 64;
  const auto function = static_cast<size_t>(joining.function);
  CallTraits& traits = traits_[function];
  if (traits.function == nullptr) traits = traits_of(mpi::kFunctions[function].name);
  auto& open = communicators_[joining.comm].open;
  std::shared_ptr<Open>& slot = open[joining.sequence];
  if (!slot) {
    slot = std::make_shared<Open>(*this, joining);
    slot->arrivals.reserve(std::min(slot->members.size(), kMostReserved));
    if (waiter) slot->waiters.reserve(slot->arrivals.capacity());
  }
  Open& collective = *slot;
  collective.agrees = collective.agrees && &collective.traits == &traits;
  collective.root = std::max(collective.root, joining.root);
  collective.arrivals.push_back(joining.arrival);
  if (waiter) collective.waiters.push_back(std::move(*waiter));
  if (traits.kind == CallKind::StartCollective)
    unfinished_[{joining.stream, joining.comm, joining.sequence}] = slot;
  // All have come to this one, so nobody will come to those before it.
  if (collective.arrivals.size() >= collective.members.size())
    open.erase(open.begin(), open.upper_bound(joining.sequence));
  if (open.size() > kMostOpen) open.erase(open.begin());
}

void Collectives::finish(const Joining& joining, std::optional<Waiter> waiter) {
  const auto found = unfinished_.extract({joining.stream, joining.comm, joining.sequence});
  if (found && waiter) found.mapped()->waiters.push_back(std::move(*waiter));
}

void Collectives::give_up() {
  unfinished_.clear();
  communicators_.clear();
}

}  // namespace perfwrap::model
