// Where one version of CPython keeps what a stack is made of: offsets in bytes, or -1 for what the
// version lacks. scripts/python_layout.c says which member each stands for.
#pragma once

#include <array>

namespace perfwrap::agent::python {

struct Layout {
  int minor_version = 0;
  int first_interpreter = -1, next_interpreter = -1, first_thread = -1;
  // Up to 3.11 the GIL lies in the runtime. Later each interpreter has a pointer to its own.
  int gil = -1, gil_size = -1, gil_holder = -1, gil_locked = -1;
  int collector = -1, collector_is_running = -1;
  int next_thread = -1, thread_interpreter = -1, thread_handle = -1, thread_tid = -1;
  int thread_frame = -1, c_frame_frame = -1;  // in 3.11 and 3.12 the first leads to the second
  int frame_caller = -1, frame_code = -1, frame_position = -1;
  int frame_owner = -1, last_python_owner = -1;  // frames of later owners are the interpreter's own
  int frame_is_entry = -1;
  int object_type = -1;
  int code_name = -1, code_file = -1, code_first_line = -1, code_lines = -1, code_instructions = -1;
  int code_qualified_name = -1;
  int code_bytes = -1;  // up to 3.10 the instructions are an object of their own
  int bytes_size = -1, bytes_data = -1;
  int text_length = -1, text_state = -1, ascii_data = -1, compact_data = -1;
  int kind_bit = -1, compact_bit = -1, ascii_bit = -1;
  int free_threaded = -1;
  // From 3.13 on, the runtime itself states some offsets, which may change in any release.
  struct Published {
    int at = -1;
    int Layout::*member = nullptr;
  };
  std::array<Published, 9> published{};
};

inline constexpr auto kLayouts = std::to_array<Layout>({
#include "preload/agent/python/layouts.inc"
});

}  // namespace perfwrap::agent::python
