#include "preload/shim/futexes.h"

#include <linux/futex.h>

#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {

long watch_futex(long (*next)(long, long, long, long, long, long, long), long word, long operation,
                 long c, long d, long e, long f) {
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  const uint64_t channel = waits::make_channel(
      (operation & FUTEX_PRIVATE_FLAG) != 0 ? Medium::Memory : Medium::SharedMemory, word);
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET)
    note_now(static_cast<int>(c) == 1 ? Call::WakeOne : Call::WakeAll, channel);
  if ((command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || !notes_waits())
    return next(SYS_futex, word, operation, c, d, e, f);
  const TimedCall call;
  const long result = next(SYS_futex, word, operation, c, d, e, f);
  if (result == 0 || errno == ETIMEDOUT)
    call.end(result == 0 ? Call::Await : Call::TimedOut, channel);
  return result;
}

}  // namespace perfwrap::shim
