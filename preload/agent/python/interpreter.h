// Reads the Python stacks of one process, and who has the GIL, while it runs. Every walk is bounded
// and every code object checked, so memory that changes under it costs a sample and no more.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "preload/agent/frames.h"
#include "preload/agent/python/code.h"

namespace perfwrap::agent::python {

struct StackRead {
  bool is_python = false;  // the thread is known to the interpreter
  bool torn = false;       // its stack changed while it was read
  bool holds_gil = false;
  int64_t stack = 0;
  uint64_t gil_start = 0, gil_end = 0;  // a thread that waits for the GIL sleeps on a word in here
};

class Interpreter {
 public:
  Interpreter(Frames& frames, const Runtime& runtime, int pid)
      : frames_(&frames), runtime_(runtime), pid_(pid) {}
  // For a child of fork, in which all lies where it did.
  [[nodiscard]] Interpreter for_child(int pid) const;

  // `handle` is the thread's pthread_t, or 0. `round` tells which looks belong together.
  StackRead look(int tid, uint64_t handle, int64_t round);
  void forget(int tid) { threads_.erase(tid); }
  [[nodiscard]] bool has_several_threads() const { return states_.size() > 1; }

 private:
  struct State {
    uint64_t address = 0, interpreter = 0, handle = 0, tid = 0, gil = 0;
  };
  struct Step {
    uint64_t code = 0;
    int64_t offset = 0;
    int64_t stack = 0;
  };
  struct Thread {
    State state;
    std::vector<Step> steps;  // of its last stack, outermost first
    int64_t misses = 0, next_search_round = 0;
  };
  struct KnownCode {
    Code code;
    std::unordered_map<int64_t, int64_t> frames;  // by offset
  };

  void list_states();
  bool find_state(Thread& thread, int tid, uint64_t handle, int64_t round);
  bool is_current(RemoteMemory& memory, const State& state) const;
  std::optional<std::vector<Step>> walk(RemoteMemory& memory, const State& state) const;
  std::optional<int64_t> intern(RemoteMemory& memory, std::vector<Step>& steps,
                                const std::vector<Step>& last);
  std::optional<int64_t> frame_of(RemoteMemory& memory, const Step& step);

  Frames* frames_;
  Runtime runtime_;
  int pid_;
  std::vector<State> states_;
  int64_t listed_in_round_ = -1;
  std::unordered_map<int, Thread> threads_;
  // Shared with forked children, since a key tells whether an entry still holds.
  using Codes = std::unordered_map<uint64_t, KnownCode>;  // by address
  std::shared_ptr<Codes> codes_ = std::make_shared<Codes>();
};

}  // namespace perfwrap::agent::python
