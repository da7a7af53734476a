#pragma once

#include "analyzer/rules/situation.h"

namespace perfwrap::rules {

// How to run with this many workers in all, in the words of whatever started the present ones.
Fix pool_size_fix(const Situation& situation, int total, const std::string& alternative = "");

}  // namespace perfwrap::rules
