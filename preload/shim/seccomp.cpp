#include "preload/shim/seccomp.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>

#include "preload/shim/futexes.h"
#include "preload/shim/next.h"
#include "preload/shim/session.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

std::atomic<int32_t> filters, permits;
std::atomic<bool> forgoes_privileges;
bool started_without_filter;

// Both are variadic, which makes no difference for integer arguments.
constinit Next<long(long, long, long, long, long, long, long)> next_syscall{"syscall"};
constinit Next<int(int, long, long, long, long)> next_prctl{"prctl"};

bool may_call(Permit::Doubt doubt) {
  if (filters != 0 || (forgoes_privileges && doubt == Permit::kRefuseInDoubt)) return false;
  // Catches a filter that came past the wrappers, unless it forbids this call as well.
  return !started_without_filter || system_call(SYS_prctl, PR_GET_SECCOMP) <= 0;
}

// A filter can apply to all threads at once. The limit is for a handler that has interrupted the
// holder of a permit. The attempt may fail, as libseccomp's probes of the kernel do.
template <class Install>
[[gnu::noinline]] long install_filter(Install install) {
  constexpr int kMostPauses = 1000;
  constexpr timespec kPause{0, 1'000'000};
  const bool is_first = may_call(Permit::kGrantInDoubt);
  ++filters;
  // The strict mode forbids even reading the cycle counter.
  pause_wait_log();
  for (int pauses = 0; is_first && permits > 0 && pauses < kMostPauses; ++pauses)
    system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &kPause, nullptr);
  const long result = install();
  if (result < 0) --filters;
  if (result < 0) resume_wait_log();
  if (result >= 0 && is_first && joined() != nullptr) ++joined()->filters_installed;
  return result;
}

void note_prctl(long option) {
  if (option == PR_SET_NO_NEW_PRIVS) forgoes_privileges = true;
  if (option == PR_SET_TSC) pause_wait_log();
  if (option == PR_SET_PTRACER) note_own_tracer();
}

// Slurm's daemon may run under a filter that the launcher, on another node, has not.
int64_t filters_of_step_daemon() {
  const auto confinement_of = [](uint64_t pid) {
    return journal::confinement_of((FixedText<48>() << "/proc/" << pid << "/status").c_str());
  };
  const char* task = getenv("SLURM_TASK_PID");
  return task != nullptr ? confinement_of(confinement_of(next_number(task)).parent_pid).filters : 0;
}

}  // namespace

bool starts_unconfined(int64_t trusted_filters) {
  const int64_t found = journal::confinement_of("/proc/self/status").filters;
  started_without_filter = found == 0;
  if (found >= 0 && (found <= trusted_filters || found <= filters_of_step_daemon())) return true;
  if (found > 0) ++filters;
  return false;
}

bool has_installed_filter() {
  return filters != 0;
}

void forget_permits() {
  permits = 0;
}

Permit::Permit(Doubt doubt) {
  ++permits;
  is_granted_ = may_call(doubt);
  if (!is_granted_) --permits;
}

Permit::~Permit() {
  if (is_granted_) --permits;
}

// These two end in tail calls and so leave no frame, which a raw vfork or clone would trip over.
PW_EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e,
                            long f) asm("syscall");
PW_EXPORT int wrap_prctl(int option, long a, long b, long c, long d) asm("prctl");

namespace {

[[gnu::noinline]] long watch_syscall(long number, long a, long b, long c, long d, long e, long f) {
  const auto call = [=] { return next_syscall.get()(number, a, b, c, d, e, f); };
  const int first = static_cast<int>(a);
  if (number == SYS_prctl) note_prctl(first);
  const bool installs =
      number == SYS_prctl ? first == PR_SET_SECCOMP : first <= SECCOMP_SET_MODE_FILTER;
  return installs ? install_filter(call) : call();
}

[[gnu::noinline]] int install_by_prctl(long a, long b, long c, long d) {
  return static_cast<int>(
      install_filter([=] { return next_prctl.get()(PR_SET_SECCOMP, a, b, c, d); }));
}

}  // namespace

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_seccomp || number == SYS_prctl) return watch_syscall(number, a, b, c, d, e, f);
  if (number == SYS_futex) return watch_futex(next_syscall.get(), a, b, c, d, e, f);
  if (number == SYS_clone && (a & CLONE_SETTLS) != 0) pause_wait_log();
  if (number == SYS_mlockall) return mlockall(static_cast<int>(a));
  return next_syscall.get()(number, a, b, c, d, e, f);
}

int wrap_prctl(int option, long a, long b, long c, long d) {
  if (option == PR_SET_SECCOMP) return install_by_prctl(a, b, c, d);
  note_prctl(option);
  return next_prctl.get()(option, a, b, c, d);
}

}  // namespace perfwrap::shim
