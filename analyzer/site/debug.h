// Settings that turn on checks, traces or dumps.
#pragma once

#include "analyzer/site/site.h"

namespace perfwrap::site {

// `settings` are NAME=value. Each summary starts with its setting's name.
Risks debug_risks(const Strings& settings);

}  // namespace perfwrap::site
