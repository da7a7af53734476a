// Reads and writes on pipes, sockets and eventfds, directly or through stdio.
#include <sys/socket.h>

#include <algorithm>
#include <cstdio>

#include "preload/shim/descriptors.h"
#include "preload/shim/next.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

// All of these take integers and pointers alone, so one type serves.
using Transfer = long(long, long, long, long, long, long);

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

template <class Move>
[[gnu::always_inline]] inline long through_stream(Call call, uint64_t channel, Move move) {
  if (channel == 0) return move();
  const TimedCall timed;
  const long result = move();
  timed.end(call, channel, waits::kUncounted);
  return result;
}

[[gnu::always_inline]] inline bool must_time_write(int fd) {
  if (!may_be_channel(fd)) return false;
  return known_of(fd).channel.load(std::memory_order_relaxed) == 0 || !known_of(fd).use_for(fd) ||
         !only_count_write();
}

FILE* as_stream(long argument) {
  return reinterpret_cast<FILE*>(argument);  // NOLINT(performance-no-int-to-ptr)
}

// These look at the buffer without the stream's lock. A wrong guess costs one event. glibc does not
// touch the stream for a call that moves nothing, so that may come with a null or closed one.
bool must_fill(const FILE* stream, size_t size = 1, size_t count = 1) {
  return size != 0 && count != 0 && stream != nullptr &&
         static_cast<size_t>(stream->_IO_read_end - stream->_IO_read_ptr) < size * count;
}

bool must_spill(const FILE* stream, size_t size, size_t count) {
  return size != 0 && count != 0 && stream != nullptr &&
         static_cast<size_t>(stream->_IO_buf_end - stream->_IO_write_ptr) < size * count;
}

bool must_flush(const FILE* stream) {
  return stream != nullptr && stream->_IO_write_ptr > stream->_IO_write_base;
}

uint64_t channel_of_stream(Call call, const FILE* stream) {
  // glibc's _IO_IS_FILEBUF. Without it, as in a stream of open_memstream, `_fileno` is never set.
  constexpr int kHasDescriptor = 0x2000;
  if ((stream->_flags & kHasDescriptor) == 0) return 0;
  return channel_of(stream->_fileno, call);
}

// Libraries from before POSIX 2008 may have a getline of their own, which takes no stream.
constinit NextIsGlibcs is_glibcs_getline{"getline"};

}  // namespace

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

#define PW_MOVE(name, call, flags)                                                                \
  PW_WRAP(name, may_be_channel(static_cast<int>(a)),                                              \
          return move_bytes(call, channel_of(static_cast<int>(a), call), ((flags)&MSG_PEEK) != 0, \
                            next);)

#define PW_READ(name, flags) PW_MOVE(name, Call::Read, flags)

#define PW_WRITE(name)                            \
  PW_WRAP(                                        \
      name, must_time_write(static_cast<int>(a)), \
      return move_bytes(Call::Write, channel_of(static_cast<int>(a), Call::Write), false, next);)

#define PW_EVENT(name, call) \
  PW_WRAP(name, true, return through_stream(call, channel_of(static_cast<int>(a), call), next);)

#define PW_STREAM(name, call, stream, leaves_buffer) \
  PW_WRAP(name, leaves_buffer,                       \
          return through_stream(                     \
              call, (leaves_buffer) ? channel_of_stream(call, as_stream(stream)) : 0, next);)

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
PW_EVENT(eventfd_read, Call::Read)
PW_EVENT(eventfd_write, Call::Write)
PW_STREAM(fread, Call::Read, d, must_fill(as_stream(d), b, c))
PW_STREAM(__fread_chk, Call::Read, e, must_fill(as_stream(e), c, d))
PW_STREAM(fgets, Call::Read, c, must_fill(as_stream(c)))
PW_STREAM(__fgets_chk, Call::Read, d, must_fill(as_stream(d)))
PW_STREAM(getline, Call::Read, c, is_glibcs_getline.get() && must_fill(as_stream(c)))
PW_STREAM(__getdelim, Call::Read, d, must_fill(as_stream(d)))
PW_STREAM(getc, Call::Read, a, must_fill(as_stream(a)))
PW_STREAM(fgetc, Call::Read, a, must_fill(as_stream(a)))
PW_STREAM(fwrite, Call::Write, d, must_spill(as_stream(d), b, c))
PW_STREAM(fflush, Call::Write, a, must_flush(as_stream(a)))
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace perfwrap::shim
