#include "analyzer/mpi/open_calls.h"

#include <algorithm>

namespace perfwrap::model {
namespace {

// The shim folds no longer call, and no network is slower than a byte in 10 ns.
constexpr int64_t kLongestFoldedNs = 20'000, kSlowestByteNs = 10;

}  // namespace

SharedCall::SharedCall(Replay& replay, ProcessId process, const MatchedCall& call) {
  if (replay.spare_calls.empty()) replay.spare_calls.push_back(&replay.calls.emplace_back());
  call_ = replay.spare_calls.back();
  replay.spare_calls.pop_back();
  call_->replay_ = &replay;
  call_->process_ = process;
  call_->call_ = call;
  call_->holders_ = 1;
  call_->expected_ = 0;
  call_->last_ = call_->last_sender_ = {INT64_MIN, kNone};
}

std::optional<int64_t> OpenCall::clock_error_ns(int peer) const {
  return model::clock_error_ns(replay_->recording, process_, peer);
}

void OpenCall::settle() {
  call_.unmatched = call_.unmatched || expected_ > 0;
  if (last_.first != INT64_MIN) {
    call_.came_ns = std::min(last_.first, call_.end_ns);
    call_.late = last_.second;
  }
  // In an exchange the same peer is late for both messages.
  if (last_sender_.second != kNone && last_sender_.second == call_.late)
    call_.pattern = WaitPattern::LateSender;
  replay_->listener.on_call(call_);
  replay_->spare_calls.push_back(this);
}

void OpenCall::hear(const PeerNews& news) {
  const bool came = news.kind == PeerNews::kCame;
  const auto error_ns = came ? clock_error_ns(news.process) : 0;
  if (news.kind == PeerNews::kNothing || !error_ns) return;
  --expected_;
  const Peer peer(
      came ? news.time_ns : call_.end_ns - kLongestFoldedNs - news.bytes * kSlowestByteNs,
      news.process);
  if (peer.first <= call_.waits_from_ns() + *error_ns || peer.first > call_.end_ns + *error_ns)
    return;
  if (news.pattern == WaitPattern::LateSender) last_sender_ = std::max(last_sender_, peer);
  if (peer <= last_) return;
  last_ = peer;
  call_.pattern = news.pattern;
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
  if (!is_unclear) sender->hear({PeerNews::kCame, WaitPattern::LateReceiver, receiver, came_ns});
}

}  // namespace perfwrap::model
