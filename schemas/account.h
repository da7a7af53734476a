// Where a thread's time went, in seconds. The states add up to the time that it was alive.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap::model {

enum State : uint8_t {
  // On a CPU.
  kWorking,
  kInMpi,
  kSpinning,  // in a loop that waits for another thread
  kInKernel,
  // Queued for a CPU.
  kThrottled,
  kMasked,  // kept from idle CPUs by its mask
  kBehindOthers,
  kBehindOwn,
  // Blocked.
  kOnWorker,
  kOnLock,
  kOnGil,
  kOnStorage,
  kAsleep,
  kBlockedUnknown,  // between samples, or in a wait that the kernel does not name
  kStateCount
};

// As columns of report.db and keys in JSON.
inline constexpr std::array<std::string_view, kStateCount> kStateNames = {
    "working_s", "mpi_cpu_s",       "spinning_s",   "kernel_s",         "throttled_s",
    "masked_s",  "behind_others_s", "behind_own_s", "on_worker_s",      "on_lock_s",
    "on_gil_s",  "on_storage_s",    "asleep_s",     "blocked_unknown_s"};

constexpr bool is_queued(size_t state) {
  return state >= kThrottled && state < kOnWorker;
}

struct Account {
  std::array<double, kStateCount> in{};
  double overhead_s = 0;  // the part of kWorking and kInKernel that is not computing

  [[nodiscard]] double cpu_s() const { return sum(kWorking, kThrottled); }
  [[nodiscard]] double queue_s() const { return sum(kThrottled, kOnWorker); }
  [[nodiscard]] double blocked_s() const { return sum(kOnWorker, kStateCount); }
  [[nodiscard]] double runnable_s() const { return sum(kWorking, kOnWorker); }
  [[nodiscard]] double alive_s() const { return sum(kWorking, kStateCount); }

  void add(const Account& other, double share = 1) {
    for (size_t state = 0; state < kStateCount; ++state) in[state] += share * other.in[state];
    overhead_s += share * other.overhead_s;
  }

 private:
  [[nodiscard]] double sum(State first, State end) const {
    double total = 0;
    for (size_t state = first; state < end; ++state) total += in[state];
    return total;
  }
};

}  // namespace perfwrap::model
