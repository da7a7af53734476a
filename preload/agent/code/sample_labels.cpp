#include "preload/agent/code/sample_labels.h"

#include <sys/stat.h>

#include "preload/agent/proc.h"
#include "preload/agent/remote_memory.h"
#include "schemas/spool.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kMostKnownFrames = 8192;
// A thread that loses a tenth of its time at one line is found there within so many periods.
constexpr int64_t kPeriodsOfReach = 24;

uint64_t address_of(const MemoryOperand& memory, const Registers& registers) {
  // DWARF numbers only the first registers of x86-64 differently than the processor.
  constexpr std::array kRenumbered = {0, 2, 1, 3, 7, 6, 4, 5};
  const auto value_of = [&](int number) -> uint64_t {
    if (number == kNoRegister) return 0;
    if (!kIsArm && number < std::ssize(kRenumbered)) number = kRenumbered[number];
    return registers[number].value_or(0);
  };
  return (memory.is_relative ? *registers[kInstructionPointer] : value_of(memory.base)) +
         value_of(memory.index) * memory.scale + memory.displacement;
}

std::string source_of(int pid, const std::string& path) {
  constexpr off_t kLargestSource = 1 << 20;
  const std::string seen_by_job = proc_path(pid, "root") + path;
  struct stat info {};
  return stat(seen_by_job.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
                 info.st_size <= kLargestSource
             ? read_file(seen_by_job).value_or("")
             : "";
}

}  // namespace

python::Loop SampleLabels::loop_in_python(int pid, const Frames& frames,
                                          std::span<const python::Step> steps) {
  constexpr int kSamplesOfBusyLine = 4;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const Frames::PythonPlace* place = frames.users_python(step->frame);
    if (place == nullptr) continue;
    Line& line = python_lines_[step->frame];
    if (line.samples < kSamplesOfBusyLine && ++line.samples == kSamplesOfBusyLine)
      line.loop = python::loop_around(source_of(pid, std::get<2>(*place)), std::get<0>(*place));
    return line.loop;
  }
  return python::Loop::Works;
}

const CodeFacts* SampleLabels::facts_of(int pid, int64_t frame, const PerfSample& sample) {
  if (known_.size() >= kMostKnownFrames) known_.clear();
  const auto [entry, is_new] = known_.try_emplace(frame);
  if (!entry->second && (!is_new || sample.in_kernel)) {
    RemoteMemory memory(pid);
    const std::string code =
        memory.bytes(*sample.state.registers[kInstructionPointer] - kCodeReach, 2 * kCodeReach);
    if (!memory.failed()) entry->second = describe_code(code, kCodeReach, kIsArm ? kAarch64 : kX86);
  }
  return entry->second ? &*entry->second : nullptr;
}

const char* SampleLabels::label_of_blocked(int pid, int64_t frame, const ThreadState& state) {
  const CodeFacts* facts = kCanUnwind && frame != 0
                               ? facts_of(pid, frame, {.in_kernel = true, .state = state})
                               : nullptr;
  return facts != nullptr && facts->loop == CodeFacts::kSleepsForLock ? spool::kLockFrame : nullptr;
}

Label SampleLabels::label_of(int pid, int tid, int64_t frame, const PerfSample& sample,
                             SharedLines& lines) {
  if (sample.is_fault) return {spool::kPageFaultFrame};
  const CodeFacts* facts = kCanUnwind && frame != 0 ? facts_of(pid, frame, sample) : nullptr;
  if (facts == nullptr) return {};
  if (facts->loop == CodeFacts::kSleepsForLock) return {spool::kLockFrame};
  // Besides system calls and faults, only interrupts lead into the kernel, and those are short.
  if (sample.in_kernel)
    return {facts->follows_system_call || facts->loop != CodeFacts::kNone ? nullptr
                                                                          : spool::kPageFaultFrame};
  if (facts->loop == CodeFacts::kSpins) return {spool::kSpinFrame};
  if (facts->loop == CodeFacts::kSpinsForLock) return {spool::kLockFrame};
  if (!facts->memory || !lines.add(address_of(*facts->memory, sample.state.registers),
                                   {tid, sample.cpu, sample.time_ns, facts->writes},
                                   kPeriodsOfReach * sample.period_ns))
    return {};
  return {facts->loop == CodeFacts::kTriesLock ? spool::kLockFrame : spool::kSharedLineFrame,
          facts->access_at};
}

}  // namespace perfwrap::agent
