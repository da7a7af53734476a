#include "analyzer/store/call_chunks.h"

#include <bit>
#include "analyzer/timeline/packing.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::store {
namespace {

// The viewer reads a whole chunk to show one call, and one row for each to add up a range.
constexpr size_t kMostCallsInChunk = 1024, kLeastCallsInChunk = 32;
// In the open chunks of all streams together.
constexpr size_t kMostWaitingCalls = 1 << 20;
constexpr size_t kCallsInBatch = 1 << 15;
// The cycle counter is converted block by block, so one instant can have two times this far apart.
constexpr int64_t kSameInstantNs = 2000;

}  // namespace

CallChunkWriter::CallChunkWriter(const Database& database, const Recording& recording)
    : rows_(database.inserter("call_chunks")),
      streams_(recording.streams.size()),
      calls_in_chunk_(
          std::clamp(std::bit_floor(kMostWaitingCalls / std::max<size_t>(streams_.size(), 1)),
                     kLeastCallsInChunk, kMostCallsInChunk)) {}

void CallChunkWriter::on_call(const model::MatchedCall& call) {
  add({.start_ns = call.start_ns,
       .end_ns = call.end_ns,
       .waited_ns = call.waited_until_ns - call.start_ns,
       .bytes = call.bytes,
       .stream = call.stream,
       .site = static_cast<int>(call.site),
       .late = call.late,
       .peer = call.peer,
       .unsplit = call.unmatched});
}

void CallChunkWriter::on_fold(int stream, int64_t start_ns, int64_t end_ns, int64_t calls,
                              int64_t inside_ns) {
  add({.start_ns = start_ns,
       .end_ns = end_ns,
       .folded_calls = calls,
       .folded_ns = inside_ns,
       .stream = stream});
}

void CallChunkWriter::add(timeline::Call call) {
  constexpr int64_t kLimitNs = timeline::kLatestNs / 2;
  call.start_ns = std::clamp(call.start_ns, -kLimitNs, kLimitNs);
  call.end_ns = std::clamp(call.end_ns, call.start_ns, kLimitNs);
  call.waited_ns = std::clamp<int64_t>(call.waited_ns, 0, call.length_ns());
  call.folded_ns = std::clamp<int64_t>(call.folded_ns, 0, call.length_ns());
  Stream& stream = streams_[call.stream];
  stream.last_end_ns = std::max(stream.last_end_ns, call.end_ns);
  auto& calls = call.start_ns < stream.written_until_ns ? stream.belated : stream.timely;
  calls.push_back(call);
  if (calls.size() < calls_in_chunk_) return;
  if (&calls == &stream.timely) stream.written_until_ns = call.start_ns;
  hand_over(calls);
}

void CallChunkWriter::hand_over(std::vector<timeline::Call>& calls) {
  if (calls.empty()) return;
  full_calls_ += calls.size();
  full_.push_back(calls);
  calls.clear();
  if (full_calls_ >= kCallsInBatch) write_batch();
}

void CallChunkWriter::write_batch() {
  try {
    if (writing_.valid()) writing_.get();
  } catch (const Error&) {
    if (!failure_) failure_ = std::current_exception();
  }
  full_calls_ = 0;
  writing_ = std::async([this, batch = std::exchange(full_, {})]() mutable {
    for (std::vector<timeline::Call>& calls : batch) write(calls);
  });
}

void CallChunkWriter::write(std::vector<timeline::Call>& calls) {
  const auto by_start = [](const auto& a, const auto& b) { return a.start_ns < b.start_ns; };
  if (!std::is_sorted(calls.begin(), calls.end(), by_start))
    std::stable_sort(calls.begin(), calls.end(), by_start);
  int64_t end_ns = INT64_MIN;
  int64_t longest_ns = 0;
  for (const timeline::Call& call : calls) {
    end_ns = std::max(end_ns, call.end_ns);
    longest_ns = std::max(longest_ns, call.length_ns());
  }
  rows_.insert(calls[0].stream, calls[0].start_ns, end_ns, longest_ns, calls.size(),
               Blob{timeline::pack_totals(calls)}, Blob{timeline::pack_calls(calls)});
}

void CallChunkWriter::finish(const Recording& recording) {
  for (int index = 0; index < count_of(streams_); ++index) {
    const MpiStream& stream = recording.streams[index];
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
    hand_over(streams_[index].timely);
    hand_over(streams_[index].belated);
    streams_[index] = {};
  }
  write_batch();
  writing_.get();
  streams_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace perfwrap::store
