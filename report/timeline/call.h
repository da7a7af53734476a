// A thread's MPI calls after matching, in chunks that can be read one at a time.
//
//   calls  = count, then for each call: site + 1, flags, amount, peer + 1
//            then for each call: start minus the previous end, length, and with kHasPart: part,
//            late + 1
//   totals = count, then for each site: site + 1, calls, time, waited, bytes
//
// Times are nanoseconds; the gap and the length are zigzag. A fold has the site -1, its calls as
// the amount, and its time inside MPI as the part. A call has its bytes, and its wait. A fold with
// kAllWaiting spent all that time waiting for late ranks; it lies over the one with the rest.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace perfwrap::timeline {

inline constexpr int kFoldedSite = -1;

struct Call {
  int64_t start_ns = 0, end_ns = 0;
  int64_t waited_ns = 0;  // from its start, until `late` came; of a fold 0 or its length
  int64_t bytes = 0;
  int64_t folded_calls = 0, folded_ns = 0;  // of a fold, and their time inside MPI
  int stream = 0, site = kFoldedSite;
  int late = -1, peer = -1;  // processes, where known
  bool unsplit = false;      // the rest of it may be waiting too
  bool unfinished = false;   // the recording ends inside it

  [[nodiscard]] bool is_fold() const { return site == kFoldedSite; }
  [[nodiscard]] int64_t length_ns() const { return end_ns - start_ns; }
  // How much of its length was inside MPI.
  [[nodiscard]] double density() const {
    if (!is_fold()) return 1;
    return folded_ns < length_ns()
               ? static_cast<double>(folded_ns) / static_cast<double>(length_ns())
               : 1;
  }
  bool operator==(const Call& other) const = default;
};

constexpr int64_t overlap_ns(int64_t start_a, int64_t end_a, int64_t start_b, int64_t end_b) {
  return std::max<int64_t>(std::min(end_a, end_b) - std::max(start_a, start_b), 0);
}

struct CallTotal {
  int64_t calls = 0, time_ns = 0, waited_ns = 0, bytes = 0;

  void add(const CallTotal& other);
  // A call that reaches out of the range counts with its time inside it.
  void add(const Call& call, int64_t from_ns, int64_t to_ns);
};
using CallTotals = std::map<int, CallTotal>;  // by site

std::string pack_calls(std::span<const Call> calls);
std::string pack_totals(std::span<const Call> calls);
// Both throw Error if the blob is damaged.
std::vector<Call> unpack_calls(std::string_view blob, int stream);
CallTotals unpack_totals(std::string_view blob);

}  // namespace perfwrap::timeline
