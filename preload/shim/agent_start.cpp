#include "preload/shim/agent_start.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "preload/shim/system.h"
#include "schemas/settings.h"

namespace perfwrap::shim {
namespace {

// A fork with no exit signal and no fork handlers.
long bare_fork() {
  return syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
}

[[noreturn]] void leave() {
  syscall(SYS_exit_group, 0);
  __builtin_unreachable();
}

void close_everything() {
  constexpr long kCloseRange = 436;  // on every architecture; older headers lack it
  if (syscall(kCloseRange, 0U, ~0U, 0U) != 0) {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    const rlim_t last = limit.rlim_cur < (1 << 17) ? limit.rlim_cur : (1 << 17);
    for (rlim_t fd = 0; fd < last; ++fd) syscall(SYS_close, fd);
  }
  for (int fd = 0; fd < 3; ++fd) syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
}

bool is_variable(const char* entry, const char* name) {
  const size_t length = strlen(name);
  return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

// Runs in a copy of the process, which is therefore free to edit its environment in place.
void prepare_environment() {
  const char* library_path = getenv(kLibraryPathVariable);
  const size_t name_length = strlen("LD_LIBRARY_PATH=");
  char** kept = environ;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    // Without the id, the shim does nothing in the agent.
    if (is_variable(*entry, kIdVariable) || is_variable(*entry, "LD_LIBRARY_PATH")) continue;
    *kept = *entry;
    if (is_variable(*entry, kLibraryPathVariable)) {
      *kept = const_cast<char*>(library_path) - name_length;
      memcpy(*kept, "LD_LIBRARY_PATH=", name_length);
    }
    ++kept;
  }
  *kept = nullptr;
}

void become_agent(const char* journal_path) {
  setsid();
  close_everything();
  prepare_environment();
  const char* shim = module_at(reinterpret_cast<void*>(&start_agent)).path;
  if (shim == nullptr || strlen(shim) >= PATH_MAX) return;
  static std::array<char, PATH_MAX + 32> agent;
  copy_text(agent, shim);
  const char name[] = "perfwrap-agent";
  memcpy(&agent[base_name(shim) - shim], name, sizeof(name));
  const std::array<const char*, 3> arguments = {agent.data(), journal_path, nullptr};
  syscall(SYS_execve, agent.data(), arguments.data(), environ);
}

}  // namespace

void start_agent(const char* journal_path, journal::Journal& journal) {
  // None of the job's handlers may run in the copies. The agent unblocks what it needs.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const long middle = bare_fork();
  if (middle == 0) {
    const long agent = bare_fork();
    if (agent > 0) {
      int32_t starting = 0;
      journal.agent_pid.compare_exchange_strong(starting, static_cast<int32_t>(agent));
      leave();
    }
    if (agent == 0) become_agent(journal_path);
    journal.agent_pid = -1;
    leave();
  }
  if (middle > 0) {
    syscall(SYS_wait4, middle, nullptr, __WALL, nullptr);
  } else {
    journal.agent_pid = -1;
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace perfwrap::shim
