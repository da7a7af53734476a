// What the program's own marks say: its steps, its work, and its phases.
#pragma once

#include <tuple>

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

// Who made a mark. Each has its own steps, and its own nest of phases.
struct Marker {
  int node = kNone, process = kNone, thread = kNone;
  bool operator<(const Marker& other) const {
    return std::tie(node, process, thread) < std::tie(other.node, other.process, other.thread);
  }
};

struct Step {
  Marker marker;
  int64_t end_ns = 0;
  std::optional<int64_t> duration_ns;  // since the marker's last; the first has none
  double work = 0;
};

struct PhaseSpan {
  Marker marker;
  int name = kNone, depth = 0;
  int64_t start_ns = 0, end_ns = 0;
};

struct Marks {
  std::vector<Step> steps;
  std::vector<PhaseSpan> spans;  // by start. One inside another of its own name is left out
  std::optional<double> work;
  int64_t unbalanced = 0;
};

Marks read_marks(const Recording& recording);

}  // namespace perfwrap::model
