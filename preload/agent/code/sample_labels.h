// Labels a sample by the code at its address, which tells what no function's name does: a spin
// loop, a page fault, or a fight over a cache line.
#pragma once

#include "preload/agent/code/shared_lines.h"
#include "preload/agent/code/surrounding_code.h"
#include "preload/agent/python/interpreter.h"
#include "preload/agent/python/spin_lines.h"
#include "preload/agent/stacks/perf_sampler.h"

namespace perfwrap::agent {

struct Label {
  const char* name = nullptr;  // one of those in brackets that schemas/spool.h lists
  int64_t shift = 0;           // from the sample's address to the instruction that it waited for
};

class SampleLabels {
 public:
  // `frame` stands for the sample's address, in any process. Its code is read at its second sample,
  // since a large program has many addresses that come only once. That takes about 10 µs.
  Label label_of(int pid, int tid, int64_t frame, const PerfSample& sample, SharedLines& lines);
  const char* label_of_blocked(int pid, int64_t frame, const ThreadState& state);
  // Around the innermost of the user's lines. Its file is read once the line has had a few samples.
  python::Loop loop_in_python(int pid, const Frames& frames, std::span<const python::Step> steps);

 private:
  const CodeFacts* facts_of(int pid, int64_t frame, const PerfSample& sample);

  std::unordered_map<int64_t, std::optional<CodeFacts>> known_;  // by frame
  struct Line {
    int samples = 0;
    python::Loop loop = python::Loop::Works;
  };
  std::unordered_map<int64_t, Line> python_lines_;  // likewise
};

}  // namespace perfwrap::agent
