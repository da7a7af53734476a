#include "preload/agent/thread.h"

#include <algorithm>

#include "base/cpu_set.h"
#include "preload/agent/wait_kind.h"
#include "privacy/harmless.h"
#include "schemas/requests.h"

namespace perfwrap::agent {
namespace {

constexpr int64_t kSmallPart = 20;

}  // namespace

Thread::Thread(Output& output, int pid, spool::Thread record)
    : output_(output),
      pid_(pid),
      record_(std::move(record)),
      schedstat_(task_path(pid, tid(), "schedstat")),
      stat_(task_path(pid, tid(), "stat")),
      wchan_(task_path(pid, tid(), "wchan")),
      system_call_(task_path(pid, tid(), "syscall")),
      status_(task_path(pid, tid(), "status")) {
  last_.thread = id();
  last_.time_ns = record_.start_ns;
  output_.add(record_);
}

void Thread::find_wait(char state, spool::ThreadSample& sample) {
  const std::string wchan(state == 'R' ? "" : wchan_.read());
  const WaitKind kind = classify_wait(
      state, wchan,
      {[this] { return system_call(); },
       [this](uint64_t fd) {
         return read_link(proc_path(pid_, "fd/" + std::to_string(static_cast<uint32_t>(fd))));
       }});
  sample.state = kind.state;
  sample.flags = kind.may_be_outside ? spool::kMayWaitOutside : 0;
  sample.stack = sample.blocked_stack = sample.mount = 0;
  // A thread that has only just blocked has no wchan yet.
  look_again_ = wchan == "0" && kind.state == spool::State::Unknown && !look_again_;
}

std::optional<Stat> Thread::sample(int64_t time_ns, int64_t mpi_ns, const Inspect& inspect) {
  if (ended_) return std::nullopt;
  spool::ThreadSample sample = last_;
  sample.time_ns = time_ns;
  sample.mpi_ns = mpi_ns;
  const auto times = parse_schedstat(schedstat_.read());
  if (times && !look_again_ && last_.state != spool::State::Runnable &&
      times->slices == last_schedstat_.slices && times->cpu_ns == last_schedstat_.cpu_ns &&
      times->slices != 0 && mpi_ns <= last_.mpi_ns) {
    last_.time_ns = time_ns;
    last_written_ = false;
    return std::nullopt;
  }
  auto stat = parse_stat(stat_.read());
  if (!stat) {
    end();
    return std::nullopt;
  }
  // A kernel built without scheduler statistics has only the coarse times.
  last_schedstat_ = times.value_or(SchedStat{});
  sample.cpu_ns = last_schedstat_.slices != 0 ? times->cpu_ns : stat->user_ns + stat->kernel_ns;
  sample.queue_ns = last_schedstat_.queue_ns;
  sample.slices = last_schedstat_.slices;
  sample.kernel_ns = stat->kernel_ns;
  sample.last_cpu = stat->last_cpu;
  sample.major_faults = stat->major_faults;
  sample.minor_faults = stat->minor_faults;
  if (stat->state == 'Z' || stat->state == 'X') {
    // A zombie's totals are final, but it may have been waiting for its parent for long.
    if (announced_) sample.time_ns = last_.time_ns;
    announced_ = true;
    write(sample);
    sample_io();
    end();
    return stat;
  }
  find_wait(stat->state, sample);
  if (std::string name = harmless_thread_name(stat->name); name != record_.name) {
    record_.name = std::move(name);
    output_.add(record_);
  }
  inspect(sample);
  write(sample);
  const std::string mask = CpuSet::of_thread(tid()).text();
  if (mask != mask_) set_mask({.time_ns = has_mask() ? time_ns : record_.start_ns, .cpus = mask});
  return stat;
}

bool Thread::has_run_since(const spool::ThreadSample& sample) {
  const auto times = parse_schedstat(schedstat_.read());
  return times && times->slices != sample.slices;
}

bool Thread::is_often_queued() const {
  return last_.queue_ns * kSmallPart > last_.cpu_ns;
}

// The state R also stands for a thread that is queued, and one that has just woken is queued where
// it slept. On a CPU is a thread that has got one more often than it has left one. That misses the
// one that the agent itself has displaced, so R is enough where the error is small.
bool Thread::is_on_cpu() {
  const SchedStat times = parse_schedstat(schedstat_.read()).value_or(SchedStat{});
  const std::string_view status = status_.read();
  if (!line_value(status, "State:").value_or("").starts_with('R')) return false;
  const int64_t sleeps = line_number(status, "voluntary_ctxt_switches:").value_or(0);
  const int64_t switches = sleeps + line_number(status, "nonvoluntary_ctxt_switches:").value_or(0);
  return times.slices > switches || !is_often_queued() || sleeps * kSmallPart <= switches;
}

// A run of equal samples is written as its first and last.
void Thread::write(spool::ThreadSample sample) {
  if (!last_written_ && last_.time_ns < sample.time_ns) output_.add(last_);
  for (auto total : {&spool::ThreadSample::time_ns, &spool::ThreadSample::cpu_ns,
                     &spool::ThreadSample::queue_ns, &spool::ThreadSample::kernel_ns,
                     &spool::ThreadSample::slices, &spool::ThreadSample::mpi_ns}) {
    sample.*total = std::max(sample.*total, last_.*total);
  }
  last_ = sample;
  last_written_ = true;
  output_.add(last_);
}

void Thread::sample_io(int64_t least_cpu_ns) {
  if (ended_ || last_.cpu_ns - io_read_at_cpu_ns_ < least_cpu_ns) return;
  io_read_at_cpu_ns_ = last_.cpu_ns;
  if (const auto io = read_io()) write_io(*io);
}

// The thread's own file: that of the process also counts the children it has waited for.
std::optional<spool::ThreadIo> Thread::read_io() const {
  return parse_io(ProcFile(task_path(pid_, tid(), "io")).read());
}

void Thread::write_io(spool::ThreadIo io) {
  io.thread = id();
  if (io.fields() == io_.fields() || io.read_bytes < io_.read_bytes) return;
  io_ = io;
  output_.add(io);
}

void Thread::set_origin(int64_t creator, const journal::Event& birth) {
  record_.creator = creator;
  record_.library = bounded_text(birth.library);
  record_.start_library = bounded_text(birth.start_library);
  record_.start_offset = as_signed(birth.start_offset);
  output_.add(record_);
}

void Thread::set_mask(spool::Mask mask) {
  if (mask.cpus.empty() || (mask.cpus == mask_ && mask.call.empty())) return;
  mask.thread = id();
  mask_ = mask.cpus;
  output_.add(mask);
}

std::optional<CpuSet> Thread::change_mask(const CpuSet& from, const CpuSet& to) {
  // Its open files tell that the id is still this thread's.
  if (ended_ || CpuSet::of_thread(tid()) != from || !parse_stat(stat_.read()) ||
      !to.give_to_thread(tid()))
    return std::nullopt;
  CpuSet after = CpuSet::of_thread(tid());
  set_mask({.time_ns = now_ns(), .cpus = after.text(), .call = requests::kCall});
  return after;
}

bool Thread::move_to(const CpuSet& cpu) {
  const CpuSet own = CpuSet::of_thread(tid());
  const auto stat = ended_ ? std::nullopt : parse_stat(stat_.read());
  return stat && stat->state == 'R' && cpu.without(own).empty() && cpu.give_to_thread(tid()) &&
         own.give_to_thread(tid());
}

// Of a thread that never blocked, all time off a CPU was in a queue. Otherwise each time slice
// since the last sample is taken to have queued as long as its earlier ones, or as the job's.
int64_t Thread::likely_queue_ns(const spool::ThreadSample& end, bool has_blocked,
                                int64_t usual_queue_ns) const {
  constexpr int64_t kTellingSlices = 8;
  if (!has_blocked) return end.time_ns - record_.start_ns - end.cpu_ns;
  if (last_.slices >= kTellingSlices) usual_queue_ns = last_.queue_ns / last_.slices;
  const int64_t off_cpu_ns = end.time_ns - last_.time_ns - (end.cpu_ns - last_.cpu_ns);
  const int64_t slices = std::clamp<int64_t>(end.slices - last_.slices, 0, INT32_MAX);
  return last_.queue_ns + std::min(off_cpu_ns, slices * usual_queue_ns);
}

void Thread::announce_end(int64_t time_ns, const journal::Event& end, int64_t mpi_ns,
                          int64_t usual_queue_ns) {
  const journal::Totals& totals = end.totals;
  spool::ThreadSample sample = last_;
  sample.time_ns = time_ns;
  sample.cpu_ns = as_signed(totals.cpu_ns);
  sample.queue_ns = as_signed(totals.queue_ns);
  sample.kernel_ns = as_signed(totals.kernel_ns);
  sample.slices = as_signed(totals.slices);
  sample.mpi_ns = mpi_ns;
  spool::ThreadIo io{0,
                     as_signed(totals.read_bytes),
                     as_signed(totals.written_bytes),
                     as_signed(totals.storage_read_bytes),
                     as_signed(totals.storage_written_bytes),
                     as_signed(totals.writes)};
  if (end.needs_reading != 0) {
    const auto times = parse_schedstat(schedstat_.read());
    sample.queue_ns = times
                          ? times->queue_ns
                          : likely_queue_ns(sample, totals.voluntary_switches != 0, usual_queue_ns);
    const spool::ThreadIo seen = times ? read_io().value_or(io_) : io_;
    io.read_bytes = seen.read_bytes;
    io.written_bytes = seen.written_bytes;
    io.writes = seen.writes;
  }
  write(sample);
  write_io(io);
  announced_ = true;
  if (ended_) output_.add(spool::ThreadEnd{id(), last_.time_ns, 1});
}

void Thread::read_totals(int64_t time_ns, int64_t mpi_ns, bool is_end) {
  const auto times = announced_ ? std::nullopt : parse_schedstat(schedstat_.read());
  if (!times) return;
  spool::ThreadSample sample = last_;
  sample.time_ns = time_ns;
  sample.cpu_ns = times->cpu_ns;
  sample.queue_ns = times->queue_ns;
  sample.slices = times->slices;
  sample.mpi_ns = mpi_ns;
  write(sample);
  sample_io();
  announced_ = is_end;
}

void Thread::end() {
  if (ended_) return;
  if (!last_written_) output_.add(last_);
  last_written_ = ended_ = true;
  schedstat_ = {};
  stat_ = {};
  wchan_ = {};
  system_call_ = {};
  status_ = {};
  output_.add(spool::ThreadEnd{id(), last_.time_ns, announced_ ? 1 : 0});
}

}  // namespace perfwrap::agent
