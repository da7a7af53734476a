// Reports the signal that killed a child. The child cannot, and its parent often reaps it before
// the agent looks. These are called from signal handlers, and stay cancellation points.
#include <sys/resource.h>
#include <sys/wait.h>

#include "preload/shim/guarded.h"
#include "preload/shim/next.h"
#include "preload/shim/session.h"

namespace perfwrap::shim {
namespace {

constinit Next<pid_t(pid_t, int*, int)> next_waitpid{"waitpid"};
constinit Next<pid_t(int*, int, rusage*)> next_wait3{"wait3"};
constinit Next<pid_t(pid_t, int*, int, rusage*)> next_wait4{"wait4"};

pid_t note_reaped(pid_t child, const int* status) {
  if (child <= 0 || status == nullptr || !WIFSIGNALED(*status) || joined() == nullptr) return child;
  guarded([child, signal = WTERMSIG(*status)] {
    journal::Event event = make_event(journal::Kind::ChildKilled);
    event.other = child;
    event.signal = signal;
    post(event);
  });
  return child;
}

__attribute__((constructor)) void look_up_waits() {
  next_waitpid.get();
  next_wait3.get();
  next_wait4.get();
}

}  // namespace

PW_EXPORT pid_t waitpid(pid_t pid, int* status, int options) {
  return note_reaped(next_waitpid.get()(pid, status, options), status);
}

PW_EXPORT pid_t wait3(int* status, int options, rusage* usage) noexcept {
  return note_reaped(next_wait3.get()(status, options, usage), status);
}

PW_EXPORT pid_t wait4(pid_t pid, int* status, int options, rusage* usage) noexcept {
  return note_reaped(next_wait4.get()(pid, status, options, usage), status);
}

}  // namespace perfwrap::shim
