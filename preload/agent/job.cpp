#include "preload/agent/job.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "catalog/settings.h"
#include "preload/agent/pace.h"
#include "preload/rendezvous.h"

namespace perfwrap::agent {
namespace {

// A login node has thousands of processes, and those much older than the job are not its own.
constexpr int kOlderSiblings = 4096;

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
  auto start_ns = as_signed(event.time_ns - event.totals.cpu_ns);
  if (event.kind != journal::Kind::Fork) {
    const auto stat = read_stat(event.pid);
    if (stat) start_ns = std::min(start_ns, start_ns_of(*stat) + clock_tick_ns());
  }
  return &add_process(event.pid, event.parent_pid, std::min(start_ns, now_ns()));
}

Thread* Job::thread_of(Process& process, const journal::Event& event, int tid) {
  if (event.pid_namespace != pid_namespace_) {
    const std::vector<int> tids = list_ids(proc_path(process.pid, "task"));
    const auto outer = std::ranges::find_if(tids, [&](int candidate) {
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
  return &add_thread(process, tid, std::min(as_signed(start_ns), now_ns()));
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
  process.parent_pid = parent_pid;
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
  if (auto table = sources_.site.on_exec(process.id, process.pid, program.settings))
    sources_.programs.add(std::move(*table));
  sources_.programs.add(std::move(program));
}

// An executable that the shim has not announced is static, or has dropped the preload.
void Job::describe_if_unannounced(Process& process, int64_t time_ns) {
  spool::Program program{.process = process.id, .time_ns = time_ns};
  program.executable = read_link(proc_path(process.pid, "exe"));
  if (program.executable == process.executable) return;
  program.arguments = read_proc_strings(process.pid, "cmdline");
  // During an exec the name changes before there are arguments, so the next sample looks again.
  if (program.arguments.empty()) return process.name.clear();
  process.executable = program.executable;
  process.found_exec_ns = time_ns;
  sources_.stacks.forget_process(process.id);
  program.settings = read_proc_strings(process.pid, "environ");
  std::erase_if(program.settings, [](const auto& entry) { return !is_recorded_setting(entry); });
  const journal::Locking locking = journal::locking_of(process.pid);
  program.lockable_bytes = locking.bytes;
  program.has_ipc_lock = locking.has_capability ? 1 : 0;
  add_program(process, std::move(program));
}

// /proc/PID/task/TID/children would be cheaper, but it can omit live children and many kernels lack
// it.
void Job::discover(const std::vector<int>& pids) {
  const bool skip_old = !has_old_processes_ && outside_pids_.empty() && first_pid_ <= newest_pid_;
  std::vector<std::pair<int, Stat>> unknown;
  std::vector<int> outside;
  for (const int pid : pids) {
    if (processes_.contains(pid) || pid == getpid() || pid == getppid()) continue;
    outside.push_back(pid);
    if (std::ranges::binary_search(outside_pids_, pid)) continue;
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
  recent_queue_ns_ /= 2;
  recent_slices_ /= 2;
  sources_.stacks.start_round();
  for (auto& [pid, process] : processes_) sample(process);
  sources_.site.end_round();
}

void Job::sample_newcomers() {
  const int64_t now = now_ns();
  for (auto& [pid, process] : processes_) {
    const auto main = process.threads.find(pid);
    if (main == process.threads.end() || process.announced_end) continue;
    const int64_t age_ns = now - main->second.start_ns();
    if (age_ns >= kBusyCpuNs && age_ns < kNewcomerNs && main->second.last().cpu_ns < kBusyCpuNs)
      sample(process, main->second);
  }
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
  const auto inspect = [&](spool::ThreadSample& sample) {
    if (sources_.streams.is_in_call(thread.id())) sample.flags |= spool::kInMpiCall;
    if (sample.state == spool::State::OnStorage) sample.mount = sources_.mounts.awaited_by(thread);
    sources_.stacks.look(thread, sample);
  };
  auto stat = thread.sample(time_ns, sources_.streams.mpi_ns(thread.id()), inspect);
  if (!stat) return stat;
  add_to_totals(process, before, thread.last());
  recent_queue_ns_ += thread.last().queue_ns - before.queue_ns;
  recent_slices_ += thread.last().slices - before.slices;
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

void Job::add_to_totals(const Process& process, const spool::ThreadSample& before,
                        const spool::ThreadSample& after) {
  cpu_ns_ += after.cpu_ns - before.cpu_ns;
  queue_ns_ += after.queue_ns - before.queue_ns;
  if (after.cpu_ns <= busiest_cpu_ns_) return;
  busiest_cpu_ns_ = after.cpu_ns;
  busiest_executable_ = process.executable;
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
  sources_.streams.leave(thread.id());
  sources_.stacks.forget_thread(thread);
  sources_.waits.forget_thread(thread.id());
  if (find_thread(thread.tid()) == &thread) threads_.erase(thread.tid());
}

// Runs after the journal is read, since a thread may post its totals and vanish between two looks.
void Job::forget_ended() {
  for (auto process = processes_.begin(); process != processes_.end();) {
    auto& threads = process->second.threads;
    const bool all_ended =
        std::ranges::all_of(threads, [](const auto& entry) { return entry.second.ended(); });
    if (all_ended) sources_.streams.close_of(process->second.id);
    int64_t process_lived_ns = 0;
    for (auto thread = threads.begin(); thread != threads.end();) {
      // A main thread that has ended stays listed as long as its process lives.
      if (!thread->second.ended() || (thread->first == process->first && !all_ended)) {
        ++thread;
        continue;
      }
      release(thread->second);
      const int64_t lived_ns = thread->second.last().time_ns - thread->second.start_ns();
      if (thread->first == process->first) process_lived_ns = lived_ns;
      if (thread->first != process->first)
        output_.note_end({Task::kThread, thread->second.id()}, lived_ns);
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
      journal_.tracer_chosen.erase(process->first);
      output_.note_end({Task::kProcess, process->second.id}, process_lived_ns);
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

std::vector<Job::Member> Job::members() {
  std::vector<Member> list;
  for (auto& [pid, process] : processes_) {
    for (auto& [tid, thread] : process.threads) {
      const Thread* above = find_thread(tid != pid ? pid : process.parent_pid);
      if (thread.ended()) continue;
      list.push_back(
          {&thread, thread.creator() != 0 || above == nullptr ? thread.creator() : above->id()});
    }
  }
  std::ranges::sort(list, {}, [](const Member& each) { return each.thread->id(); });
  return list;
}

// A container's first process may have adopted the agent, and be waiting for it.
std::vector<RunningProcess> Job::running() const {
  std::vector<RunningProcess> running;
  const int parent = getppid();
  for (const auto& [pid, process] : processes_) {
    RunningProcess each{pid, process.executable};
    bool is_alive = false;
    for (const auto& [tid, thread] : process.threads) {
      is_alive = is_alive || !thread.ended();
      each.cpu_ns += thread.last().cpu_ns;
      each.lived_ns = std::max(each.lived_ns, thread.last().time_ns - thread.start_ns());
    }
    if (pid != parent && !process.announced_end && is_alive) running.push_back(std::move(each));
  }
  return running;
}

std::vector<int> Job::young_outside_pids() const {
  std::vector<int> pids = list_ids("/proc");
  std::erase_if(pids, [&](int pid) {
    const bool is_latest = pid <= newest_pid_ && pid > newest_pid_ - kOlderSiblings;
    return processes_.contains(pid) || (pid < first_pid_ && !is_latest);
  });
  return pids;
}

}  // namespace perfwrap::agent
