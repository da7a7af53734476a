#include "preload/agent/perf_event.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace perfwrap::agent {

File open_perf_event(perf_event_attr event, int tid, InKernel in_kernel) {
  event.size = sizeof(event);
  event.exclude_kernel = in_kernel == InKernel::Not ? 1 : 0;
  event.exclude_hv = 1;
  return File(
      static_cast<int>(syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

std::string why_perf_failed(int error) {
  if (error == EACCES || error == EPERM) {
    const auto level =
        parse_integer(read_file("/proc/sys/kernel/perf_event_paranoid").value_or(""));
    if (level && *level > 2) {
      return "perf_event_paranoid is " + std::to_string(*level) +
             "; an administrator can set it to 2";
    }
    return "perf_event_open is forbidden here, as it is in most containers";
  }
  if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP) {
    return "the processor offers none here, which is usual in a virtual machine";
  }
  return std::string("perf_event_open failed: ") + strerror(error);
}

}  // namespace perfwrap::agent
