// Settings that turn on checks, traces or dumps.
#pragma once

#include "analyzer/site/risk.h"

namespace perfwrap::site {

// `settings` are NAME=value.
Risks debug_risks(const Strings& settings);

}  // namespace perfwrap::site
