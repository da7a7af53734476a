#pragma once

#include <linux/perf_event.h>

#include <string>

#include "base/file.h"

namespace perfwrap::agent {

enum class InKernel : uint8_t { Not, Too };

// Opens the event for a thread; 0 is the caller. On failure errno says why.
File open_perf_event(perf_event_attr event, int tid, InKernel in_kernel = InKernel::Not);

// That errno in words, with the remedy if there is one.
std::string why_perf_failed(int error);

}  // namespace perfwrap::agent
