#include "preload/agent/stacks/stacks.h"

#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include "preload/rendezvous.h"
#include "schemas/environment.h"

namespace perfwrap::agent {
namespace {

constexpr const char* kPython = "Python stacks";
constexpr const char* kNative = spool::kNativeGap;
constexpr const char* kBlocked = "the stacks of blocked threads";
// By then a program has loaded its libraries.
constexpr int64_t kLoadedCpuNs = 5 * kMillisecond;
// Reading a process's map costs more than all else that a short command costs the agent.
constexpr int64_t kLastingNs = 200 * kMillisecond;

volatile std::sig_atomic_t has_new_sample = 0;

}  // namespace

Stacks::Stacks(Output& output, const MpiStreams& streams, const std::string& choice)
    : output_(output),
      reads_python_(wants_stacks(choice, "python")),
      reads_native_(wants_stacks(choice, "native")),
      tables_(output),
      running_(output, streams, reads_native_) {
  if (!reads_python_) report(kPython, "turned off with --stacks " + choice);
  if (!reads_native_) report(kNative, "turned off with --stacks " + choice);
  struct sigaction action {};
  action.sa_handler = [](int) { has_new_sample = 1; };
  sigaction(SIGIO, &action, nullptr);
}

void Stacks::report(const std::string& what, const std::string& why) {
  if (!why.empty() && reported_.insert(what + why).second) output_.add(spool::Obstacle{what, why});
}

void Stacks::start_round() {
  ++tables_.round;
  running_.start_round();
}

Stacks::Process& Stacks::process_of(int64_t id, int pid) {
  return processes_.try_emplace(id, tables_, pid, reads_python_).first->second;
}

void Stacks::on_fork(int64_t child, int pid, std::optional<int64_t> parent) {
  if (processes_.contains(child)) return;
  Process& process = process_of(child, pid);
  process.is_forked = true;
  const auto found = parent ? processes_.find(*parent) : processes_.end();
  if (found != processes_.end()) process.stacks.inherit(found->second.stacks);
}

void Stacks::add_gil(const ProcessStacks& process, Thread& thread, const python::StackRead& seen,
                     spool::ThreadSample& sample) {
  sample.flags |= spool::kGilSeen | (seen.holds_gil ? spool::kHoldsGil : 0);
  if (sample.state != spool::State::OnLock || !process.has_python_threads()) return;
  const auto call = thread.system_call();
  if (call && call->number == SYS_futex && call->arguments[0] >= seen.gil_start &&
      call->arguments[0] < seen.gil_end) {
    sample.flags |= spool::kWaitsForGil;
  }
}

void Stacks::add_blocked_stack(ProcessStacks& process, Thread& thread,
                               const python::StackRead& seen, spool::ThreadSample& sample) {
  if (const auto place = thread.blocked_at()) {
    const int64_t stack = process.stack_of(*place, seen.steps);
    if (!thread.has_run_since(sample)) sample.blocked_stack = stack;
  } else if (sample.cpu_ns >= kBusyCpuNs) {
    RemoteMemory memory(thread.pid());
    memory.pointer(0);
    report(kBlocked, why_reading_is_forbidden(memory.error()));
  }
}

void Stacks::look(Thread& thread, spool::ThreadSample& sample) {
  if (!reads_python_ && !reads_native_) return;
  Process& process = process_of(thread.process(), thread.pid());
  ProcessStacks& stacks = process.stacks;
  const bool is_blocked = sample.state != spool::State::Runnable;
  // A forked child has its libraries at once.
  const bool is_loaded = sample.cpu_ns >= kLoadedCpuNs || process.is_forked ||
                         sample.time_ns - process.first_seen_ns >= kLastingNs;
  // MATLAB and R load Python late.
  const bool is_due = stacks.may_load_python() && sample.cpu_ns >= process.examine_at_cpu_ns;
  if ((is_due || !stacks.has_map()) && is_loaded) {
    process.examine_at_cpu_ns = std::max(2 * sample.cpu_ns, kSecond / 2);
    stacks.examine();
  }
  report(kPython, stacks.python_problem());
  // Else a blocked thread is left alone until it runs.
  if (is_blocked && !is_loaded && !stacks.has_map()) thread.look_again();

  const python::StackRead seen = stacks.python_stack(thread);
  torn_stacks_ += seen.torn ? 1 : 0;
  sample.stack = stacks.stack_of(seen.steps);
  if (seen.is_python) add_gil(stacks, thread, seen, sample);
  if (is_blocked && reads_native_ && stacks.has_map())
    add_blocked_stack(stacks, thread, seen, sample);
  // A program that starts a thread for each task is busy in none of them.
  const bool is_task = process.short_lives_cpu_ns >= kLastingNs && !is_blocked && stacks.has_map();
  if (sample.cpu_ns < kBusyCpuNs && !is_task) return;
  running_.follow(thread, stacks, sample);
  report(kNative, running_.perf_problem());
}

// SIGIO is blocked at all other times, so that it interrupts nothing else.
void Stacks::sleep(std::atomic<uint32_t>& word, uint32_t seen, int64_t until_ns) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGIO);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  const int64_t timeout_ns = std::min(until_ns, running_.due_ns()) - now_ns();
  if (has_new_sample == 0 && timeout_ns > 0) journal::wait_for_change(word, seen, timeout_ns);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The journal may tell of an exec, after which the samples are of another program.
  if (word != seen && has_new_sample == 0 && timeout_ns > 0) return;
  has_new_sample = 0;
  running_.collect();
}

void Stacks::forget_thread(const Thread& thread) {
  running_.forget(thread.id());
  const auto process = processes_.find(thread.process());
  if (process == processes_.end()) return;
  process->second.stacks.forget(thread);
  // A still shorter one would end before its first sample.
  if (const int64_t cpu_ns = thread.last().cpu_ns;
      cpu_ns >= kLoadedCpuNs && cpu_ns < 2 * kBusyCpuNs)
    process->second.short_lives_cpu_ns += cpu_ns;
}

void Stacks::forget_process(int64_t process) {
  const auto found = processes_.find(process);
  if (found == processes_.end()) return;
  running_.forget(found->second.stacks);
  processes_.erase(found);
}

}  // namespace perfwrap::agent
