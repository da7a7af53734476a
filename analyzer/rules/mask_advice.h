// Names who set a thread's mask, and how to stop them, in their own words.
#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

struct MaskAdvice {
  Texts causes;
  Fix fix;
};

// For the mask that the thread had at this time.
MaskAdvice advise_on_mask(const Situation& situation, ThreadId thread, int64_t time_ns);

}  // namespace perfwrap::rules
