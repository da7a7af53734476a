#include "report/timeline/call.h"

#include <cmath>
#include <utility>

#include "report/timeline/packing.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::timeline {
namespace {

enum CallFlag : uint8_t { kHasPart = 1, kUnsplit = 2, kUnfinished = 4, kAllWaiting = 8 };
constexpr int64_t kMostCallsInChunk = 1 << 16;

int64_t part_of(const Call& call) {
  return call.is_fold() ? call.folded_ns : call.waited_ns;
}

int take_index(Unpacker& in) {
  return static_cast<int>(in.take(INT32_MAX)) - 1;
}

// Totals of a hostile file stop at the largest value.
void grow(int64_t& total, int64_t amount) {
  total = std::min(total + amount, kLatestNs);
}

}  // namespace

void CallTotal::add(const CallTotal& other) {
  for (auto part :
       {&CallTotal::calls, &CallTotal::time_ns, &CallTotal::waited_ns, &CallTotal::bytes})
    grow(this->*part, other.*part);
}

void CallTotal::add(const Call& call, int64_t from_ns, int64_t to_ns) {
  if (call.start_ns >= to_ns || (call.end_ns <= from_ns && call.start_ns < from_ns)) return;
  const int64_t inside_ns = overlap_ns(call.start_ns, call.end_ns, from_ns, to_ns);
  if (!call.is_fold()) {
    return add({1, inside_ns,
                overlap_ns(call.start_ns, call.start_ns + call.waited_ns, from_ns, to_ns),
                call.bytes});
  }
  const double share = inside_ns < call.length_ns()
                           ? static_cast<double>(inside_ns) / static_cast<double>(call.length_ns())
                           : 1;
  const int64_t in_mpi_ns = std::llround(call.density() * static_cast<double>(inside_ns));
  add({std::llround(share * static_cast<double>(call.folded_calls)), in_mpi_ns,
       call.waited_ns > 0 ? in_mpi_ns : 0});
}

std::string pack_calls(std::span<const Call> calls) {
  Packer out;
  out.put(calls.size());
  for (const Call& call : calls) {
    out.put(call.site + 1);
    out.put((part_of(call) > 0 ? kHasPart : 0) | (call.unsplit ? kUnsplit : 0) |
            (call.unfinished ? kUnfinished : 0) |
            (call.is_fold() && call.waited_ns > 0 ? kAllWaiting : 0));
    out.put(call.is_fold() ? call.folded_calls : call.bytes);
    out.put(call.peer + 1);
  }
  int64_t last_end_ns = 0;
  for (const Call& call : calls) {
    out.put_signed(call.start_ns - last_end_ns);
    out.put_signed(call.length_ns());
    last_end_ns = call.end_ns;
    if (part_of(call) <= 0) continue;
    out.put(part_of(call));
    out.put(call.late + 1);
  }
  return out.finish();
}

std::vector<Call> unpack_calls(std::string_view blob, int stream) {
  Unpacker in(blob);
  std::vector<Call> calls(in.take(kMostCallsInChunk));
  for (Call& call : calls) {
    call.stream = stream;
    call.site = take_index(in);
    const int64_t flags = in.take();
    call.unsplit = (flags & kUnsplit) != 0;
    call.unfinished = (flags & kUnfinished) != 0;
    call.waited_ns = flags & (kHasPart | kAllWaiting);  // until the times are read
    (call.is_fold() ? call.folded_calls : call.bytes) = in.take(mpi::Event::kMaxBytes);
    call.peer = take_index(in);
  }
  int64_t last_end_ns = 0;
  for (Call& call : calls) {
    call.start_ns = in.take_step(last_end_ns);
    last_end_ns = call.end_ns = std::max(in.take_step(call.start_ns), call.start_ns);
    const int64_t flags = std::exchange(call.waited_ns, 0);
    if ((flags & kAllWaiting) != 0) call.waited_ns = call.length_ns();
    if ((flags & kHasPart) == 0) continue;
    (call.is_fold() ? call.folded_ns : call.waited_ns) = std::min(in.take(), call.length_ns());
    call.late = take_index(in);
  }
  return calls;
}

std::string pack_totals(std::span<const Call> calls) {
  CallTotals totals;
  for (const Call& call : calls) totals[call.site].add(call, -kLatestNs, kLatestNs);
  Packer out;
  out.put(totals.size());
  for (const auto& [site, total] : totals) {
    out.put(site + 1);
    for (const int64_t value : {total.calls, total.time_ns, total.waited_ns, total.bytes})
      out.put(value);
  }
  return out.finish();
}

CallTotals unpack_totals(std::string_view blob) {
  Unpacker in(blob);
  CallTotals totals;
  for (int64_t left = in.take(kMostCallsInChunk); left > 0; --left) {
    const int site = take_index(in);
    totals[site] = {in.take(), in.take(), in.take(), in.take()};
  }
  return totals;
}

}  // namespace perfwrap::timeline
