// Reads and writes on pipes, sockets and eventfds.
#include <sys/socket.h>

#include <algorithm>

#include "preload/shim/transfer_wrappers.h"

namespace perfwrap::shim {
namespace {

template <class Move>
[[gnu::always_inline]] inline long move_bytes(Call call, uint64_t channel, bool peeks, Move move) {
  if (channel == 0) return move();
  const TimedCall timed;
  const long bytes = move();
  if (bytes >= 0) {
    const bool is_counted = waits::medium_of(channel) != Medium::Event && !peeks;
    timed.end(call, channel, is_counted ? std::min<long>(bytes, INT32_MAX) : waits::kUncounted);
  } else if (errno == EAGAIN) {
    note_miss();
  }
  return bytes;
}

[[gnu::always_inline]] inline bool must_time_write(int fd) {
  if (!may_be_channel(fd)) return false;
  return known_of(fd).channel.load(std::memory_order_relaxed) == 0 || !known_of(fd).use_for(fd) ||
         !only_count_write();
}

}  // namespace

#define PW_MOVE(name, call, flags)                                                                \
  PW_WRAP(name, may_be_channel(static_cast<int>(a)),                                              \
          return move_bytes(call, channel_of(static_cast<int>(a), call), ((flags)&MSG_PEEK) != 0, \
                            next);)

#define PW_READ(name, flags) PW_MOVE(name, Call::Read, flags)

#define PW_WRITE(name)                            \
  PW_WRAP(                                        \
      name, must_time_write(static_cast<int>(a)), \
      return move_bytes(Call::Write, channel_of(static_cast<int>(a), Call::Write), false, next);)

// NOLINTBEGIN(bugprone-reserved-identifier)
PW_READ(read, 0)
PW_READ(__read_chk, 0)
PW_READ(readv, 0)
PW_READ(recv, d)
PW_READ(__recv_chk, e)
PW_READ(recvfrom, d)
PW_READ(recvmsg, c)
PW_WRITE(write)
PW_WRITE(writev)
PW_WRITE(send)
PW_WRITE(sendto)
PW_WRITE(sendmsg)
PW_READ(eventfd_read, 0)
PW_WRITE(eventfd_write)
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace perfwrap::shim
