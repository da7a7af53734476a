// The function in which some threads spent their time, as a user would want it named: their own
// code rather than the library that it calls.
#pragma once

#include <functional>

#include "analyzer/ledger/measurements.h"
#include "base/typed_text.h"
#include "catalog/python.h"

namespace perfwrap::model {

struct HotSpot {
  SourcePlace place;
  std::string module;  // of native code
  std::string callee;  // a library's function, if most of the time is spent below that
  double share = 0;
  // Where the time first divides below the callee: functions, and their shares of it.
  std::vector<std::pair<std::string, double>> parts;

  [[nodiscard]] bool is_in_own_file() const {
    return !place.file.empty() && !catalog::is_library_file(place.file);
  }
};

// The innermost of the user's functions that has half of the time, or else the one with most.
std::optional<HotSpot> hottest_in_stacks(const Measurements& model, const Weights& stacks);

// The function that has most of what `more` has beyond `less`, if one has a good part of it. Its
// share is of that difference.
std::optional<HotSpot> most_excessive(const Measurements& model, const Weights& more,
                                      const Weights& less);

// From these stacks if there are any. Else from all that the threads were seen to run, in Python or
// natively.
std::optional<HotSpot> hottest_of(const Measurements& model, const Weights& threads,
                                  const Weights& stacks);

// Whether the thread was seen at work in a Python file with this in its path. Only for wording a
// fix.
bool works_in(const Measurements& model, ThreadId thread, std::string_view path_part);

template <class Visit>
void each_frame(const Measurements& model, StackId stack, Visit visit) {
  for (PathId at = model.paths.of_stack[stack]; at != kNone; at = model.paths.list[at].caller) {
    if (const FrameId frame = model.paths.list[at].frame; frame != kNone) visit(frame);
  }
}

bool has_frame(const Measurements& model, StackId stack,
               const std::function<bool(const Frame&)>& is_such);
// The part of their time whose stacks have such a frame.
double share_through(const Measurements& model, const Weights& stacks,
                     const std::function<bool(const Frame&)>& is_such);

// "`clean_data` (corpus.py:41)"
Text hot_spot_text(const HotSpot& spot);

}  // namespace perfwrap::model
