#pragma once

#include <linux/perf_event.h>

#include <string>

#include "base/file.h"

namespace perfwrap::agent {

// Opens the event for what a thread does outside the kernel; 0 is the caller. On failure errno says
// why.
File open_perf_event(perf_event_attr event, int tid);

// That errno in words, with the remedy if there is one.
std::string why_perf_failed(int error);

}  // namespace perfwrap::agent
