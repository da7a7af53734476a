// The part of Job that applies what the shim has posted in the journal.
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "base/cpu_set.h"
#include "base/error.h"
#include "preload/agent/job.h"

namespace perfwrap::agent {
namespace {

using journal::Kind;

constexpr size_t kMostUnmatched = 1024;

const char* call_name(journal::MaskCall call) {
  switch (call) {
    case journal::MaskCall::PthreadSetaffinity:
      return "pthread_setaffinity_np";
    case journal::MaskCall::PthreadAttribute:
      return "pthread_attr_setaffinity_np";
    default:
      return "sched_setaffinity";
  }
}

template <size_t Size>
Strings strings_in(const std::array<char, Size>& text, size_t size) {
  return split_at_nuls({text.data(), std::min(size, Size)});
}

}  // namespace

void Job::read_journal() {
  std::vector<journal::Event> events;
  std::vector<journal::ExecEvent> execs;
  std::vector<journal::Mark> marks;
  const uint64_t waits = sources_.waits.claimed();
  // In this order, nothing is read before the birth or the exec that preceded it.
  if (const uint32_t posted = journal_.marks_posted; std::exchange(marks_read_, posted) != posted) {
    journal_.marks.drain([&](const journal::Mark& mark) { marks.push_back(mark); });
  }
  journal_.events.drain([&](const journal::Event& event) { events.push_back(event); });
  journal_.execs.drain([&](const journal::ExecEvent& exec) { execs.push_back(exec); });
  std::vector<std::pair<const journal::Event*, const journal::ExecEvent*>> ordered;
  ordered.reserve(events.size() + execs.size());
  for (const auto& exec : execs) ordered.emplace_back(&exec.event, &exec);
  for (const auto& event : events) ordered.emplace_back(&event, nullptr);
  std::ranges::stable_sort(ordered, {}, [](const auto& each) { return each.first->time_ns; });
  for (const auto& [event, exec] : ordered) {
    if (apply(*event, exec)) continue;
    if (unmatched_.size() < kMostUnmatched) {
      unmatched_.push_back(exec != nullptr ? *exec : journal::ExecEvent{*event});
    } else {
      ++unmatched_events_;
    }
  }
  add_marks(marks);
  sources_.waits.drain(waits);
  retire_gone();
}

// In a crowd of short lives, an id may be given out again before the next sample. The latest few
// stay, since news of their children may still come.
void Job::retire_gone() {
  constexpr size_t kLatest = 256;
  if (leaving_.size() < 2 * kLatest) return;
  for (; leaving_.size() > kLatest; leaving_.pop_front()) {
    const auto [pid, tid] = leaving_.front();
    Thread* thread = find_thread(tid);
    if (thread != nullptr && thread->pid() == pid && syscall(SYS_tgkill, pid, tid, 0) != 0 &&
        errno == ESRCH)
      thread->end();
  }
  forget_ended();
}

void Job::add_marks(std::vector<journal::Mark>& marks) {
  std::ranges::stable_sort(marks, {}, &journal::Mark::time_ns);
  // Finding a thread of another pid namespace takes several reads.
  std::map<std::pair<uint64_t, int>, const Thread*> markers;
  for (const journal::Mark& mark : marks) {
    const auto [marker, is_new] = markers.try_emplace({mark.pid_namespace, mark.tid});
    if (is_new) {
      const journal::Event by{.pid = mark.pid,
                              .tid = mark.tid,
                              .pid_namespace = mark.pid_namespace,
                              .time_ns = mark.time_ns};
      Process* process = process_of(by);
      marker->second = process != nullptr ? thread_of(*process, by, mark.tid) : nullptr;
    }
    const Thread* thread = marker->second;
    if (thread == nullptr) {
      ++dropped_marks_;
      continue;
    }
    output_.add(spool::Mark{thread->id(), as_signed(mark.time_ns), static_cast<int64_t>(mark.kind),
                            std::bit_cast<int64_t>(mark.amount), bounded_text(mark.name)});
  }
}

// An event from another pid namespace finds its process only once /proc has shown it, and only
// while it lives. So each is tried at once, and given up after one more look.
void Job::retry_unmatched(size_t older) {
  std::vector<journal::ExecEvent> left;
  for (size_t i = 0; i < unmatched_.size(); ++i) {
    if (apply(unmatched_[i].event, &unmatched_[i])) continue;
    if (i < older) {
      ++unmatched_events_;
    } else {
      left.push_back(unmatched_[i]);
    }
  }
  unmatched_ = std::move(left);
}

bool Job::has_unknown_rank() const {
  return std::ranges::any_of(unmatched_,
                             [](const auto& each) { return each.event.kind == Kind::MpiSegment; });
}

bool Job::apply(const journal::Event& event, const journal::ExecEvent* exec) {
  Process* process = process_of(event);
  Thread* thread = process != nullptr ? thread_of(*process, event, event.tid) : nullptr;
  // A short thread of another pid namespace may be gone, and its calls are the process's anyway.
  if (thread == nullptr && process != nullptr && event.kind == Kind::MpiSegment)
    thread = &process->threads.at(process->pid);
  if (thread == nullptr) return false;
  // A process in a time namespace of its own has another clock.
  const int64_t time_ns = std::min(as_signed(event.time_ns), now_ns());
  const bool same_namespace = event.pid_namespace == pid_namespace_;
  spool::Mask mask{.time_ns = time_ns, .cpus = CpuSet::from_words(event.mask).text()};
  sources_.waits.add_thread(thread->id(), event.wait_slot);
  switch (event.kind) {
    case Kind::Exec:
      if (exec == nullptr) break;
      // /proc may have shown a later program already.
      if (time_ns >= process->found_exec_ns) process->executable = bounded_text(exec->executable);
      process->name.clear();  // the next program may have the name that was last seen
      add_program(*process, {process->id, time_ns, bounded_text(exec->executable),
                             strings_in(exec->arguments, exec->arguments_size),
                             strings_in(exec->settings, exec->settings_size), exec->arguments_cut,
                             1, exec->lockable_bytes, exec->has_ipc_lock});
      process->placed = process->announced_end = false;
      sources_.streams.close_of(process->id);
      sources_.stacks.forget_process(process->id);
      thread->set_handle(event.handle);
      thread->set_mask(mask);
      break;
    case Kind::Fork:
    case Kind::ThreadStart: {
      const Thread* creator = same_namespace ? find_thread(event.other) : nullptr;
      thread->set_origin(creator != nullptr ? creator->id() : 0, event);
      thread->set_handle(event.handle);
      if (event.kind == Kind::Fork && creator != nullptr) {
        sources_.stacks.on_fork(process->id, process->pid, creator->process());
      }
      if (!thread->has_mask()) thread->set_mask(mask);
      break;
    }
    case Kind::MaskChange:
      if (event.other != event.tid) thread = same_namespace ? find_thread(event.other) : nullptr;
      mask.call = call_name(event.call);
      mask.library = bounded_text(event.library);
      mask.setter = process->id;
      if (thread != nullptr) thread->set_mask(mask);
      break;
    case Kind::ThreadEnd:
    case Kind::ProcessEnd:
      apply_end(*process, *thread, event, time_ns);
      break;
    case Kind::AboutToKill:
      if (same_namespace) read_with_siblings(event.other);
      break;
    case Kind::ChildKilled: {
      const auto known = processes_.find(event.other);
      const auto gone = unannounced_ends_.extract(event.other);
      if (same_namespace && (known != processes_.end() || gone))
        output_.add(spool::ProcessExit{known != processes_.end() ? known->second.id : gone.mapped(),
                                       kSignalBase + (event.signal & 0x7f)});
      break;
    }
    case Kind::MpiSegment:
      sources_.streams.open(event.other, process->pid, process->id, thread->id());
      sources_.site.on_sample(process->id, process->pid, 0);  // a short rank may see no other
      break;
    case Kind::MpiSegmentReused:
      sources_.streams.reuse(event.other, thread->id(), event.totals.mpi_ticks);
      break;
  }
  return true;
}

void Job::apply_end(Process& process, Thread& thread, const journal::Event& event,
                    int64_t time_ns) {
  MpiStreams& streams = sources_.streams;
  if (event.kind == Kind::ThreadEnd) {
    const spool::ThreadSample before = thread.last();
    // A thread that has given up its segment says how long it was in MPI.
    const uint64_t ticks = event.totals.mpi_ticks;
    if (ticks != 0) streams.leave(thread.id());
    thread.announce_end(time_ns, event,
                        ticks != 0 ? streams.span_ns(ticks) : streams.mpi_ns(thread.id()),
                        recent_queue_ns_ / std::max<int64_t>(recent_slices_, 1));
    leaving_.emplace_back(process.pid, thread.tid());
    return add_to_totals(process, before, thread.last());
  }
  process.announced_end = true;
  output_.add(spool::ProcessExit{process.id, event.other});
  output_.add(
      spool::ProcessSample{.process = process.id,
                           .time_ns = time_ns,
                           .peak_memory_bytes = static_cast<int64_t>(event.peak_memory_bytes),
                           .cpu_ns = static_cast<int64_t>(event.totals.cpu_ns),
                           .children_cpu_ns = static_cast<int64_t>(event.children_cpu_ns)});
  if (event.needs_reading != 0) read_totals(process, time_ns);
}

void Job::read_totals(Process& process, int64_t time_ns) {
  for (auto& [tid, thread] : process.threads) {
    const spool::ThreadSample before = thread.last();
    thread.read_totals(time_ns, sources_.streams.mpi_ns(thread.id()), process.announced_end);
    add_to_totals(process, before, thread.last());
  }
}

void Job::read_with_siblings(int pid) {
  const auto known = processes_.find(pid);
  if (known == processes_.end()) return;
  for (auto& [other, process] : processes_) {
    if (process.parent_pid == known->second.parent_pid && !process.announced_end)
      read_totals(process, now_ns());
  }
}

}  // namespace perfwrap::agent
