// What the program's own marks say: its steps, its work, and its phases. Past the budget of rows,
// one row stands for several steps or spans, and the totals are still exact.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/text.h"

namespace perfwrap {

// Who made a mark, by the recording's indices. Each has its own steps, and its own nest of phases.
struct Marker {
  int node = -1;
  int process = -1, thread = -1;  // a line names no thread, and perhaps no process
  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
  auto operator<=>(const Marker& other) const = default;
};

// `count` steps in a row.
struct Step {
  Marker marker;
  int64_t end_ns = 0;
  std::optional<int64_t> duration_ns;  // since the marker's last; the first has none
  double work = 0;
  int64_t count = 1;
};

struct PhaseSpan {
  Marker marker;
  int name = -1, depth = 0;
  int64_t start_ns = 0, end_ns = 0;
  // With those of its marker and name that were left out just before it.
  int64_t count = 1, total_ns = 0;
};

// The median, the 90th and 99th percentiles, and the longest.
inline constexpr std::array<double, 4> kStepQuantiles = {0.5, 0.9, 0.99, 1};

struct Marks {
  std::vector<Step> steps;       // by end
  std::vector<PhaseSpan> spans;  // by start. One inside another of its own name is left out
  Strings phase_names;
  std::optional<double> work;
  int64_t most_steps = 0;  // of one thread, or writer of lines
  std::optional<std::array<int64_t, kStepQuantiles.size()>> step_quantiles_ns;
  int64_t unbalanced = 0;
};

}  // namespace perfwrap
