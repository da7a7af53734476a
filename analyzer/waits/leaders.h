#pragma once

#include <set>

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

// The ranks that are no peers of the others in their world: the one with which all others exchange
// their messages, or the root whose broadcasts cause most of the waiting.
std::set<int> find_leaders(const Measurements& model);

}  // namespace perfwrap::model
