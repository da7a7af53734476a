// perfwrap-agent JOURNAL [LAUNCHER_PID [PID]]   records one node and step, or a running process
// perfwrap-agent --check-counters LIST          prints why the list cannot be used, if it cannot
// perfwrap-agent --gpus                         tells another agent what NVML says
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/cpu_set.h"
#include "base/error.h"
#include "preload/agent/agent.h"
#include "preload/agent/counters.h"
#include "preload/agent/site/nvml.h"
#include "schemas/environment.h"

namespace perfwrap::agent {
namespace {

volatile std::sig_atomic_t warnings = 0;

// Slurm signals every process of a step, and SIGKILL follows. Until then the job is still to be
// recorded.
void outlive_signals() {
  sigset_t others;
  sigfillset(&others);
  struct sigaction action {};
  action.sa_handler = [](int) { warnings = warnings + 1; };
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
    sigaction(signal, &action, nullptr);
    sigdelset(&others, signal);
  }
  // Any other that the step is sent stays pending. A real fault ends the agent even so.
  sigprocmask(SIG_SETMASK, &others, nullptr);
}

void shed_inherited_limits() {
  // The kernel narrows this to the cpuset.
  std::array<uint64_t, CpuSet::kMaxCpus / 64> all;
  all.fill(UINT64_MAX);
  syscall(SYS_sched_setaffinity, 0, sizeof(all), all.data());
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // A working folder that is held open cannot be unmounted.
  if (chdir("/") != 0) throw Error("cannot leave the working folder");
}

// From Linux 6.12 on, a task that asks for short time slices gets a CPU as soon as it wakes, and
// no larger share of it. Samples are then taken when they are due, and not when a worker yields.
void ask_for_short_slices() {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) != 0 ||
      attributes.policy != SCHED_OTHER)
    return;
  attributes.slice_ns = 300'000;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

std::string variable(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

int dispatch(const Strings& arguments) {
  if (arguments.size() == 2 && arguments[0] == "--check-counters") {
    const auto problem = check_counter_names(arguments[1]);
    if (problem) puts(problem->c_str());
    return problem ? 1 : 0;
  }
  if (arguments == Strings{kGpuReaderOption}) return report_gpus(STDOUT_FILENO);
  if (arguments.empty() || arguments.size() > 3 || variable(kRunVariable).empty()) {
    throw Error("this program is started by perfwrap, not by hand");
  }
  outlive_signals();
  shed_inherited_limits();
  ask_for_short_slices();
  const auto pid_at = [&](size_t at) {
    return static_cast<int>(at < arguments.size() ? parse_integer(arguments[at]).value_or(0) : 0);
  };
  run({.journal_path = arguments[0],
       .run_folder = variable(kRunVariable),
       .counters = variable(kCountersVariable),
       .stacks = variable(kStacksVariable),
       .marks_path = variable(kMarksVariable),
       .max_size_bytes = parse_integer(variable(kMaxSizeVariable)).value_or(0),
       .waits_from_ns = parse_integer(variable(kWaitsVariable)),
       .launcher_pid = pid_at(1),
       .attached_pid = pid_at(2)},
      warnings);
  return 0;
}

}  // namespace
}  // namespace perfwrap::agent

int main(int argc, char** argv) {
  try {
    return perfwrap::agent::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fprintf(stderr, "perfwrap-agent: %s\n", error.what());
    return perfwrap::kOwnFailure;
  }
}
