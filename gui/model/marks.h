// One marker's steps, or its phases at one depth, and which of them to draw.
#pragma once

#include "gui/model/source.h"
#include "gui/model/time_view.h"

namespace perfwrap::gui {

inline constexpr int kStepsDepth = -1;

struct Spans {
  struct Span {
    Range range;
    int name = kNone;  // a step has none
    double work = 0;
  };

  std::vector<Span> list;  // in order
  Strings names;

  // "step 17", or the phase's name.
  [[nodiscard]] std::string name_of(size_t index) const;
  [[nodiscard]] size_t bytes() const { return bytes_of(list); }
};

Spans read_spans(const Run& run, const Run::Marker& marker, int depth, const Stop& stop);

// Spans from `first` on. Several share a box where each would be narrower than `least_width`.
struct SpanBox {
  size_t first = 0, count = 1;
  Range range;
};
// Takes time for each box, not for each span.
std::vector<SpanBox> span_boxes(const Spans& spans, const TimeAxis& axis, float least_width);

// Of the phases that touch the range and whose name holds `text`, in any case. They are those of
// these sorted threads, if there are any, or of no thread. With its marker's thread, if it has one.
std::optional<std::pair<Range, int>> longest_phase(const Run& run, const std::string& text,
                                                   std::span<const int> threads, Range range);

}  // namespace perfwrap::gui
