#include "preload/agent/job.h"

#include <sys/stat.h>

#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <bit>

#include "common/clock.h"
#include "common/error.h"
#include "preload/agent/pace.h"
#include "preload/rendezvous.h"
#include "schemas/settings.h"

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

// /proc gives start times on the boot clock, rounded down to a tick.
int64_t start_ns_of(const Stat& stat) {
  const int64_t now = now_ns();
  return std::min(now, stat.start_boot_ns + now - now_ns(CLOCK_BOOTTIME));
}

}  // namespace

Job::Job(Output& output, journal::Journal& journal, Sources& sources)
    : output_(output),
      journal_(journal),
      sources_(sources),
      pid_namespace_(journal::own_pid_namespace()) {}

void Job::adopt(int pid) {
  has_old_processes_ = true;
  if (const auto stat = read_stat(pid)) add_process(pid, stat->parent_pid, start_ns_of(*stat));
}

void Job::read_journal() {
  std::vector<journal::Event> events;
  std::vector<journal::ExecEvent> execs;
  std::vector<journal::Mark> marks;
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
  std::stable_sort(ordered.begin(), ordered.end(), [](const auto& a, const auto& b) {
    return a.first->time_ns < b.first->time_ns;
  });
  for (const auto& [event, exec] : ordered) {
    if (apply(*event, exec)) continue;
    if (unmatched_.size() < kMostUnmatched) {
      unmatched_.push_back(exec != nullptr ? *exec : journal::ExecEvent{*event});
    } else {
      ++unmatched_events_;
    }
  }
  add_marks(marks);
}

void Job::add_marks(std::vector<journal::Mark>& marks) {
  std::stable_sort(marks.begin(), marks.end(),
                   [](const auto& a, const auto& b) { return a.time_ns < b.time_ns; });
  // Finding a thread of another pid namespace takes several reads.
  std::map<std::pair<uint64_t, int>, const Thread*> markers;
  for (const journal::Mark& mark : marks) {
    const auto [marker, is_new] = markers.try_emplace({mark.pid_namespace, mark.tid});
    if (is_new && keeps_marks_) {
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
    output_.add(spool::Mark{thread->id(), static_cast<int64_t>(mark.time_ns & INT64_MAX),
                            static_cast<int64_t>(mark.kind), std::bit_cast<int64_t>(mark.amount),
                            bounded_text(mark.name)});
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
  return std::any_of(unmatched_.begin(), unmatched_.end(),
                     [](const auto& each) { return each.event.kind == Kind::MpiSegment; });
}

bool Job::apply(const journal::Event& event, const journal::ExecEvent* exec) {
  Process* process = process_of(event);
  Thread* thread = process != nullptr ? thread_of(*process, event, event.tid) : nullptr;
  if (thread == nullptr) return false;
  // A process in a time namespace of its own has another clock.
  const int64_t time_ns = std::min(static_cast<int64_t>(event.time_ns & INT64_MAX), now_ns());
  const bool same_namespace = event.pid_namespace == pid_namespace_;
  spool::Mask mask{.time_ns = time_ns, .cpus = CpuSet::from_words(event.mask).text()};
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
      sources_.stacks.on_exec(process->id);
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
    case Kind::ThreadEnd: {
      const spool::ThreadSample before = thread->last();
      thread->announce_end(time_ns, event.totals, sources_.streams.mpi_ns(thread->id()));
      cpu_ns_ += thread->last().cpu_ns - before.cpu_ns;
      queue_ns_ += thread->last().queue_ns - before.queue_ns;
      break;
    }
    case Kind::ProcessEnd:
      process->announced_end = true;
      output_.add(spool::ProcessExit{process->id, event.other});
      output_.add(
          spool::ProcessSample{.process = process->id,
                               .time_ns = time_ns,
                               .peak_memory_bytes = static_cast<int64_t>(event.peak_memory_bytes),
                               .cpu_ns = static_cast<int64_t>(event.totals.cpu_ns),
                               .children_cpu_ns = static_cast<int64_t>(event.children_cpu_ns)});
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
      sources_.streams.open(event.other, process->pid, thread->id());
      sources_.site.on_sample(process->id, process->pid, 0);  // a short rank may see no other
      break;
  }
  return true;
}

Job::Process* Job::process_of(const journal::Event& event) {
  if (event.pid_namespace != pid_namespace_) {
    // Its numbers are not ours. It can only be matched to a process that /proc has shown.
    for (auto& [pid, process] : processes_) {
      if (process.inner_pid == 0) {
        struct stat info {};
        if (stat(proc_path(pid, "ns/pid").c_str(), &info) == 0) process.pid_namespace = info.st_ino;
        process.inner_pid = inner_id(proc_path(pid, "status"));
      }
      if (process.pid_namespace == event.pid_namespace && process.inner_pid == event.pid) {
        return &process;
      }
    }
    return nullptr;
  }
  if (event.pid <= 0) return nullptr;
  if (const auto known = processes_.find(event.pid); known != processes_.end()) {
    return &known->second;
  }
  // What it used before the exec was announced is the best clue to when it was born.
  auto start_ns = static_cast<int64_t>((event.time_ns - event.totals.cpu_ns) & INT64_MAX);
  if (event.kind != Kind::Fork) {
    const auto stat = read_stat(event.pid);
    if (stat) start_ns = std::min(start_ns, start_ns_of(*stat) + clock_tick_ns());
  }
  return &add_process(event.pid, event.parent_pid, std::min(start_ns, now_ns()));
}

Thread* Job::thread_of(Process& process, const journal::Event& event, int tid) {
  if (event.pid_namespace != pid_namespace_) {
    const std::vector<int> tids = list_ids(proc_path(process.pid, "task"));
    const auto outer = std::find_if(tids.begin(), tids.end(), [&](int candidate) {
      return inner_id(task_path(process.pid, candidate, "status")) == tid;
    });
    if (tid != event.pid && outer == tids.end()) return nullptr;
    tid = tid == event.pid ? process.pid : *outer;
  }
  if (const auto known = process.threads.find(tid); known != process.threads.end()) {
    return &known->second;
  }
  if (tid <= 0) return nullptr;
  const uint64_t start_ns = event.time_ns - event.totals.cpu_ns - event.totals.queue_ns;
  return &add_thread(process, tid, std::min(static_cast<int64_t>(start_ns & INT64_MAX), now_ns()));
}

Thread* Job::find_thread(int tid) {
  const auto found = threads_.find(tid);
  return found != threads_.end() ? found->second : nullptr;
}

Job::Process& Job::add_process(int pid, int parent_pid, int64_t start_ns) {
  const auto parent = processes_.find(parent_pid);
  const int64_t parent_id = parent != processes_.end() ? parent->second.id : 0;
  Process& process = processes_[pid];
  process.id = process.latest.process = ++last_process_id_;
  process.pid = pid;
  // An exec that was found in /proc may have come before this birth, or after.
  if (parent_id != 0 && start_ns > parent->second.found_exec_ns)
    process.executable = parent->second.executable;
  if (first_pid_ == 0) first_pid_ = pid;
  std::erase(outside_pids_, pid);
  output_.add(spool::Process{process.id, pid, parent_pid, start_ns, parent_id});
  add_thread(process, pid, start_ns);
  return process;
}

Thread& Job::add_thread(Process& process, int tid, int64_t start_ns) {
  spool::Thread record{
      .id = ++last_thread_id_, .process = process.id, .tid = tid, .start_ns = start_ns};
  Thread& thread =
      process.threads.try_emplace(tid, output_, process.pid, std::move(record)).first->second;
  threads_[tid] = &thread;
  return thread;
}

void Job::add_program(Process& process, spool::Program program) {
  sources_.site.on_exec(process.id, process.pid, program.settings);
  sources_.programs.add(std::move(program));
}

// An executable that the shim has not announced is static, or has dropped the preload.
void Job::describe_if_unannounced(Process& process, int64_t time_ns) {
  spool::Program program{.process = process.id, .time_ns = time_ns};
  program.executable = read_link(proc_path(process.pid, "exe"));
  if (program.executable == process.executable) return;
  program.arguments = split_at_nuls(read_file(proc_path(process.pid, "cmdline")).value_or(""));
  // During an exec the name changes before there are arguments, so the next sample looks again.
  if (program.arguments.empty()) return process.name.clear();
  process.executable = program.executable;
  process.found_exec_ns = time_ns;
  sources_.stacks.on_exec(process.id);
  program.settings = split_at_nuls(read_file(proc_path(process.pid, "environ")).value_or(""));
  std::erase_if(program.settings, [](const auto& entry) { return !is_recorded_setting(entry); });
  const journal::Locking locking = journal::locking_of(process.pid);
  program.lockable_bytes = locking.bytes;
  program.has_ipc_lock = locking.has_capability ? 1 : 0;
  add_program(process, std::move(program));
}

// /proc/PID/task/TID/children would be cheaper, but it can omit live children and many kernels lack
// it.
void Job::discover(const std::vector<int>& pids) {
  // A login node has thousands of processes, and those much older than the job are not its own.
  constexpr int kOlderSiblings = 4096;
  const bool skip_old = !has_old_processes_ && outside_pids_.empty() && first_pid_ <= newest_pid_;
  std::vector<std::pair<int, Stat>> unknown;
  std::vector<int> outside;
  for (const int pid : pids) {
    if (processes_.contains(pid) || pid == getpid()) continue;
    outside.push_back(pid);
    if (std::binary_search(outside_pids_.begin(), outside_pids_.end(), pid)) continue;
    if (skip_old && (pid < first_pid_ - kOlderSiblings || pid > newest_pid_ + kOlderSiblings))
      continue;
    if (auto stat = read_stat(pid); stat && stat->state != 'Z') unknown.emplace_back(pid, *stat);
  }
  outside_pids_ = std::move(outside);
  // Pids wrap around, so a child may come before its parent.
  for (bool found = true; found;) {
    found = false;
    for (const auto& [pid, stat] : unknown) {
      if (processes_.contains(pid) || !processes_.contains(stat.parent_pid)) continue;
      add_process(pid, stat.parent_pid, start_ns_of(stat));
      // The news of its fork may come only after the first look, which is a sleeper's last.
      sources_.stacks.on_fork(processes_.at(pid).id, pid, std::nullopt);
      found = true;
    }
  }
}

void Job::sample() {
  // The last field of loadavg is the newest pid: while it stands still, nothing was born.
  const std::string_view load = load_average_.read();
  const int64_t newest = parse_integer(load.substr(load.rfind(' ') + 1)).value_or(0);
  const bool births = newest != newest_pid_ || newest == 0;
  const size_t waiting = unmatched_.size();
  // Listed before the journal is read, so that the parent of each is known by then.
  const std::vector<int> pids = births ? list_ids("/proc") : std::vector<int>();
  read_journal();
  forget_ended();
  if (births && !processes_.empty()) {
    newest_pid_ = newest;
    discover(pids);
  }
  retry_unmatched(waiting);
  sources_.stacks.start_round();
  for (auto& [pid, process] : processes_) sample(process);
  sources_.site.end_round();
}

void Job::sample(Process& process) {
  int listed = 0;
  int alive = 0;
  for (auto& [tid, thread] : process.threads) {
    const auto stat = sample(process, thread);
    if (stat) listed = stat->threads;
    if (!thread.ended()) ++alive;
  }
  if (listed > alive && (alive > 0 || listed > 1)) {
    for (const int tid : list_ids(proc_path(process.pid, "task"))) {
      if (process.threads.contains(tid) || tid == process.pid) continue;
      const auto stat = parse_stat(ProcFile(task_path(process.pid, tid, "stat")).read());
      if (stat) sample(process, add_thread(process, tid, start_ns_of(*stat)));
    }
  }
  if (alive > 0 && !process.placed)
    sources_.cgroups.place(process.pid, process.id, process.cgroups);
  process.placed = true;
}

std::optional<Stat> Job::sample(Process& process, Thread& thread) {
  const spool::ThreadSample before = thread.last();
  const int64_t time_ns = now_ns();
  auto stat = thread.sample(time_ns, sources_.streams.mpi_ns(thread.id()),
                            [&](spool::ThreadSample& sample) {
                              if (sources_.streams.is_in_call(thread.id()))
                                sample.flags |= spool::kInMpiCall;
                              if (sample.state == spool::State::OnStorage)
                                sample.mount = sources_.mounts.awaited_by(thread);
                              sources_.stacks.look(thread, sample);
                            });
  if (!stat) return stat;
  cpu_ns_ += thread.last().cpu_ns - before.cpu_ns;
  queue_ns_ += thread.last().queue_ns - before.queue_ns;
  process.ran = true;
  process.latest.time_ns = time_ns;
  process.latest.children_cpu_ns = stat->children_cpu_ns;
  if (thread.ended()) {
    if (!process.announced_end && WIFSIGNALED(stat->exit_code))
      output_.add(spool::ProcessExit{process.id, kSignalBase + WTERMSIG(stat->exit_code)});
    return stat;
  }
  process.latest.memory_bytes = stat->memory_bytes;
  process.latest.peak_memory_bytes = std::max(process.latest.peak_memory_bytes, stat->memory_bytes);
  sources_.counters.consider(thread.id(), thread.tid(), thread.last().cpu_ns);
  if (thread.tid() == process.pid && stat->name != process.name) {
    process.name = stat->name;
    describe_if_unannounced(process, time_ns);
  }
  sources_.site.on_sample(process.id, process.pid, thread.last().cpu_ns);
  if (thread.last().cpu_ns > before.cpu_ns)
    sources_.software.consider(process.pid, process.executable, thread.last().cpu_ns,
                               sources_.mounts);
  return stat;
}

// One process at a time, and each less often as the run gets long.
void Job::sample_pages() {
  const int64_t now = now_ns();
  Process* due = nullptr;
  for (auto& [pid, process] : processes_) {
    if (process.ran && process.pages_due_ns <= now &&
        sources_.memory.can_be_remote(process.latest.memory_bytes) &&
        (due == nullptr || process.pages_due_ns < due->pages_due_ns)) {
      due = &process;
    }
  }
  if (due == nullptr) return;
  sources_.memory.sample_pages(due->pid, due->id);
  due->pages_due_ns = now + (now - start_ns_) / 4;
}

void Job::sample_details() {
  sample_pages();
  sources_.stacks.write();
  for (auto& [pid, process] : processes_) {
    if (!std::exchange(process.ran, false)) continue;
    output_.add(process.latest);
    process.placed = false;
    for (auto& [tid, thread] : process.threads) {
      thread.sample_io(threads_.size() > kCrowdThreads ? kBusyCpuNs : 1);
      sources_.counters.sample(thread.id(), thread.last().time_ns, thread.last().cpu_ns);
    }
  }
}

void Job::release(Thread& thread) {
  thread.end();
  sources_.counters.close(thread.id(), thread.last().time_ns, thread.last().cpu_ns);
  sources_.streams.close(thread.id());
  sources_.stacks.forget_thread(thread);
  if (find_thread(thread.tid()) == &thread) threads_.erase(thread.tid());
}

// Runs after the journal is read, since a thread may post its totals and vanish between two looks.
void Job::forget_ended() {
  for (auto process = processes_.begin(); process != processes_.end();) {
    auto& threads = process->second.threads;
    const bool all_ended = std::all_of(threads.begin(), threads.end(),
                                       [](const auto& entry) { return entry.second.ended(); });
    for (auto thread = threads.begin(); thread != threads.end();) {
      // A main thread that has ended stays listed as long as its process lives.
      if (!thread->second.ended() || (thread->first == process->first && !all_ended)) {
        ++thread;
        continue;
      }
      release(thread->second);
      thread = threads.erase(thread);
    }
    if (all_ended) {
      if (process->second.ran) output_.add(process->second.latest);
      if (!process->second.announced_end) {
        constexpr size_t kMostRemembered = 1024;
        ++killed_processes_;
        if (unannounced_ends_.size() >= kMostRemembered) unannounced_ends_.clear();
        unannounced_ends_[process->first] = process->second.id;
      }
      sources_.stacks.forget_process(process->second.id);
      sources_.site.forget(process->second.id);
    }
    process = all_ended ? processes_.erase(process) : std::next(process);
  }
}

void Job::end_all() {
  for (auto& [pid, process] : processes_) {
    for (auto& [tid, thread] : process.threads) thread.end();
  }
  forget_ended();
}

bool Job::is_running() const {
  return std::any_of(processes_.begin(), processes_.end(), [](const auto& entry) {
    const Process& process = entry.second;
    return !process.announced_end &&
           std::any_of(process.threads.begin(), process.threads.end(),
                       [](const auto& thread) { return !thread.second.ended(); });
  });
}

}  // namespace perfwrap::agent
