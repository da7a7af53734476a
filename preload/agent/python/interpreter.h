// Reads the Python stacks of one process, and who has the GIL, while it runs. Every walk is bounded
// and every code object checked, so memory that changes under it costs a sample and no more.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <unordered_map>
#include <vector>

#include "preload/agent/python/code.h"
#include "preload/agent/stacks/frames.h"

namespace perfwrap::agent::python {

// One frame of a Python stack.
struct Step {
  uint64_t code = 0;      // 0 for the one that stands for the outer frames of a very deep stack
  int64_t offset = 0;     // of its instruction, in bytes
  bool is_entry = false;  // native code called it, and so it began a loop of the interpreter
  int64_t frame = 0;
};

struct Position {
  uint64_t code = 0;
  std::optional<int64_t> offset;
};

struct StackRead {
  bool is_python = false;  // the thread is known to the interpreter
  bool torn = false;       // its stack changed while it was read
  bool holds_gil = false;
  bool collects = false;                // garbage
  std::span<const Step> steps;          // outermost first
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
  // The instruction before the one that these words point to, if they agree on a function in which
  // the thread has been seen.
  std::optional<Position> position_among(int tid, std::span<const uint64_t> words);
  // The thread's stack as it was a moment before the last look, when it was at that position. Its
  // callers are those of the latest look that found the thread in that function.
  std::optional<std::vector<Step>> steps_at(int tid, const Position& position);
  [[nodiscard]] const Runtime& runtime() const { return runtime_; }
  void forget(int tid) { threads_.erase(tid); }
  [[nodiscard]] bool has_several_threads() const { return states_.size() > 1; }

 private:
  struct State {
    uint64_t address = 0, interpreter = 0, handle = 0, tid = 0, gil = 0;
  };
  using Steps = std::shared_ptr<const std::vector<Step>>;  // outermost first
  struct Thread {
    State state;
    Steps steps = std::make_shared<std::vector<Step>>();  // of its last stack
    std::unordered_map<uint64_t, Steps> latest;           // by code: the last stack that had it
    std::vector<uint64_t> pieces;                         // of memory, that the last look used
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
  bool find_frames(RemoteMemory& memory, std::vector<Step>& steps, const std::vector<Step>& last);
  static void remember(Thread& thread, std::vector<Step> steps);
  std::optional<Position> position_of(const Thread& thread, uint64_t word);
  std::optional<int64_t> frame_of(RemoteMemory& memory, const Step& step);

  Frames* frames_;
  Runtime runtime_;
  int pid_;
  std::vector<State> states_;
  int64_t listed_in_round_ = -1;
  std::unordered_map<int, Thread> threads_;
  // Shared with forked children, since a key tells whether an entry still holds.
  struct Codes {
    std::unordered_map<uint64_t, KnownCode> by_address;
    // By where their instructions start. In 3.10, functions with the same instructions share them.
    std::map<uint64_t, std::set<uint64_t>> addresses;
  };
  std::shared_ptr<Codes> codes_ = std::make_shared<Codes>();
};

}  // namespace perfwrap::agent::python
