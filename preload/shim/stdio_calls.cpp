// Reads and writes through stdio. glibc makes the system calls itself, where no wrapper sees them,
// so a stream's buffer has to tell which calls reach a pipe or a socket.
//
// The buffer is looked at without the stream's lock. A wrong guess costs one event. glibc does not
// touch the stream for a call that moves nothing, so that may come with a null or closed one.
#include <cstdarg>
#include <cstdio>

#include "preload/shim/transfer_wrappers.h"
#include "preload/shim/variadic.h"

namespace perfwrap::shim {
namespace {

// Among glibc's flags of a stream: _IO_UNBUFFERED or _IO_LINE_BUF, _IO_ERR_SEEN, and
// _IO_IS_FILEBUF. Without the last, as in a stream of open_memstream, `_fileno` is never set.
constexpr int kWritesSoon = 0x2 | 0x200, kHasFailed = 0x20, kHasDescriptor = 0x2000;
// A call that does not say how much text it moves is taken to move no more.
constexpr size_t kLongestText = 256;

FILE* as_stream(long argument) {
  return reinterpret_cast<FILE*>(argument);  // NOLINT(performance-no-int-to-ptr)
}

bool must_fill(const FILE* stream, size_t size = 1, size_t count = 1) {
  return size != 0 && count != 0 && stream != nullptr &&
         static_cast<size_t>(stream->_IO_read_end - stream->_IO_read_ptr) < size * count;
}

ptrdiff_t unwritten(const FILE* stream) {
  return stream->_IO_write_ptr - stream->_IO_write_base;
}

bool must_spill(const FILE* stream, size_t size, size_t count = 1) {
  return static_cast<size_t>(stream->_IO_buf_end - stream->_IO_write_ptr) < size * count;
}

bool may_write(const FILE* stream, size_t size, size_t count = 1) {
  return size != 0 && count != 0 && stream != nullptr &&
         ((stream->_flags & kWritesSoon) != 0 || must_spill(stream, size, count));
}

uint64_t channel_of_stream(Call call, const FILE* stream) {
  return (stream->_flags & kHasDescriptor) != 0 ? channel_of(stream->_fileno, call) : 0;
}

// It has written if the buffer holds no more than before, or if `is_sure`.
template <class Put>
[[gnu::always_inline]] inline long put_into(const FILE* stream, bool is_sure, Put put) {
  const uint64_t channel = channel_of_stream(Call::Write, stream);
  if (channel == 0) return put();
  const ptrdiff_t before = unwritten(stream);
  const TimedCall timed;
  const long result = put();
  if (is_sure || unwritten(stream) <= before) timed.end(Call::Write, channel, waits::kUncounted);
  return result;
}

template <class Put>
int print_to(const FILE* stream, Put put) {
  return static_cast<int>(put_into(stream, false, put));
}

// It has read unless it only went on within what the buffer held.
template <class Get>
[[gnu::always_inline]] inline long get_from(const FILE* stream, Get get) {
  const uint64_t channel = channel_of_stream(Call::Read, stream);
  if (channel == 0) return get();
  const char* at = stream->_IO_read_ptr;
  const char* end = stream->_IO_read_end;
  const TimedCall timed;
  const long result = get();
  if ((stream->_flags & kHasFailed) != 0 && errno == EAGAIN &&
      stream->_IO_read_end == stream->_IO_read_base) {
    note_miss();
  } else if (at == end || stream->_IO_read_ptr <= at || stream->_IO_read_end != end) {
    timed.end(Call::Read, channel, waits::kUncounted);
  }
  return result;
}

using Scan = int(FILE*, const char*, va_list);

int scan_from(FILE* stream, Next<Scan>& scan, const char* format, va_list arguments) {
  return static_cast<int>(get_from(stream, [&] { return scan.get()(stream, format, arguments); }));
}

bool may_wait(Call call, const FILE* stream) {
  return (call == Call::Read ? must_fill(stream, kLongestText) : may_write(stream, kLongestText)) &&
         channel_of_stream(call, stream) != 0;
}

// Libraries from before POSIX 2008 may have a getline of their own, which takes no stream.
constinit NextIsGlibcs is_glibcs_getline{"getline"};
constinit Next<Scan> next_vfscanf{"vfscanf"}, next_c99_vfscanf{"__isoc99_vfscanf"},
    next_c23_vfscanf{"__isoc23_vfscanf"};
constinit Next<int(FILE*, const char*, va_list)> next_vfprintf{"vfprintf"};
constinit Next<int(FILE*, int, const char*, va_list)> next_checked_vfprintf{"__vfprintf_chk"};

}  // namespace

#define PW_GET(name, stream, leaves_buffer) \
  PW_WRAP(name, leaves_buffer, return (leaves_buffer) ? get_from(stream, next) : next();)

#define PW_PUT(name, stream, leaves_buffer, is_sure) \
  PW_WRAP(name, leaves_buffer, return (leaves_buffer) ? put_into(stream, is_sure, next) : next();)

// A call that may wait goes to glibc's twin that takes a va_list, which `call_twin` sees as
// `arguments`. Any other goes on as it is. `stream` sees the first argument as `first`.
#define PW_FORMATTED(name, call, stream, parameters, call_twin)                         \
  namespace {                                                                           \
  constinit Next<void()> next_##name{#name};                                            \
  constinit NextIsGlibcs is_glibcs_##name{#name};                                       \
  int timed_##name parameters {                                                         \
    va_list arguments;                                                                  \
    va_start(arguments, format);                                                        \
    const int result = call_twin;                                                       \
    va_end(arguments);                                                                  \
    return result;                                                                      \
  }                                                                                     \
  }                                                                                     \
  extern "C" [[gnu::used]] void* perfwrap_choose_##name([[maybe_unused]] FILE* first) { \
    return is_glibcs_##name.get() && may_wait(call, stream)                             \
               ? reinterpret_cast<void*>(timed_##name)                                  \
               : reinterpret_cast<void*>(next_##name.get());                            \
  }

#define PW_SCANS(scanf, fscanf, twin)                                             \
  PW_FORMATTED(scanf, Call::Read, stdin, (const char* format, ...),               \
               scan_from(stdin, twin, format, arguments))                         \
  PW_FORMATTED(fscanf, Call::Read, first, (FILE * file, const char* format, ...), \
               scan_from(file, twin, format, arguments))

#define PW_PRINT(name, stream, file, parameters, twin, ...) \
  PW_FORMATTED(name, Call::Write, stream, parameters,       \
               print_to(file, [&] { return twin.get()(file, __VA_ARGS__, arguments); }))

#define PW_ENTRY(name) PW_VARIADIC(#name, "perfwrap_choose_" #name)

// NOLINTBEGIN(bugprone-reserved-identifier)
PW_GET(fread, as_stream(d), must_fill(as_stream(d), b, c))
PW_GET(__fread_chk, as_stream(e), must_fill(as_stream(e), c, d))
PW_GET(fgets, as_stream(c), must_fill(as_stream(c)))
PW_GET(__fgets_chk, as_stream(d), must_fill(as_stream(d)))
PW_GET(getline, as_stream(c), is_glibcs_getline.get() && must_fill(as_stream(c)))
PW_GET(__getdelim, as_stream(d), must_fill(as_stream(d)))
PW_GET(getc, as_stream(a), must_fill(as_stream(a)))
PW_GET(fgetc, as_stream(a), must_fill(as_stream(a)))
PW_GET(getchar, stdin, must_fill(stdin))
PW_PUT(fwrite, as_stream(d), may_write(as_stream(d), b, c), must_spill(as_stream(d), b, c))
PW_PUT(fflush, as_stream(a), as_stream(a) != nullptr && unwritten(as_stream(a)) > 0, true)
PW_PUT(fputs, as_stream(b), may_write(as_stream(b), kLongestText), false)
PW_PUT(puts, stdout, may_write(stdout, kLongestText), false)
PW_PUT(putc, as_stream(b), may_write(as_stream(b), 1), false)
PW_PUT(fputc, as_stream(b), may_write(as_stream(b), 1), false)
PW_PUT(putchar, stdout, may_write(stdout, 1), false)

PW_SCANS(scanf, fscanf, next_vfscanf)
PW_SCANS(__isoc99_scanf, __isoc99_fscanf, next_c99_vfscanf)
PW_SCANS(__isoc23_scanf, __isoc23_fscanf, next_c23_vfscanf)
PW_PRINT(printf, stdout, stdout, (const char* format, ...), next_vfprintf, format)
PW_PRINT(fprintf, first, file, (FILE * file, const char* format, ...), next_vfprintf, format)
PW_PRINT(__printf_chk, stdout, stdout, (int flag, const char* format, ...), next_checked_vfprintf,
         flag, format)
PW_PRINT(__fprintf_chk, first, file, (FILE * file, int flag, const char* format, ...),
         next_checked_vfprintf, flag, format)
PW_ENTRY(scanf);
PW_ENTRY(fscanf);
PW_ENTRY(__isoc99_scanf);
PW_ENTRY(__isoc99_fscanf);
PW_VARIADIC_VERSION("__isoc23_scanf", 38, "perfwrap_choose___isoc23_scanf");
PW_VARIADIC_VERSION("__isoc23_fscanf", 38, "perfwrap_choose___isoc23_fscanf");
PW_ENTRY(printf);
PW_ENTRY(fprintf);
PW_ENTRY(__printf_chk);
PW_ENTRY(__fprintf_chk);
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace perfwrap::shim
