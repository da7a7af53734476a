#include "preload/shim/agent_start.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "preload/shim/system.h"
#include "schemas/environment.h"

namespace perfwrap::shim {
namespace {

// A fork with no exit signal and no fork handlers.
long bare_fork() {
  return system_call(SYS_clone, 0L, 0L, 0L, 0L, 0L);
}

[[noreturn]] void leave() {
  system_call(SYS_exit_group, 0);
  __builtin_unreachable();
}

void close_everything() {
  constexpr long kCloseRange = 436;  // on every architecture; older headers lack it
  if (system_call(kCloseRange, 0U, ~0U, 0U) != 0) {
    rlimit limit{};
    system_call(SYS_prlimit64, 0, RLIMIT_NOFILE, nullptr, &limit);
    const rlim_t last = limit.rlim_cur < (1 << 17) ? limit.rlim_cur : (1 << 17);
    for (rlim_t fd = 0; fd < last; ++fd) system_call(SYS_close, fd);
  }
  for (int fd = 0; fd < 3; ++fd) system_call(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
}

bool is_variable(const char* entry, const char* name) {
  const char* rest = after(entry, name);
  return rest != nullptr && *rest == '=';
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

void detach() {
  system_call(SYS_setsid);
  close_everything();
}

void become_agent(const char* journal_path) {
  detach();
  prepare_environment();
  if (shim_path() == nullptr) return;
  static std::array<char, PATH_MAX> folder;
  copy_text(folder, shim_path());
  folder[base_name(folder.data()) - folder.data()] = 0;
  // The loader usually finds the shim through a link in a folder below the agent's.
  for (const char* name : {"../perfwrap-agent", "perfwrap-agent"}) {
    static constinit FixedText<PATH_MAX> agent;
    agent = {};
    agent << folder.data() << name;
    const std::array<const char*, 3> arguments = {agent.c_str(), journal_path, nullptr};
    system_call(SYS_execve, agent.c_str(), arguments.data(), environ);
  }
}

bool adopts_orphans() {
  int is_subreaper = 0;
  system_call(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  return own_pid() == 1 || is_subreaper != 0;
}

// An orphan becomes an ordinary child of whoever adopts it, and a program that waits for all its
// children would wait for the agent. So the process between them stays: wait() does not see that.
void stay_as_parent(long agent) {
  detach();
  system_call(SYS_chdir, "/");
  system_call(SYS_prctl, PR_SET_NAME, "perfwrap-keeper");
  system_call(SYS_wait4, agent, nullptr, __WALL, nullptr);
}

}  // namespace

void start_agent(const char* journal_path, journal::Journal& journal) {
  // None of the job's handlers may run in the copies. The agent unblocks what it needs.
  const uint64_t all = ~uint64_t{0};
  uint64_t before = 0;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
  const bool middle_stays = adopts_orphans();
  const long middle = bare_fork();
  if (middle == 0) {
    const long agent = bare_fork();
    if (agent > 0) {
      int32_t starting = 0;
      journal.agent_pid.compare_exchange_strong(starting, static_cast<int32_t>(agent));
      if (middle_stays) stay_as_parent(agent);
      leave();
    }
    if (agent == 0) become_agent(journal_path);
    journal.agent_pid = -1;
    leave();
  }
  if (middle < 0) journal.agent_pid = -1;
  if (middle > 0 && middle_stays) {
    system_call(SYS_setpgid, middle, middle);
    journal.has_keeper = 1;
  }
  if (middle > 0 && !middle_stays) system_call(SYS_wait4, middle, nullptr, __WALL, nullptr);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof(before));
}

}  // namespace perfwrap::shim
