#include "analyzer/mpi/open_calls.h"

#include <algorithm>

namespace perfwrap::model {
namespace {

// The shim folds no longer call, and no network is slower than a byte in 10 ns.
constexpr int64_t kLongestFoldedNs = 20'000, kSlowestByteNs = 10;

// The one member that did not come, or kNone if there are more. Nothing if a fold cannot explain
// it.
std::optional<int> folded_member(const OpenCollective& collective) {
  std::vector<int> came;
  came.reserve(collective.arrivals.size());
  for (const Arrival& arrival : collective.arrivals) came.push_back(arrival.process);
  std::ranges::sort(came);
  int missing = kNone;
  for (const int member : collective.members) {
    if (std::ranges::binary_search(came, member)) continue;
    if (member == kNone || !collective.replay.has_folds[member]) return std::nullopt;
    missing = member;
  }
  return came.size() + 1 == collective.members.size() ? missing : kNone;
}

// One that only gives data may wait as a send does.
WaitPattern pattern_of(const OpenCollective& collective, int waiter) {
  const WaitPattern usual = collective.traits.pattern;
  const bool only_gives = usual == WaitPattern::LateBroadcast
                              ? waiter == collective.root
                              : usual == WaitPattern::EarlyReduce && waiter != collective.root;
  return only_gives ? WaitPattern::LateReceiver : usual;
}

}  // namespace

OpenCall::~OpenCall() {
  call_.unmatched = call_.unmatched || expected_ > 0;
  // In an exchange the same peer is late for both messages.
  if (late_sender_ != kNone && late_sender_ == call_.late) call_.pattern = WaitPattern::LateSender;
  replay_.listener.on_call(call_);
}

void OpenCall::peer_came(ProcessId process, int64_t time_ns, WaitPattern pattern) {
  const auto error_ns = clock_error_ns(process);
  if (!error_ns) return;
  --expected_;
  if (time_ns <= call_.waits_from_ns() + *error_ns || time_ns > call_.end_ns + *error_ns) return;
  if (pattern == WaitPattern::LateSender && (time_ns > call_.came_ns || process == call_.late))
    late_sender_ = process;
  if (time_ns <= call_.came_ns) return;
  call_.came_ns = std::min(time_ns, call_.end_ns);
  call_.late = process;
  call_.pattern = pattern;
}

void OpenCall::peer_was_folded(ProcessId process, int64_t bytes, WaitPattern pattern) {
  --expected_;
  const int64_t time_ns = call_.end_ns - kLongestFoldedNs - bytes * kSlowestByteNs;
  if (time_ns <= call_.came_ns) return;
  call_.came_ns = time_ns;
  call_.late = process;
  call_.pattern = pattern;
}

// Most libraries move a large message only while its receiver is inside MPI.
Rendezvous::~Rendezvous() {
  if (!sender || receiver == kNone) return;
  const MatchedCall& call = sender->call();
  const int64_t end_ns = call.end_ns + sender->clock_error_ns(receiver).value_or(0);
  int64_t came_ns = INT64_MIN;
  for (const int64_t entry_ns : entries)
    came_ns = entry_ns <= end_ns ? std::max(came_ns, entry_ns) : came_ns;
  // A long send that ended before its receive was posted may have waited for any other call.
  const bool is_unclear = entries[0] > end_ns && came_ns <= call.waits_from_ns() &&
                          call.end_ns - call.start_ns > kLongestFoldedNs + bytes * kSlowestByteNs;
  if (!is_unclear) sender->peer_came(receiver, came_ns, WaitPattern::LateReceiver);
}

OpenCollective::~OpenCollective() {
  if (!agrees) return;
  std::ranges::sort(arrivals, {}, &Arrival::start_ns);
  if (arrivals.size() != members.size()) {
    const auto missing = folded_member(*this);
    for (const SharedCall& waiter : waiters) {
      if (missing) waiter->peer_was_folded(*missing, 0, pattern_of(*this, waiter->process()));
    }
    return;
  }
  replay.listener.on_collective(traits, arrivals, root);
  for (const SharedCall& waiter : waiters) {
    // The last to come before it left. Nobody leaves one that synchronises any earlier, whatever
    // the clocks say.
    auto last = arrivals.end() - 1;
    if (!traits.synchronises) {
      const int64_t end_ns =
          waiter->call().end_ns + waiter->clock_error_ns(last->process).value_or(0);
      last = std::ranges::upper_bound(arrivals.begin() + 1, arrivals.end(), end_ns, {},
                                      &Arrival::start_ns) -
             1;
    }
    waiter->peer_came(last->process, std::min(last->start_ns, waiter->call().end_ns),
                      pattern_of(*this, waiter->process()));
  }
}

}  // namespace perfwrap::model
