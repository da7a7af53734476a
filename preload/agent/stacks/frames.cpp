#include "preload/agent/stacks/frames.h"

#include <algorithm>

#include "catalog/python.h"

namespace perfwrap::agent {
namespace {

// About 20 MB. The last part is kept for stacks that are cut.
constexpr size_t kMostEntries = 400'000, kMostForWholeStacks = 300'000;
// New entries, of about 15 bytes in the spool: so many at once, and then for each stack.
constexpr int64_t kEntriesAtOnce = 30'000, kEntriesOfStack = 3;
constexpr size_t kOuterFramesKept = 16, kInnerFramesKept = 8;

uint64_t key_of(int64_t caller, int64_t frame) {
  return static_cast<uint64_t>(caller << 32 | frame);
}

}  // namespace

size_t Frames::entries() const {
  return 3 * python_.size() + last_frame_ + stacks_.size();
}

bool Frames::has_room() {
  if (entries() < kMostEntries) return true;
  ++refused_;
  return false;
}

int64_t Frames::python(spool::Frame frame) {
  std::tuple key(frame.line, frame.function, frame.file);
  if (const auto known = python_.find(key); known != python_.end()) return known->second;
  if (!has_room()) return 0;
  frame.id = ++last_frame_;
  output_.add(frame);
  const auto added = python_.emplace(std::move(key), last_frame_).first;
  if (frame.file.starts_with('/') && !catalog::is_library_file(frame.file))
    users_python_[last_frame_] = &added->first;
  return last_frame_;
}

const Frames::PythonPlace* Frames::users_python(int64_t frame) const {
  const auto found = users_python_.find(frame);
  return found != users_python_.end() ? found->second : nullptr;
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

int64_t Frames::stack(std::span<const int64_t> frames) {
  int64_t id = 0;
  int64_t outer = 0;
  for (size_t depth = 1; !frames.empty(); frames = frames.subspan(1), ++depth) {
    const auto known = stacks_.find(key_of(id, frames[0]));
    if (known == stacks_.end()) break;
    id = known->second;
    if (depth <= kOuterFramesKept) outer = id;
  }
  spent_ = std::max<int64_t>(spent_ - kEntriesOfStack, 0);
  const bool is_dear =
      spent_ + std::ssize(frames) > kEntriesAtOnce || entries() > kMostForWholeStacks;
  if (is_dear && frames.size() > kInnerFramesKept) {
    ++refused_;
    id = stack(outer, marker(spool::kCutFrame));
    frames = frames.last(kInnerFramesKept);
    if (id == 0) return 0;
  } else {
    spent_ += std::ssize(frames);
  }
  for (const int64_t frame : frames) {
    id = stack(id, frame);
    if (id == 0) break;
  }
  return id;
}

int64_t Frames::stack(int64_t caller, int64_t frame) {
  const uint64_t key = key_of(caller, frame);
  if (const auto known = stacks_.find(key); known != stacks_.end()) return known->second;
  if (frame == 0 || !has_room()) return 0;
  const auto id = static_cast<int64_t>(stacks_.size() + 1);
  output_.add(spool::Stack{id, caller, frame});
  return stacks_[key] = id;
}

}  // namespace perfwrap::agent
