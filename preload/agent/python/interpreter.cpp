#include "preload/agent/python/interpreter.h"

#include <algorithm>
#include <utility>

namespace perfwrap::agent::python {
namespace {

constexpr size_t kMostInterpreters = 64, kMostThreads = 4096, kMostCodes = 8192;
constexpr size_t kMostCodesOfThread = 256;
// Of a deeper stack only the innermost frames are kept.
constexpr size_t kDeepestStack = 256, kUsualDepth = 24;
// Threads of native libraries are never found, so they are looked for ever more rarely.
constexpr int64_t kMostRoundsBetweenSearches = 64;
// From 3.14 on, the low bits of a frame's reference to its code are tags.
constexpr uint64_t kTagBits = 3;
constexpr int kAttempts = 4;

}  // namespace

Interpreter Interpreter::for_child(int pid) const {
  Interpreter child(*frames_, runtime_, pid);
  child.codes_ = codes_;
  return child;
}

void Interpreter::list_states() {
  const Layout& layout = runtime_.layout;
  RemoteMemory memory(pid_);
  states_.clear();
  uint64_t interpreter = memory.pointer(runtime_.address + layout.first_interpreter);
  for (size_t count = 0; interpreter != 0 && count < kMostInterpreters; ++count) {
    const uint64_t gil = layout.minor_version >= 12 ? memory.pointer(interpreter + layout.gil)
                                                    : runtime_.address + layout.gil;
    for (uint64_t at = memory.pointer(interpreter + layout.first_thread);
         at != 0 && states_.size() < kMostThreads; at = memory.pointer(at + layout.next_thread)) {
      if (memory.pointer(at + layout.thread_interpreter) != interpreter) break;
      states_.push_back({at, interpreter, memory.pointer(at + layout.thread_handle),
                         layout.thread_tid >= 0 ? memory.pointer(at + layout.thread_tid) : 0, gil});
    }
    interpreter = memory.pointer(interpreter + layout.next_interpreter);
  }
}

bool Interpreter::find_state(Thread& thread, int tid, uint64_t handle, int64_t round) {
  if (round < thread.next_search_round) return false;
  if (std::exchange(listed_in_round_, round) != round) list_states();
  // A thread that is starting still has its creator's ids, and newer states come first.
  const auto found = std::find_if(states_.rbegin(), states_.rend(), [&](const State& state) {
    if (handle != 0) return state.handle == handle;
    if (state.tid != 0) return state.tid == static_cast<uint64_t>(tid);
    return tid == pid_ && &state == &states_.back();
  });
  thread.steps = std::make_shared<std::vector<Step>>();
  thread.state = found != states_.rend() ? *found : State{};
  thread.misses = found != states_.rend() ? 0 : thread.misses + 1;
  thread.next_search_round = round + std::min(thread.misses, kMostRoundsBetweenSearches);
  return found != states_.rend();
}

bool Interpreter::is_current(RemoteMemory& memory, const State& state) const {
  const Layout& layout = runtime_.layout;
  return state.address != 0 &&
         memory.pointer(state.address + layout.thread_interpreter) == state.interpreter &&
         memory.pointer(state.address + layout.thread_handle) == state.handle;
}

std::optional<std::vector<Step>> Interpreter::walk(RemoteMemory& memory, const State& state) const {
  const Layout& layout = runtime_.layout;
  uint64_t frame = memory.pointer(state.address + layout.thread_frame);
  if (layout.c_frame_frame >= 0 && frame != 0) frame = memory.pointer(frame + layout.c_frame_frame);
  std::vector<Step> steps;
  std::vector<uint64_t> visited;
  steps.reserve(kUsualDepth);
  visited.reserve(kUsualDepth);
  for (; frame != 0 && visited.size() < kDeepestStack;
       frame = memory.pointer(frame + layout.frame_caller)) {
    if (std::ranges::find(visited, frame) != visited.end()) return std::nullopt;
    visited.push_back(frame);
    if (layout.frame_owner >= 0 &&
        memory.read<uint8_t>(frame + layout.frame_owner) > layout.last_python_owner) {
      if (!steps.empty()) steps.back().is_entry = true;
      continue;
    }
    Step& step = steps.emplace_back();
    step.code = memory.pointer(frame + layout.frame_code) & ~kTagBits;
    // Up to 3.10 each call of a Python function begins a loop.
    step.is_entry = layout.frame_is_entry >= 0
                        ? memory.read<uint8_t>(frame + layout.frame_is_entry) != 0
                        : layout.frame_owner < 0;
    if (layout.code_instructions >= 0) {
      step.offset = static_cast<int64_t>(memory.pointer(frame + layout.frame_position) - step.code -
                                         layout.code_instructions);
    } else {
      // 3.9 counts bytes, and 3.10 instructions.
      step.offset = int64_t{memory.read<int32_t>(frame + layout.frame_position)} *
                    (layout.minor_version == 10 ? 2 : 1);
    }
  }
  if (memory.failed()) return std::nullopt;
  if (frame != 0) steps.push_back({.is_entry = true, .frame = frames_->marker(spool::kCutFrame)});
  std::ranges::reverse(steps);
  return steps;
}

std::optional<int64_t> Interpreter::frame_of(RemoteMemory& memory, const Step& step) {
  constexpr int64_t kBeforeFirstInstruction = -2, kLongestCode = 1 << 26;
  if (step.offset < kBeforeFirstInstruction || step.offset > kLongestCode) return std::nullopt;
  const auto key = read_code_key(memory, runtime_, step.code);
  if (!key) return std::nullopt;
  if (codes_->by_address.size() > kMostCodes) *codes_ = {};
  KnownCode& known = codes_->by_address[step.code];
  if (known.code.key != *key) {
    auto code = read_code(pid_, runtime_, step.code);
    if (!code || code->key != *key) return std::nullopt;
    known = {std::move(*code)};
    // Code that lay there before has been freed.
    const uint64_t start = known.code.instructions;
    codes_->addresses[start].insert(step.code);
    codes_->addresses.erase(
        codes_->addresses.upper_bound(start),
        codes_->addresses.upper_bound(std::max(start, start + known.code.instruction_bytes)));
  }
  const auto [frame, is_new] = known.frames.try_emplace(step.offset);
  if (is_new) {
    const Code& code = known.code;
    frame->second = frames_->python(
        {.function = code.name,
         .file = code.file,
         .line = line_at(runtime_.layout.minor_version, code.lines, key->first_line, step.offset),
         .first_line = key->first_line,
         .class_name = code.class_name});
  }
  return frame->second;
}

// Outer frames rarely change, and what is as it was last time need not be read again.
bool Interpreter::find_frames(RemoteMemory& memory, std::vector<Step>& steps,
                              const std::vector<Step>& last) {
  bool same = true;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].frame != 0) continue;
    same = same && i < last.size() && steps[i].code == last[i].code &&
           steps[i].offset == last[i].offset;
    const auto frame = same ? last[i].frame : frame_of(memory, steps[i]);
    if (!frame) return false;
    steps[i].frame = *frame;
  }
  return true;
}

void Interpreter::remember(Thread& thread, std::vector<Step> steps) {
  // Outer frames that are as they were have the same callers as then.
  auto known = std::ranges::mismatch(steps, *thread.steps, {}, &Step::frame, &Step::frame).in1 -
               steps.begin();
  if (thread.latest.size() > kMostCodesOfThread) {
    thread.latest.clear();
    known = 0;
  }
  thread.steps = std::make_shared<std::vector<Step>>(std::move(steps));
  for (auto step = thread.steps->begin() + std::max<ptrdiff_t>(known - 1, 0);
       step != thread.steps->end(); ++step)
    thread.latest[step->code] = thread.steps;
}

StackRead Interpreter::look(int tid, uint64_t handle, int64_t round) {
  Thread& thread = threads_[tid];
  StackRead read;
  // A stack that was caught changing is usually whole a microsecond later.
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    RemoteMemory memory(pid_);
    memory.prefetch(thread.pieces);
    if (!is_current(memory, thread.state)) {
      if (!find_state(thread, tid, handle, round)) return {};
      memory = RemoteMemory(pid_);
    }
    const Layout& layout = runtime_.layout;
    const State& state = thread.state;
    read = {.is_python = true, .gil_start = state.gil, .gil_end = state.gil + layout.gil_size};
    auto steps = walk(memory, state);
    // A generator that has just yielded has no caller, and would pass for a whole stack.
    const bool has_new_root = steps && !steps->empty() && !thread.steps->empty() &&
                              steps->front().code != thread.steps->front().code;
    if (has_new_root && attempt < kAttempts) continue;
    read.torn = !steps || !find_frames(memory, *steps, *thread.steps);
    if (memory.error() == ESRCH) return {};
    if (read.torn) continue;
    read.holds_gil = memory.read<int32_t>(state.gil + layout.gil_locked) == 1 &&
                     memory.pointer(state.gil + layout.gil_holder) == state.address;
    read.collects = read.holds_gil && memory.read<int32_t>(state.interpreter + layout.collector +
                                                           layout.collector_is_running) == 1;
    thread.pieces = memory.used_pieces();
    remember(thread, std::move(*steps));
    read.steps = *thread.steps;
    break;
  }
  return read;
}

std::optional<Position> Interpreter::position_of(const Thread& thread, uint64_t word) {
  const auto after = codes_->addresses.upper_bound(word);
  if (after == codes_->addresses.begin()) return std::nullopt;
  const auto& [start, sharing] = *std::prev(after);
  const std::vector<Step>& now = *thread.steps;
  Position position;
  int candidates = 0;
  for (const uint64_t address : sharing) {
    const Code& code = codes_->by_address[address].code;
    if (code.instructions != start || word - start > code.instruction_bytes ||
        !thread.latest.contains(address))
      continue;
    position.code = address;
    const bool is_innermost = !now.empty() && now.back().code == address;
    candidates = is_innermost ? 1 : candidates + 1;
    if (is_innermost) break;
  }
  if (candidates != 1) return std::nullopt;
  // Some versions also keep the address of the function's first instruction.
  if (word > start) position.offset = static_cast<int64_t>(word - start) - kInstructionBytes;
  return position;
}

std::optional<Position> Interpreter::position_among(int tid, std::span<const uint64_t> words) {
  const Thread& thread = threads_[tid];
  const std::vector<Step>& now = *thread.steps;
  std::optional<Position> found;
  std::set<int64_t> offsets;
  bool is_ambiguous = false;
  for (const uint64_t word : words) {
    const auto position = position_of(thread, word);
    if (!position) continue;
    // The thread is still there, as in any long call. Other words are then left over from earlier.
    if (!now.empty() && position->code == now.back().code && position->offset == now.back().offset)
      return position;
    is_ambiguous = is_ambiguous || (found && found->code != position->code);
    found = position;
    if (position->offset) offsets.insert(*position->offset);
  }
  if (!found || is_ambiguous) return std::nullopt;
  found->offset = offsets.size() == 1 ? std::optional(*offsets.begin()) : std::nullopt;
  // The words may be left over from a caller that is still waiting at that place.
  const bool may_be_callers =
      !now.empty() && now.back().code != found->code &&
      std::ranges::any_of(now, [&](const Step& step) {
        return step.code == found->code && found->offset.value_or(step.offset) == step.offset;
      });
  return may_be_callers ? std::nullopt : found;
}

std::optional<std::vector<Step>> Interpreter::steps_at(int tid, const Position& position) {
  const Thread& thread = threads_[tid];
  const auto latest = thread.latest.find(position.code);
  if (latest == thread.latest.end()) return std::nullopt;
  std::vector<Step> steps = *latest->second;
  while (steps.back().code != position.code) steps.pop_back();
  Step& step = steps.back();
  if (position.offset.value_or(step.offset) == step.offset) return steps;
  step.offset = *position.offset;
  RemoteMemory memory(pid_);
  const auto frame = frame_of(memory, step);
  if (!frame) return std::nullopt;
  step.frame = *frame;
  return steps;
}

}  // namespace perfwrap::agent::python
