// A process's address space, from /proc/PID/maps. Reading it costs about 1 µs a line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perfwrap::agent {

struct Region {
  uint64_t start = 0, end = 0, offset = 0;
  bool executable = false;
  bool own_data = false;  // private, writable and without a file
  bool deleted = false;
  std::string path;  // or a name such as [vdso]
};

using MemoryMap = std::vector<Region>;  // ascending

MemoryMap parse_memory_map(std::string_view text);
MemoryMap read_memory_map(int pid);

// Null if nothing is mapped there.
const Region* region_at(const MemoryMap& map, uint64_t address);

}  // namespace perfwrap::agent
