#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

// How to run with this many workers in all, in the words of whatever started the present ones.
// `alternative` is a sentence with a blank at its end.
Fix pool_size_fix(const Situation& situation, int total, const Text& alternative = {});

}  // namespace perfwrap::rules
