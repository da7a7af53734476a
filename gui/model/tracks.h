// The curves under the timeline: the pace, memory, GPUs, counters and network traffic.
#pragma once

#include "gui/model/source.h"

namespace perfwrap::gui {

struct Curve {
  enum Unit : uint8_t { kBytes, kBytesPerSecond, kPerSecond, kRatio };

  std::string name, meaning;
  Unit unit = kRatio;
  double slot_ns = 1;
  std::vector<float> values;  // by slot; NaN where nothing was measured
  float most = 0;

  [[nodiscard]] size_t heap_bytes() const { return values.capacity() * sizeof(float); }
  // The mean of the slots that the range touches. NaN if none was measured.
  [[nodiscard]] float mean(double from_ns, double to_ns) const;
  [[nodiscard]] std::string text(float value) const;
};

// Of these threads, their processes and their nodes. `threads` is sorted, and none is the whole
// job.
std::vector<Curve> make_curves(const Run& run, std::span<const int> threads, const Stop& stop);

}  // namespace perfwrap::gui
