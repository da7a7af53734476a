#pragma once

#include "analyzer/model/model.h"
#include "analyzer/rules/finding.h"

namespace perfwrap::rules {

// How to run with this many workers in all, in the words of whatever started the present ones.
Fix pool_size_fix(const model::Model& model, int workers, const std::string& alternative = "");

}  // namespace perfwrap::rules
