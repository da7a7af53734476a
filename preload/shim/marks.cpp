// What marks/perfwrap.h and marks/perfwrap.py look up and call. Programs carry copies of those, so
// the function's name and arguments never change.
#include "preload/rendezvous.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/session.h"
#include "preload/shim/system.h"

namespace perfwrap::shim {

PW_EXPORT void perfwrap_mark_1(int kind, const char* name, double amount) {
  journal::Journal* journal = join();
  if (journal == nullptr) return;
  const Permit permit;
  if (!permit) return journal->marks.count_as_dropped();
  journal::Mark mark{static_cast<journal::MarkKind>(kind), own_pid(), own_tid()};
  mark.pid_namespace = pid_namespace_of(mark.pid);
  mark.time_ns = clock_ns(CLOCK_MONOTONIC);
  mark.amount = amount;
  if (name != nullptr) copy_text(mark.name, name);
  journal->marks.post(mark, journal->marks_claimed.fetch_add(1));
  if (journal->marks_posted.fetch_add(1) % (journal->marks.kSize / 4) == 0) {
    journal::wake_agent(*journal);
  }
}

}  // namespace perfwrap::shim
