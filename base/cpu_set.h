#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perfwrap {

// A set of hardware threads, by the kernel's numbers.
class CpuSet {
 public:
  static constexpr int kMaxCpus = 8192;  // the most that Linux can be built for

  // From the kernel's list form, "0-3,8". What cannot be read is left out.
  static CpuSet parse(std::string_view list);
  static CpuSet from_words(std::span<const uint64_t> words);
  // Empty if there is no such thread. 0 is the caller.
  static CpuSet of_thread(int tid);

  // Makes it that thread's mask, as far as its cpuset allows.
  [[nodiscard]] bool give_to_thread(int tid) const;

  void add(int cpu);
  void add(const CpuSet& other);
  [[nodiscard]] CpuSet without(const CpuSet& other) const;
  [[nodiscard]] CpuSet within(const CpuSet& other) const;

  [[nodiscard]] bool contains(int cpu) const;
  [[nodiscard]] int size() const { return static_cast<int>(cpus_.size()); }
  [[nodiscard]] bool empty() const { return cpus_.empty(); }
  [[nodiscard]] auto begin() const { return cpus_.begin(); }
  [[nodiscard]] auto end() const { return cpus_.end(); }
  [[nodiscard]] std::string text() const;

  bool operator==(const CpuSet& other) const { return cpus_ == other.cpus_; }
  bool operator<(const CpuSet& other) const { return cpus_ < other.cpus_; }

 private:
  std::vector<int> cpus_;  // ascending
};

}  // namespace perfwrap
