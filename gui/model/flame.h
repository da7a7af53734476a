// The flame graph of some threads in a range: Python's stacks where a thread has them, and else
// native functions under their libraries.
#pragma once

#include "gui/model/source.h"

namespace perfwrap::gui {

enum class FlameKind : uint8_t { OnCpu, Blocked };

struct Flame {
  struct Box {
    std::string name, place;
    int depth = 0;
    double start_s = 0, length_s = 0;  // the start only sets it beside its siblings
    bool is_user_code = false;         // Python code that is no library's
    bool operator==(const Box& other) const = default;
  };

  std::vector<Box> boxes;  // each before what it calls, and siblings from the longest down
  double total_s = 0;
  int64_t samples = 0;
  int depths = 0;

  [[nodiscard]] size_t bytes() const { return 2 * bytes_of(boxes); }
};

// `threads` is sorted.
Flame make_flame(Source& source, std::span<const int> threads, Range range, FlameKind kind,
                 const Stop& stop);

}  // namespace perfwrap::gui
