// The futex calls that a program makes through syscall(). Async-signal-safe.
#pragma once

namespace perfwrap::shim {

// Makes the call through `next`, and notes it if it waits or wakes.
long watch_futex(long (*next)(long, long, long, long, long, long, long), long word, long operation,
                 long c, long d, long e, long f);

}  // namespace perfwrap::shim
