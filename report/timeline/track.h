// One quantity over time, such as a process's memory, as its mean in equal slots of the run.
//
//   track = first slot, count, then for each slot: the upper 22 bits of its float, less the last's
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace perfwrap::timeline {

// The names that are no counter's. A device's name follows those that end with a blank.
inline constexpr const char* kMemoryTrack = "memory";
inline constexpr const char* kNetworkTrack = "network ";
inline constexpr const char* kRdmaTrack = "rdma ";
inline constexpr const char* kRdmaPacketsTrack = "rdma packets ";  // where bytes are not counted
inline constexpr const char* kGpuBusyTrack = "gpu busy";
inline constexpr const char* kGpuMemoryTrack = "gpu memory";

class Track {
 public:
  explicit Track(int64_t wall_ns);

  // The quantity had this value throughout the range.
  void add(int64_t from_ns, int64_t to_ns, double value);
  void add(const Track& other);

  [[nodiscard]] int slots() const { return slots_; }
  [[nodiscard]] double slot_ns() const { return slot_ns_; }
  // The slots from first() to end() are those that something was added to, and all between.
  [[nodiscard]] int first() const { return first_; }
  [[nodiscard]] int end() const { return first_ + static_cast<int>(values_.size()); }
  [[nodiscard]] float at(int slot) const {
    return slot >= first_ && slot < end() ? values_[slot - first_] : 0;
  }

  [[nodiscard]] std::string pack() const;
  // Throws Error if the blob is damaged.
  static Track unpack(std::string_view blob, int64_t wall_ns);

 private:
  void reach(int first, int end);

  int slots_;
  double slot_ns_;
  int first_ = 0;
  std::vector<float> values_;
};

}  // namespace perfwrap::timeline
