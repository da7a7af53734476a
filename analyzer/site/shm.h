// The size of /dev/shm.
#pragma once

#include "analyzer/site/risk.h"

namespace perfwrap::site {

bool has_small_shm(const Site& site);
// How to get a larger one.
Fix shm_fix(const Site& site);
// Before anything has used it.
Risks shm_risks(const Site& site);

}  // namespace perfwrap::site
