#include "preload/shim/totals.h"

#include <sys/stat.h>

#include "preload/shim/system.h"

namespace perfwrap::shim {
namespace {

uint64_t to_ns(timeval time) {
  return time.tv_sec * 1'000'000'000ULL + time.tv_usec * 1000ULL;
}

}  // namespace

rusage usage_of(int who) {
  rusage usage{};
  system_call(SYS_getrusage, who, &usage);
  return usage;
}

uint64_t cpu_ns_of(const rusage& usage) {
  return to_ns(usage.ru_utime) + to_ns(usage.ru_stime);
}

journal::Totals own_totals() {
  constexpr uint64_t kBlockBytes = 512;
  const rusage usage = usage_of(RUSAGE_THREAD);
  // The clock, since the other sources lag by up to a tick, which is all that many threads live.
  return {.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
          .slices = static_cast<uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw + 1),
          .kernel_ns = to_ns(usage.ru_stime),
          .storage_read_bytes = usage.ru_inblock * kBlockBytes,
          .storage_written_bytes = usage.ru_oublock * kBlockBytes,
          .voluntary_switches = static_cast<uint64_t>(usage.ru_nvcsw)};
}

// The folder has a link for each thread, and the two that any folder has.
bool is_only_thread() {
  struct stat folder {};
  return system_call(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &folder, 0) == 0 &&
         folder.st_nlink == 3;
}

bool add_from_proc(journal::Totals& totals, int32_t own_tid) {
  std::array<char, 256> buffer;
  const auto read = [&](const char* name) {
    const auto path = FixedText<64>()
                      << "/proc/self/task/" << static_cast<uint64_t>(own_tid) << name;
    return read_small_file(path.c_str(), buffer.data(), buffer.size()) ? buffer.data() : nullptr;
  };
  const char* text = read("/schedstat");
  if (text == nullptr) return false;
  next_number(text);
  totals.queue_ns = next_number(text);
  totals.slices = next_number(text);
  text = read("/io");
  if (text == nullptr) return true;
  totals.read_bytes = next_number(text);
  totals.written_bytes = next_number(text);
  next_number(text);
  totals.writes = next_number(text);
  return true;
}

}  // namespace perfwrap::shim
