#include "base/cpu_set.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>

#include "base/text.h"

namespace perfwrap {

CpuSet CpuSet::parse(std::string_view list) {
  CpuSet set;
  for (const std::string_view range : split(list, ',')) {
    const size_t dash = range.find('-');
    const auto first = parse_integer(range.substr(0, dash));
    const auto last =
        dash == std::string_view::npos ? first : parse_integer(range.substr(dash + 1));
    if (!first || !last || *last >= kMaxCpus) continue;
    for (int64_t cpu = *first; cpu <= *last; ++cpu) set.add(static_cast<int>(cpu));
  }
  return set;
}

CpuSet CpuSet::from_words(std::span<const uint64_t> words) {
  CpuSet set;
  for (size_t i = 0; i < words.size(); ++i) {
    for (uint64_t bits = words[i]; bits != 0; bits &= bits - 1) {
      set.cpus_.push_back(static_cast<int>(i * 64) + std::countr_zero(bits));
    }
  }
  return set;
}

CpuSet CpuSet::of_thread(int tid) {
  std::array<uint64_t, kMaxCpus / 64> words;
  const long bytes = syscall(SYS_sched_getaffinity, tid, sizeof(words), words.data());
  return bytes > 0 ? from_words({words.data(), bytes / sizeof(uint64_t)}) : CpuSet();
}

bool CpuSet::give_to_thread(int tid) const {
  std::array<uint64_t, kMaxCpus / 64> words{};
  for (const int cpu : cpus_) words[cpu / 64] |= uint64_t{1} << cpu % 64;
  return syscall(SYS_sched_setaffinity, tid, sizeof(words), words.data()) == 0;
}

void CpuSet::add(int cpu) {
  const auto at = std::lower_bound(cpus_.begin(), cpus_.end(), cpu);
  if (at == cpus_.end() || *at != cpu) cpus_.insert(at, cpu);
}

void CpuSet::add(const CpuSet& other) {
  for (const int cpu : other) add(cpu);
}

CpuSet CpuSet::without(const CpuSet& other) const {
  CpuSet rest;
  std::set_difference(begin(), end(), other.begin(), other.end(), std::back_inserter(rest.cpus_));
  return rest;
}

CpuSet CpuSet::within(const CpuSet& other) const {
  return without(without(other));
}

bool CpuSet::contains(int cpu) const {
  return std::binary_search(begin(), end(), cpu);
}

std::string CpuSet::text() const {
  std::string list;
  for (size_t first = 0; first < cpus_.size();) {
    size_t last = first;
    while (last + 1 < cpus_.size() && cpus_[last + 1] == cpus_[last] + 1) ++last;
    if (!list.empty()) list += ',';
    list += std::to_string(cpus_[first]);
    if (last > first) list += "-" + std::to_string(cpus_[last]);
    first = last + 1;
  }
  return list;
}

}  // namespace perfwrap
