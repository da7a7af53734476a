#include "preload/agent/stacks/process_stacks.h"

#include "base/clock.h"

namespace perfwrap::agent {
namespace {

constexpr int64_t kMostRoundsBetweenMaps = 64;

}  // namespace

// Java writes its map only as it ends.
ProcessStacks::~ProcessStacks() {
  if (!unnamed_.empty()) name_generated_code();
}

void ProcessStacks::inherit(const ProcessStacks& parent) {
  code_ = parent.code_;
  may_be_python_ = parent.may_be_python_;
  if (parent.python_) python_ = parent.python_->for_child(pid_);
}

void ProcessStacks::examine() {
  if (std::exchange(mapped_in_round_, tables_.round) == tables_.round) return;
  MemoryMap map = read_memory_map(pid_);
  is_map_old_ = false;
  if (map.empty()) return;
  if (may_load_python()) {
    const auto found = tables_.binaries.find(pid_, map);
    if (const auto* runtime = std::get_if<python::Runtime>(&found)) {
      python_.emplace(tables_.frames, *runtime, pid_);
    } else if (const auto* unreadable = std::get_if<python::Unreadable>(&found)) {
      python_problem_ = unreadable->why;
      may_be_python_ = false;
    }
  }
  code_ = std::make_shared<ProcessCode>(tables_.files, std::move(map));
}

python::StackRead ProcessStacks::python_stack(const Thread& thread) {
  return python_ ? python_->look(thread.tid(), thread.handle(), tables_.round)
                 : python::StackRead{};
}

void ProcessStacks::forget(const Thread& thread) {
  if (python_) python_->forget(thread.tid());
}

// An unknown address is in a library that was loaded since, or is what a wrong table has led to.
// Then reading the map again does not help, and is tried ever more rarely.
NativeStack ProcessStacks::unwind_in_map(const ThreadState& state) {
  if (!code_ || is_map_old_) examine();
  if (!code_) return {};
  NativeStack stack = unwind(pid_, *code_, state);
  const int64_t rounds = tables_.round - mapped_in_round_;
  if (!stack.left_the_map || rounds < (stack.frames.empty() ? 1 : rounds_between_maps_))
    return stack;
  examine();
  stack = unwind(pid_, *code_, state);
  rounds_between_maps_ =
      stack.left_the_map ? std::min(2 * rounds_between_maps_, kMostRoundsBetweenMaps) : 1;
  return stack;
}

// The interpreter's loop has the address of its next instruction in a register or, during some
// calls, in its part of the stack.
std::optional<python::Position> ProcessStacks::position_in(const Thread& thread,
                                                           const NativeStack& native,
                                                           std::string_view stack) {
  constexpr uint64_t kLargestLoopFrame = 4096;
  // The return address, and the registers that it has saved. On Arm they come first in a frame.
  constexpr uint64_t kCallersBytes = (1 + kCalleeSaved.size()) * sizeof(uint64_t);
  constexpr uint64_t kBeforeOwn = kIsArm ? kCallersBytes : 0;
  const CodeFile* interpreter = code_->find(pid_, python_->runtime().loop_start).file;
  for (auto frame = native.frames.begin(); frame != native.frames.end(); ++frame) {
    if (frame->place.file != interpreter) continue;
    if (const auto position = python_->position_among(thread.tid(), frame->registers))
      return position;
    if (!python_->runtime().is_in_loop(frame->address)) continue;
    if (frame + 1 == native.frames.end()) break;
    const std::string_view own = stack.substr(
        std::min(frame->stack_pointer + kBeforeOwn - native.frames[0].stack_pointer, stack.size()),
        std::min(frame[1].stack_pointer - frame->stack_pointer - kCallersBytes, kLargestLoopFrame));
    std::vector<uint64_t> words(own.size() / sizeof(uint64_t));
    own.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint64_t));
    return python_->position_among(thread.tid(), words);
  }
  return std::nullopt;
}

ProcessStacks::Running ProcessStacks::stack_of(const Thread& thread, const PerfSample& sample) {
  // First of all, since the thread runs on.
  python::StackRead seen = python_stack(thread);
  NativeStack native = unwind_in_map(sample.state);
  Running running;
  if (!native.frames.empty() && native.frames[0].place.file != nullptr)
    running.innermost_frame = frame_of(native.frames[0]);
  std::span<const python::Step> steps = seen.steps;
  bool stands_alone = false;
  std::optional<std::vector<python::Step>> then;
  const auto is_in_loop = [&](const NativeFrame& frame) {
    return python_->runtime().is_in_loop(frame.address);
  };
  if (seen.is_python && code_) {
    const auto position = position_in(thread, native, sample.state.stack.value_or(""));
    if (position) then = python_->steps_at(thread.tid(), *position);
    if (then) {
      seen.steps = steps = *then;
    } else if (std::ranges::any_of(native.frames, is_in_loop)) {
      // Nothing shows that the two stacks are of one moment, so Python's stands alone.
      stands_alone = true;
    } else if (native.is_whole) {
      steps = {};
    }
  }
  const Label label = label_of(thread, sample, seen, native);
  // The next instruction may be of another function, which was inlined.
  if (label.shift != 0) {
    native.frames[0].address += label.shift;
    native.frames[0].place.offset += label.shift;
  }
  // A process that is ending has no stack any more.
  const bool has_stack = !sample.in_kernel || sample.state.stack != "";
  running.stack = stands_alone ? stack_of(steps) : has_stack ? merge(native, steps) : 0;
  if (sample.in_kernel) running.stack = marked(running.stack, spool::kKernelFrame);
  running.stack = marked(running.stack, label.name);
  return running;
}

// The interpreter's own frames are left out of a stack, so what they tell goes in a label.
const char* ProcessStacks::python_label(const python::StackRead& seen, const NativeStack& native) {
  if (!seen.is_python) return nullptr;
  if (tables_.labels.loop_in_python(pid_, tables_.frames, seen.steps) == python::Loop::Spins)
    return spool::kSpinFrame;
  if (seen.collects) return spool::kCollectorFrame;
  for (const NativeFrame& frame : native.frames) {
    if (python_->runtime().is_in_loop(frame.address)) break;
    if (python_->runtime().formats_at(frame.address)) return spool::kFormattingFrame;
  }
  return nullptr;
}

Label ProcessStacks::label_of(const Thread& thread, const PerfSample& sample,
                              const python::StackRead& seen, const NativeStack& native) {
  const char* name = python_label(seen, native);
  if (name != nullptr || native.frames.empty()) return {name};
  const NativeFrame& innermost = native.frames[0];
  // Python's threads use the same objects all the time, but one after the other.
  if (python_ && !sample.in_kernel &&
      innermost.place.file == code_->find(pid_, python_->runtime().loop_start).file)
    return {};
  return tables_.labels.label_of(pid_, thread.tid(), frame_of(innermost), sample, lines_);
}

int64_t ProcessStacks::stack_of(std::span<const python::Step> steps) {
  std::vector<int64_t> frames;
  frames.reserve(steps.size());
  for (const python::Step& step : steps) frames.push_back(step.frame);
  return frames.empty() ? 0 : tables_.frames.stack(frames);
}

int64_t ProcessStacks::stack_of(const BlockedAt& place, std::span<const python::Step> steps) {
  ThreadState state;
  state.registers[kStackPointer] = place.stack_pointer;
  state.registers[kInstructionPointer] = place.address;
  const NativeStack native = unwind_in_map(state);
  if (native.frames.empty()) return 0;
  if (!place.in_system_call) return merge(native, steps);
  if (tables_.labels.loop_in_python(pid_, tables_.frames, steps) == python::Loop::Sleeps)
    return marked(merge(native, steps), spool::kPollFrame);
  state.registers[kInstructionPointer] = place.address + 1;
  return marked(merge(native, steps),
                tables_.labels.label_of_blocked(pid_, frame_of(native.frames[0]), state));
}

int64_t ProcessStacks::merge(const NativeStack& native, std::span<const python::Step> steps) {
  std::vector<int64_t> frames;  // innermost first
  const bool has_python = !steps.empty();
  const auto take_step = [&] {
    const python::Step& step = steps.back();
    frames.push_back(step.frame);
    steps = steps.first(steps.size() - 1);
    return step.is_entry;
  };
  const CodeFile* interpreter =
      has_python && code_ ? code_->find(pid_, python_->runtime().loop_start).file : nullptr;
  const auto is_in_loop = [&](const NativeFrame& frame) {
    return has_python && python_->runtime().is_in_loop(frame.address);
  };
  auto loops = std::ranges::count_if(native.frames, is_in_loop);
  for (const NativeFrame& frame : native.frames) {
    if (is_in_loop(frame)) {
      const bool takes_all = --loops == 0 && native.is_whole;
      while (!steps.empty() && (!take_step() || takes_all)) {
      }
    } else if (interpreter == nullptr || frame.place.file != interpreter ||
               (loops == 0 && native.is_whole)) {
      // Outside its outermost loop, the interpreter's file may hold a program that embeds it.
      frames.push_back(frame_of(frame));
    }
  }
  if (!native.is_whole) frames.push_back(tables_.frames.marker(spool::kCutFrame));
  // No loop was found for these. They belong just inside the frames that start every thread.
  if (!steps.empty() && native.is_whole) frames.clear();
  while (!steps.empty()) take_step();
  std::ranges::reverse(frames);
  return tables_.frames.stack(frames);
}

int64_t ProcessStacks::frame_of(const NativeFrame& frame) {
  if (frame.place.file != nullptr)
    return tables_.frames.native(frame.place.file->module, frame.place.offset);
  if (const auto known = generated_.find(frame.address); known != generated_.end())
    return known->second;
  const int64_t id = tables_.frames.generated();
  if (id == 0) return 0;
  unnamed_[frame.address] = generated_[frame.address] = id;
  if (perf_map_name_.empty()) {
    perf_map_name_ = "/tmp/perf-" + std::to_string(inner_id(proc_path(pid_, "status"))) + ".map";
    const int64_t age_ns = now_ns(CLOCK_BOOTTIME) - read_stat(pid_).value_or(Stat{}).start_boot_ns;
    born_epoch_s_ = (now_ns(CLOCK_REALTIME) - age_ns) / kSecond - 1;
  }
  if (std::exchange(named_in_round_, tables_.round) != tables_.round) name_generated_code();
  return id;
}

void ProcessStacks::name_generated_code() {
  const std::string own = proc_path(pid_, "root") + perf_map_name_;
  perf_map_.read(path_exists(own) ? own : perf_map_name_, born_epoch_s_);
  if (perf_map_.empty()) return;
  std::erase_if(unnamed_, [&](const auto& entry) {
    const catalog::GeneratedFunction* function = perf_map_.find(entry.first);
    if (function != nullptr) tables_.frames.name_generated(entry.second, *function);
    return function != nullptr;
  });
}

}  // namespace perfwrap::agent
