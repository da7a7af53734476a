// What the wrappers of reads and writes have in common, for descriptors and for stdio.
#pragma once

#include "preload/shim/descriptors.h"
#include "preload/shim/next.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {

// All of these take integers and pointers alone, so one type serves.
using Transfer = long(long, long, long, long, long, long);

// Most calls are on files or stay within a stream's buffer, and jump straight on. The others go to
// `body`, which sees the arguments as a to f, and the wrapped function as `next`.
#define PW_WRAP(name, may_wait, body)                                                    \
  namespace {                                                                            \
  constinit Next<Transfer> next_##name{#name};                                           \
  [[gnu::noinline]] long timed_##name(long a, long b, long c, long d, long e, long f) {  \
    const auto next = [=] { return next_##name.get()(a, b, c, d, e, f); };               \
    body                                                                                 \
  }                                                                                      \
  }                                                                                      \
  PW_EXPORT long wrap_##name(long a, long b, long c, long d, long e, long f) asm(#name); \
  long wrap_##name(long a, long b, long c, long d, long e, long f) {                     \
    const auto next = next_##name.function.load(std::memory_order_relaxed);              \
    if (next == nullptr || (may_wait)) return timed_##name(a, b, c, d, e, f);            \
    return next(a, b, c, d, e, f);                                                       \
  }

}  // namespace perfwrap::shim
