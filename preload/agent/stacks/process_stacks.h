// Makes whole stacks of one process's threads: native frames, with Python's in the place of the
// interpreter's.
#pragma once

#include <memory>

#include "preload/agent/code/sample_labels.h"
#include "preload/agent/python/interpreter.h"
#include "preload/agent/stacks/perf_map.h"
#include "preload/agent/stacks/perf_sampler.h"
#include "preload/agent/thread.h"

namespace perfwrap::agent {

// What all processes have in common.
struct StackTables {
  explicit StackTables(Output& output) : frames(output), files(frames) {}

  Frames frames;
  CodeFiles files;
  python::Binaries binaries;
  SampleLabels labels;
  int64_t round = 0;  // of the agent's samples. What is dear is done once in each at the most.
};

class ProcessStacks {
 public:
  ProcessStacks(StackTables& tables, int pid, bool reads_python)
      : tables_(tables), pid_(pid), may_be_python_(reads_python) {}
  ProcessStacks(const ProcessStacks&) = delete;
  ProcessStacks& operator=(const ProcessStacks&) = delete;
  ~ProcessStacks();

  // In a child of fork, all lies where it did.
  void inherit(const ProcessStacks& parent);
  // Reads the memory map, and looks for Python in it.
  void examine();
  // A library was loaded, perhaps where another has been.
  void note_new_code() { is_map_old_ = true; }
  [[nodiscard]] bool has_map() const { return code_ != nullptr; }
  [[nodiscard]] bool may_load_python() const { return may_be_python_ && !python_; }
  // Why its Python cannot be read, or empty.
  [[nodiscard]] const std::string& python_problem() const { return python_problem_; }

  // Without native frames. Its steps are valid until the next look at that thread.
  python::StackRead python_stack(const Thread& thread);
  [[nodiscard]] bool has_python_threads() const {
    return python_ && python_->has_several_threads();
  }

  int64_t stack_of(std::span<const python::Step> steps);
  struct Running {
    int64_t innermost_frame = 0, stack = 0;  // 0 if unknown
  };
  Running stack_of(const Thread& thread, const PerfSample& sample);
  // Of a thread that stands still at that place.
  int64_t stack_of(const BlockedAt& place, std::span<const python::Step> steps);

  // What the interpreter was doing, as a marker, or null.
  const char* python_label(const python::StackRead& seen, const NativeStack& native = {});
  // As it is, if the marker is null.
  int64_t marked(int64_t stack, const char* marker) {
    return marker != nullptr ? tables_.frames.stack(stack, tables_.frames.marker(marker)) : stack;
  }

  void forget(const Thread& thread);

 private:
  NativeStack unwind_in_map(const ThreadState& state);
  std::optional<python::Position> position_in(const Thread& thread, const NativeStack& native,
                                              std::string_view stack);

  Label label_of(const Thread& thread, const PerfSample& sample, const python::StackRead& seen,
                 const NativeStack& native);
  int64_t merge(const NativeStack& native, std::span<const python::Step> steps);
  int64_t frame_of(const NativeFrame& frame);
  void name_generated_code();

  StackTables& tables_;
  int pid_;
  std::shared_ptr<ProcessCode> code_;
  int64_t mapped_in_round_ = -1, rounds_between_maps_ = 1;
  std::optional<python::Interpreter> python_;
  bool may_be_python_, is_map_old_ = false;
  std::string python_problem_;

  SharedLines lines_;

  PerfMap perf_map_;
  std::string perf_map_name_;
  int64_t born_epoch_s_ = 0, named_in_round_ = -1;
  std::unordered_map<uint64_t, int64_t> generated_;  // frames, by address
  std::map<uint64_t, int64_t> unnamed_;              // of those
};

}  // namespace perfwrap::agent
