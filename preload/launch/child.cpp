#include "preload/launch/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "base/clock.h"
#include "base/file.h"

namespace perfwrap::launch {

std::vector<char*> pointers_to(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Started start(const Strings& command, const Strings& environment,
              const std::function<void()>& prepare) {
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> variables = pointers_to(environment);
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return {-1, errno};
  const File reading(ends[0]);
  File writing(ends[1]);
  const pid_t pid = fork();
  if (pid < 0) return {-1, errno};
  if (pid == 0) {
    // Out of the way of the standard three, which perfwrap may have been started without.
    const int report = fcntl(writing.fd(), F_DUPFD_CLOEXEC, 3);
    prepare();
    execvpe(arguments[0], arguments.data(), variables.data());
    const int error = errno;
    _exit(write(report, &error, sizeof(error)) > 0 ? 127 : 126);
  }
  writing = File();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(reading.fd(), &error, sizeof(error))) <= 0) return {pid, 0};
  waitpid(pid, nullptr, 0);
  return {-1, error};
}

void release_files(int output_fd) {
  const int null = open("/dev/null", O_RDWR);
  dup2(output_fd >= 0 ? output_fd : null, STDOUT_FILENO);
  dup2(null, STDIN_FILENO);
  dup2(null, STDERR_FILENO);
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(0));
    if (fd > STDERR_FILENO) fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
}

// All that perfwrap has opened itself are closed on exec.
void release_inherited_files() {
  const File null("/dev/null", O_RDWR);
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(STDERR_FILENO));
    if (fd == STDERR_FILENO || fcntl(fd, F_GETFD) != 0) continue;
    if (fd < STDERR_FILENO) dup2(null.fd(), fd);
    if (fd > STDERR_FILENO) close(fd);
  }
}

bool wait_with_deadline(pid_t child, int64_t timeout_ns, int* status) {
  const int64_t deadline_ns = now_ns() + timeout_ns;
  while (waitpid(child, status, WNOHANG) == 0) {
    if (now_ns() > deadline_ns) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
  return true;
}

}  // namespace perfwrap::launch
