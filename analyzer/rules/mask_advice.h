// Names who set a thread's mask, and how to stop them, in their own words.
#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

// For the mask that the thread had at this time: adds to the evidence, and sets the fix.
void explain_mask(const Situation& situation, ThreadId thread, int64_t time_ns, Finding& finding);

}  // namespace perfwrap::rules
