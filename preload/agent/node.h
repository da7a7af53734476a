#pragma once

#include "schemas/spool.h"

namespace perfwrap::agent {

// The machine, through hwloc. Call it with the mask widened: the allowed CPUs are read from it.
spool::Node describe_node();

// Times a short fixed kernel in this thread's CPU time, so that the cores of two machines can be
// compared without counters. Each attempt takes about 0.2 ms.
spool::Probe probe_core_speed(int attempts);

}  // namespace perfwrap::agent
