#include "preload/agent/stacks/frames.h"

namespace perfwrap::agent {

bool Frames::has_room() {
  // About 20 MB. Deep recursion makes new stacks without end.
  constexpr size_t kMostEntries = 400'000;
  if (3 * python_.size() + last_frame_ + stacks_.size() < kMostEntries) return true;
  ++refused_;
  return false;
}

int64_t Frames::python(spool::Frame frame) {
  std::tuple key(frame.line, frame.function, frame.file);
  if (const auto known = python_.find(key); known != python_.end()) return known->second;
  if (!has_room()) return 0;
  frame.id = ++last_frame_;
  output_.add(frame);
  return python_[std::move(key)] = last_frame_;
}

int64_t Frames::module(const std::string& path, int64_t bytes, int64_t modified_s) {
  const auto [entry, is_new] = modules_.try_emplace({path, bytes, modified_s}, modules_.size() + 1);
  if (is_new) output_.add(spool::Module{entry->second, path, bytes, modified_s});
  return entry->second;
}

int64_t Frames::native(int64_t module, uint64_t offset) {
  const uint64_t key = offset ^ static_cast<uint64_t>(module) << 40;
  if (const auto known = native_.find(key); known != native_.end()) return known->second;
  if (!has_room()) return 0;
  output_.add(spool::Frame{.id = ++last_frame_, .module = module, .offset = as_signed(offset)});
  return native_[key] = last_frame_;
}

int64_t Frames::generated() {
  if (!has_room()) return 0;
  name_generated(++last_frame_, {});
  return last_frame_;
}

void Frames::name_generated(int64_t frame, const catalog::GeneratedFunction& function) {
  output_.add(spool::Frame{frame, function.name, function.file, function.line,
                           module(spool::kGeneratedCode)});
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
