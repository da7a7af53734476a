#include "preload/agent/frames.h"

#include <sys/stat.h>

namespace perfwrap::agent {

bool Frames::has_room() {
  // About 20 MB. Deep recursion makes new stacks without end.
  constexpr size_t kMostEntries = 400'000;
  if (4 * python_.size() + native_.size() + stacks_.size() < kMostEntries) return true;
  ++refused_;
  return false;
}

int64_t Frames::python(const std::string& function, const std::string& file, int first_line,
                       int line) {
  std::tuple key(line, function, file);
  if (const auto known = python_.find(key); known != python_.end()) return known->second;
  if (!has_room()) return 0;
  output_.add(spool::Frame{++last_frame_, function, file, line, 0, 0, first_line});
  return python_[std::move(key)] = last_frame_;
}

int64_t Frames::module(const Region& region) {
  const auto [entry, is_new] =
      modules_.try_emplace({region.path, region.deleted}, modules_.size() + 1);
  if (is_new) {
    struct stat info {};
    if (!region.deleted && region.path.starts_with('/')) stat(region.path.c_str(), &info);
    output_.add(spool::Module{entry->second, region.path, info.st_size, info.st_mtime});
  }
  return entry->second;
}

int64_t Frames::native(const Region& region, uint64_t address) {
  const int64_t in = module(region);
  const uint64_t offset = address - region.start + region.offset;
  const uint64_t key = offset ^ static_cast<uint64_t>(in) << 40;
  if (const auto known = native_.find(key); known != native_.end()) return known->second;
  if (!has_room()) return 0;
  output_.add(
      spool::Frame{.id = ++last_frame_, .module = in, .offset = static_cast<int64_t>(offset)});
  return native_[key] = last_frame_;
}

int64_t Frames::stack(int64_t caller, int64_t frame) {
  const auto key = static_cast<uint64_t>(caller << 32 | frame);
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  if (frame == 0 || !has_room()) return 0;
  const auto id = static_cast<int64_t>(stacks_.size() + 1);
  output_.add(spool::Stack{id, caller, frame});
  return stacks_[key] = id;
}

}  // namespace perfwrap::agent
