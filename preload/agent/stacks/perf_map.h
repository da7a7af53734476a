// The names that a just-in-time compiler gives its code in /tmp/perf-PID.map, one on each line:
// "START SIZE NAME", with hexadecimal numbers. The file grows while the job runs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "catalog/symbols.h"

namespace perfwrap::agent {

class PerfMap {
 public:
  // Reads what the file has gained. One that is another user's, or older than the process, is
  // left alone: /tmp is shared, and pids repeat.
  void read(const std::string& path, int64_t born_epoch_s);
  // Returns how many bytes it has used, which are whole lines.
  size_t parse(std::string_view text);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  // Null if no name covers the address.
  [[nodiscard]] const catalog::GeneratedFunction* find(uint64_t address) const;

 private:
  struct Entry {
    uint64_t size = 0;
    catalog::GeneratedFunction function;
  };
  std::map<uint64_t, Entry> entries_;  // by start
  int64_t read_bytes_ = 0;
};

}  // namespace perfwrap::agent
