#include "preload/launch/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <thread>

#include "common/clock.h"
#include "common/file.h"

namespace perfwrap::launch {
namespace {

// As perfwrap was started. They stay changed after a recording, and a sweep makes several.
struct Dispositions {
  struct sigaction on_child, on_file_size;
};

const Dispositions& first_dispositions() {
  static const Dispositions first = [] {
    Dispositions found{};
    sigaction(SIGCHLD, nullptr, &found.on_child);
    sigaction(SIGXFSZ, nullptr, &found.on_file_size);
    return found;
  }();
  return first;
}

}  // namespace

std::vector<char*> pointers_to(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

bool is_ignored(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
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

void let_go_of_files(int output_fd) {
  const int null = open("/dev/null", O_RDWR);
  dup2(output_fd >= 0 ? output_fd : null, STDOUT_FILENO);
  dup2(null, STDIN_FILENO);
  dup2(null, STDERR_FILENO);
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const auto fd = static_cast<int>(parse_integer(name).value_or(0));
    if (fd > STDERR_FILENO) fcntl(fd, F_SETFD, FD_CLOEXEC);
  }
}

SignalRelay::SignalRelay() {
  sigemptyset(&relayed_);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD}) {
    sigaddset(&relayed_, signal);
  }
  sigprocmask(SIG_BLOCK, &relayed_, &mask_before_);
  first_dispositions();
  // With SIGCHLD ignored the command's status would be thrown away.
  struct sigaction action {};
  sigaction(SIGCHLD, &action, nullptr);
  action.sa_handler = SIG_IGN;
  sigaction(SIGXFSZ, &action, nullptr);
}

// Signals that came after the command ended were meant for it, and must not replace its status.
SignalRelay::~SignalRelay() {
  const timespec no_wait{};
  while (sigtimedwait(&relayed_, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void SignalRelay::restore() const {
  sigaction(SIGCHLD, &first_dispositions().on_child, nullptr);
  sigaction(SIGXFSZ, &first_dispositions().on_file_size, nullptr);
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

siginfo_t SignalRelay::wait_for(pid_t child, Witness& witness) {
  for (;;) {
    siginfo_t ended{};
    const int result = waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (result != 0 || ended.si_pid == child) return ended;
    siginfo_t received{};
    if (sigwaitinfo(&relayed_, &received) < 0 || received.si_signo == SIGCHLD) continue;
    sigaddset(&received_, received.si_signo);
    // The terminal sends Ctrl-C to the command as well, and a second one would make srun abort.
    const bool from_keyboard = received.si_code == SI_KERNEL &&
                               (received.si_signo == SIGINT || received.si_signo == SIGQUIT);
    const bool has_it = witness.also_got(received.si_signo) && getpgid(child) == getpgrp();
    if (!from_keyboard && !has_it && received.si_pid != child) kill(child, received.si_signo);
  }
}

bool SignalRelay::outlive(pid_t helper) {
  int status = 0;
  while (waitpid(helper, &status, WNOHANG) == 0) {
    if (const int signal = sigwaitinfo(&relayed_, nullptr); signal > 0)
      sigaddset(&received_, signal);
    if (interruption() != 0) kill(helper, SIGKILL);
  }
  return WIFEXITED(status);
}

int SignalRelay::interruption() const {
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : kInterruptions) {
    if (!is_ignored(signal) &&
        (sigismember(&received_, signal) == 1 || sigismember(&pending, signal) == 1))
      return signal;
  }
  return 0;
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
