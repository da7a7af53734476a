#include "report/write/call_chunks.h"

#include <bit>

#include "report/timeline/packing.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::db {
namespace {

// The viewer reads a whole chunk to show one call, and one row for each to add up a range.
constexpr size_t kMostCallsInChunk = 1024, kLeastCallsInChunk = 32;
// In the open chunks of all streams together.
constexpr size_t kMostWaitingCalls = 1 << 20;
constexpr size_t kCallsInBatch = 1 << 15;
// The cycle counter is converted block by block, so one instant can have two times this far apart.
constexpr int64_t kSameInstantNs = 2000;

}  // namespace

CallChunkWriter::CallChunkWriter(CallRows& rows, const Recording& recording, const Detail& detail)
    : rows_(rows),
      orders_(recording.crew != nullptr ? packed(detail) : ""),
      streams_(recording.streams.size()),
      calls_in_chunk_(
          std::clamp(std::bit_floor(kMostWaitingCalls / std::max<size_t>(streams_.size(), 1)),
                     kLeastCallsInChunk, kMostCallsInChunk)) {
  for (size_t at = 0; at < streams_.size(); ++at)
    streams_[at].bursts = detail.bursts_of(recording.streams[at].thread);
}

void CallChunkWriter::on_call(const model::MatchedCall& call) {
  hear({.start_ns = call.start_ns,
        .end_ns = call.end_ns,
        .waited_ns = call.waited_until_ns() - call.start_ns,
        .bytes = call.bytes,
        .stream = call.stream,
        .site = static_cast<int>(call.site),
        .late = call.late,
        .peer = call.peer,
        .unsplit = call.unmatched});
}

void CallChunkWriter::on_fold(int stream, int64_t start_ns, int64_t end_ns, int64_t calls,
                              int64_t inside_ns, bool /*are_polls*/) {
  hear({.start_ns = start_ns,
        .end_ns = end_ns,
        .folded_calls = calls,
        .folded_ns = inside_ns,
        .stream = stream});
}

void CallChunkWriter::hear(const timeline::Call& call) {
  // The other thread has last read this memory, and fetching it back would hold up the matching.
  constexpr size_t kCallsAhead = 32;
  if (heard_.size() + kCallsAhead < heard_.capacity())
    __builtin_prefetch(heard_.data() + heard_.size() + kCallsAhead, 1);
  heard_.push_back(call);
  if (heard_.size() >= kCallsInBatch) start_batch();
}

void CallChunkWriter::start_batch() {
  try {
    if (writing_.valid()) writing_.get();
  } catch (const Error&) {
    failure_ = std::current_exception();
  }
  batch_.swap(heard_);
  heard_.clear();
  settled_ns_ = std::exchange(heard_from_ns_, reached_ns_);
  if (failure_) return;
  writing_ = std::async([this] {
    for (const timeline::Call& call : batch_) add(call);
  });
}

void CallChunkWriter::add(timeline::Call call) {
  constexpr int64_t kLimitNs = timeline::kLatestNs / 2;
  call.start_ns = std::clamp(call.start_ns, -kLimitNs, kLimitNs);
  call.end_ns = std::clamp(call.end_ns, call.start_ns, kLimitNs);
  call.waited_ns = std::clamp<int64_t>(call.waited_ns, 0, call.length_ns());
  call.folded_ns = std::clamp<int64_t>(call.folded_ns, 0, call.length_ns());
  Stream& stream = streams_[call.stream];
  stream.last_end_ns = std::max(stream.last_end_ns, call.end_ns);
  if (call.unfinished || stream.bursts.keeps(call.start_ns, call.end_ns)) return keep(call);
  // A call is often matched a little after later ones, so the bin before stays open.
  end_folds_before(stream.bursts.bin_of(std::max(settled_ns_, -kLimitNs)) - 1, stream);
  fold(call);
}

void CallChunkWriter::fold(const timeline::Call& call) {
  const timeline::Call empty{
      .start_ns = call.start_ns, .end_ns = call.end_ns, .stream = call.stream};
  Stream& stream = streams_[call.stream];
  auto& [moving, waiting] =
      stream.folds.try_emplace(stream.bursts.bin_of(call.start_ns), Folds{empty, empty})
          .first->second;
  moving.start_ns = waiting.start_ns = std::min(moving.start_ns, call.start_ns);
  moving.end_ns = waiting.end_ns = std::max(moving.end_ns, call.end_ns);
  moving.folded_ns += call.is_fold() ? call.folded_ns : call.length_ns() - call.waited_ns;
  waiting.folded_ns += call.waited_ns;
  (call.waited_ns > 0 ? waiting : moving).folded_calls += call.is_fold() ? call.folded_calls : 1;
}

void CallChunkWriter::end_folds_before(int64_t bin, Stream& stream) {
  while (!stream.folds.empty() && stream.folds.begin()->first < bin) {
    auto [moving, waiting] = stream.folds.extract(stream.folds.begin()).mapped();
    waiting.waited_ns = waiting.length_ns();
    for (const timeline::Call& each : {moving, waiting}) {
      if (each.folded_calls > 0 || each.folded_ns > 0) keep(each);
    }
  }
}

void CallChunkWriter::keep(const timeline::Call& call) {
  Stream& stream = streams_[call.stream];
  auto& calls = call.start_ns < stream.written_until_ns ? stream.out_of_order : stream.in_order;
  calls.push_back(call);
  // The latest stay for the next chunk, among those that are still to be matched.
  if (calls.size() < calls_in_chunk_ + calls_in_chunk_ / 4) return;
  if (&calls == &stream.out_of_order) return hand_over(calls);
  std::ranges::stable_sort(calls, {}, &timeline::Call::start_ns);
  stream.written_until_ns = calls[calls_in_chunk_ - 1].start_ns;
  write(std::span(calls).first(calls_in_chunk_));
  calls.erase(calls.begin(), calls.begin() + static_cast<ptrdiff_t>(calls_in_chunk_));
}

void CallChunkWriter::hand_over(std::vector<timeline::Call>& calls) {
  std::ranges::stable_sort(calls, {}, &timeline::Call::start_ns);
  if (!calls.empty()) write(calls);
  calls.clear();
}

void CallChunkWriter::write(std::span<const timeline::Call> calls) {
  int64_t end_ns = INT64_MIN;
  int64_t longest_ns = 0;
  for (const timeline::Call& call : calls) {
    end_ns = std::max(end_ns, call.end_ns);
    longest_ns = std::max(longest_ns, call.length_ns());
  }
  rows_.add(row::CallChunks{.stream = calls[0].stream,
                            .start_ns = calls[0].start_ns,
                            .end_ns = end_ns,
                            .longest_ns = longest_ns,
                            .calls = count_of(calls),
                            .totals = {timeline::pack_totals(calls)},
                            .data = {timeline::pack_calls(calls)}});
}

void CallChunkWriter::finish(const Recording& recording) {
  start_batch();
  if (failure_) std::rethrow_exception(failure_);
  writing_.get();

  for (int index = 0; index < count_of(streams_); ++index) {
    const MpiStream& stream = recording.streams[index];
    if (!recording.holds(stream)) continue;
    const spool::MpiStream& about = stream.description;
    // The call may have ended between the agent's last look at it and its last block.
    if (stream.sites.contains(about.current_site) && about.current_site >= 0 &&
        about.current_site < mpi::kMaxSites &&
        about.in_call_since_ns + kSameInstantNs >= streams_[index].last_end_ns) {
      add({.start_ns = std::max(about.in_call_since_ns, streams_[index].last_end_ns),
           .end_ns = recording.threads[stream.thread].end_ns(),
           .stream = index,
           .site = static_cast<int>(about.current_site),
           .unsplit = true,
           .unfinished = true});
    }
    end_folds_before(INT64_MAX, streams_[index]);
    hand_over(streams_[index].in_order);
    hand_over(streams_[index].out_of_order);
    streams_[index] = {};
  }
  streams_.clear();
}

}  // namespace perfwrap::db
