#include "preload/agent/memory_map.h"

#include <algorithm>
#include <charconv>

#include "preload/agent/proc.h"

namespace perfwrap::agent {
namespace {

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view word = text.substr(0, text.find(end));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

uint64_t hexadecimal(std::string_view text) {
  uint64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

}  // namespace

MemoryMap parse_memory_map(std::string_view text) {
  constexpr std::string_view kDeleted = " (deleted)";
  MemoryMap map;
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    Region region;
    region.start = hexadecimal(take_until(line, '-'));
    region.end = hexadecimal(take_until(line, ' '));
    const std::string_view access = take_until(line, ' ');
    region.offset = hexadecimal(take_until(line, ' '));
    take_until(line, ' ');
    const bool has_file = take_until(line, ' ') != "0";
    region.executable = contains(access, "x");
    region.own_data = access == "rw-p" && !has_file;
    region.deleted = line.ends_with(kDeleted);
    region.path = trim(line.substr(0, line.size() - (region.deleted ? kDeleted.size() : 0)));
    // The file is no snapshot: a region that changes while it is read can come twice.
    if (region.start < region.end && (map.empty() || map.back().end <= region.start)) {
      map.push_back(std::move(region));
    }
  }
  return map;
}

MemoryMap read_memory_map(int pid) {
  return parse_memory_map(read_file(proc_path(pid, "maps")).value_or(""));
}

const Region* region_at(const MemoryMap& map, uint64_t address) {
  const auto found = std::ranges::partition_point(
      map, [&](const Region& region) { return region.end <= address; });
  return found != map.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace perfwrap::agent
