// Reports the starts and ends of processes.
#include <pthread.h>

#include <cstdlib>

#include "preload/shim/guarded.h"
#include "preload/shim/locks.h"
#include "preload/shim/mpi_threads.h"
#include "preload/shim/next.h"
#include "preload/shim/passages.h"
#include "preload/shim/session.h"
#include "preload/shim/totals.h"
#include "preload/shim/wait_recorder.h"

// What pthread_atfork calls, which is in none of glibc's shared libraries.
extern "C" int __register_atfork(void (*before)(), void (*in_parent)(), void (*in_child)(),
                                 void* module);

namespace perfwrap::shim {
namespace {

using journal::Event;
using journal::Kind;

// Reading its own files in /proc would cost a process with a shorter life over 1%.
constexpr uint64_t kShortestLifeNs = 4'000'000;

PW_THREAD_LOCAL int32_t forking_pid, forking_tid;
std::atomic<int32_t> ended_pid;
uint64_t born_ns;

constinit Next<void(int)> next_exit{"_exit"};

// A child of vfork shares our memory, hence a pid and not a flag.
void post_process_end(int status) {
  Event thread = make_event(Kind::ThreadEnd);
  if (ended_pid.exchange(thread.pid) == thread.pid) return;
  Event process = thread;
  thread.totals = own_totals();
  const bool is_whole = thread.time_ns - born_ns >= kShortestLifeNs && is_only_thread() &&
                        add_from_proc(thread.totals, thread.tid);
  const rusage usage = usage_of(RUSAGE_SELF);
  process.kind = Kind::ProcessEnd;
  process.other = status & 0xff;
  process.totals.cpu_ns = cpu_ns_of(usage);
  process.peak_memory_bytes = usage.ru_maxrss * 1024;
  process.children_cpu_ns = cpu_ns_of(usage_of(RUSAGE_CHILDREN));
  if (is_whole) {
    post(thread);
    post(process);
  } else {
    thread.needs_reading = 1;
    post(thread);
    post_for_reading(process, born_ns);
  }
  wait_for_last_block();
}

[[gnu::always_inline]] inline void announce_process_end(int status) {
  if (joined() == nullptr) return;
  // Without that wait, a container runtime that is a Slurm task would cost the step its end.
  guarded([status] { post_process_end(status); },
          may_wait_for_last_block() ? Permit::kGrantInDoubt : Permit::kRefuseInDoubt);
}

void note_forking_thread() {
  const Permit permit;
  forking_pid = permit ? own_pid() : 0;
  forking_tid = permit ? own_tid() : 0;
}

void announce_fork() {
  forget_permits();
  forget_stacks();
  forget_recorders();
  forget_gil();
  const uint32_t slot = forking_pid != 0 ? claim_wait_slot() : 0;
  start_noting_waits(slot);
  guarded([parent = forking_pid, creator = forking_tid, handle = pthread_self(), slot] {
    Event event = make_event(Kind::Fork);
    // A daemon's parent may have ended already. 0 is a parent in another pid namespace.
    if (event.parent_pid != 0) event.parent_pid = parent;
    event.other = creator;
    event.handle = handle;
    event.wait_slot = slot;
    born_ns = event.time_ns;
    read_own_mask(event.mask);
    post(event);
    let_agent_read_memory(true);
  });
  note_now(Call::Start, 0);
}

void pass_through(char** argv) {
  if (runs("srun")) pass_through_srun(argv);
  if (runs("apptainer") || runs("singularity")) pass_into_container(argv);
  if (runs("raylet") || runs("gcs_server")) keep_rays_allocator(argv);
}

// glibc gives a constructor the arguments of main.
__attribute__((constructor)) void on_load(int argc, char** argv) {
  prepare_module_lookup();
  if (join() == nullptr) return start_if_deferred(argv);
  if (argc > 0) pass_through(argv);
  if (const Permit permit; permit) born_ns = clock_ns(CLOCK_MONOTONIC);
  __register_atfork(note_forking_thread, nullptr, announce_fork, nullptr);
  // Unlike a destructor this runs after those of all libraries, which may still call MPI.
  on_exit([](int status, void*) { announce_process_end(status); }, nullptr);
}

}  // namespace

// Pool workers and some shells end this way, which runs no exit handler.
PW_EXPORT void _exit(int status) {
  announce_process_end(status);
  if (const auto next = next_exit.get()) next(status);
  for (;;) system_call(SYS_exit_group, status);
}

PW_EXPORT void _Exit(int status) noexcept __attribute__((alias("_exit")));

}  // namespace perfwrap::shim
