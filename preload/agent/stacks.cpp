#include "preload/agent/stacks.h"

#include <sys/syscall.h>

#include <algorithm>

#include "preload/agent/pace.h"
#include "preload/agent/perf_event.h"
#include "schemas/environment.h"

namespace perfwrap::agent {
namespace {

constexpr const char* kPython = "Python stacks";
constexpr const char* kNative = "native samples";
// Each takes a descriptor and two locked pages.
constexpr int64_t kMostSamplers = 256;
// Each time a sampled thread gets its CPU, the kernel starts a timer: 2 µs in a virtual machine.
constexpr double kSwitchesPerSecond = 2000;
constexpr int64_t kLoadedCpuNs = 5 * kMillisecond;

}  // namespace

Stacks::Stacks(Output& output, const std::string& choice)
    : output_(output),
      frames_(output),
      reads_python_(wants_stacks(choice, "python")),
      reads_native_(wants_stacks(choice, "native")) {
  if (!reads_python_) report(kPython, "turned off with --stacks " + choice);
  if (!reads_native_) report(kNative, "turned off with --stacks " + choice);
}

void Stacks::report(const std::string& what, const std::string& why) {
  if (reported_.insert(what + why).second) output_.add(spool::Obstacle{what, why});
}

void Stacks::on_fork(int64_t child, int pid, std::optional<int64_t> parent) {
  if (processes_.contains(child)) return;
  Process& process = processes_[child];
  process.is_forked = true;
  const auto found = parent ? processes_.find(*parent) : processes_.end();
  if (found == processes_.end()) return;
  process.code = found->second.code;
  process.may_be_python = found->second.may_be_python;
  if (found->second.python) process.python = found->second.python->for_child(pid);
}

void Stacks::on_exec(int64_t process) {
  // What the rings hold is of the old program, whose map is gone.
  for (auto& [thread, sampled] : sampled_) {
    if (sampled.process == process && sampled.sampler) sampled.sampler->take();
  }
  processes_.erase(process);
}

void Stacks::examine(Process& process, int pid) {
  process.mapped_in_round = round_;
  MemoryMap map = read_memory_map(pid);
  if (map.empty()) return;
  if (reads_python_ && process.may_be_python && !process.python) {
    const auto found = binaries_.find(pid, map);
    if (const auto* runtime = std::get_if<python::Runtime>(&found)) {
      process.python.emplace(frames_, *runtime, pid);
    } else if (const auto* unreadable = std::get_if<python::Unreadable>(&found)) {
      report(kPython, unreadable->why);
      process.may_be_python = false;
    }
  }
  std::erase_if(map, [](const Region& region) { return !region.executable; });
  process.code = std::make_shared<const MemoryMap>(std::move(map));
}

void Stacks::sample_python(Process& process, Thread& thread, spool::ThreadSample& sample) {
  const python::StackRead seen = process.python->look(thread.tid(), thread.handle(), round_);
  if (!seen.is_python) return;
  torn_stacks_ += seen.torn ? 1 : 0;
  sample.stack = seen.stack;
  sample.flags |= spool::kGilSeen | (seen.holds_gil ? spool::kHoldsGil : 0);
  if (sample.state != spool::State::OnLock || !process.python->has_several_threads()) return;
  const auto call = thread.system_call();
  if (call && call->number == SYS_futex && call->arguments[0] >= seen.gil_start &&
      call->arguments[0] < seen.gil_end) {
    sample.flags |= spool::kWaitsForGil;
  }
}

void Stacks::pace_sampling(const Thread& thread, const spool::ThreadSample& sample) {
  const spool::ThreadSample& before = thread.last();
  Sampled& sampled =
      sampled_.try_emplace(thread.id(), Sampled{thread.process(), thread.pid()}).first->second;
  const auto switches = static_cast<double>(sample.slices - before.slices);
  sampled.switches_left += kSwitchesPerSecond * to_seconds(sample.time_ns - before.time_ns) -
                           (sampled.sampler ? switches : 0);
  sampled.switches_left =
      std::min(sampled.switches_left, std::max(2 * switches, kSwitchesPerSecond));
  // It will probably make as many until the next look.
  if (sampled.switches_left < (sampled.sampler ? 0 : switches)) {
    stop_sampling(thread.id(), sampled);
  } else if (!sampled.sampler && !sampled.refused) {
    start_sampling(thread, sampled);
  }
}

void Stacks::stop_sampling(int64_t thread, Sampled& sampled) {
  if (!sampled.sampler) return;
  write(thread, sampled);
  sampled.sampler.reset();
  --samplers_;
}

void Stacks::start_sampling(const Thread& thread, Sampled& sampled) {
  sampled.refused = true;
  if (samplers_ >= kMostSamplers) {
    ++unsampled_threads_;
    return;
  }
  auto sampler =
      std::make_unique<NativeSampler>(thread.tid(), native_period_ns(now_ns() - start_ns_));
  const int error = errno;
  if (*sampler) {
    sampled.sampler = std::move(sampler);
    sampled.refused = false;
    ++samplers_;
  } else if (error != ESRCH && samplers_ > 0) {
    ++unsampled_threads_;
  } else if (error != ESRCH && !NativeSampler(0, kSecond)) {
    report(kNative, why_perf_failed(errno));
    reads_native_ = false;
  }
}

void Stacks::look(Thread& thread, spool::ThreadSample& sample) {
  if (!reads_python_ && !reads_native_) return;

  Process& process = processes_[thread.process()];
  // A Python that blocks before it has proved busy would never be looked at again. Its library is
  // there once it has run for a moment, and at once in a forked child.
  const bool is_loaded = sample.cpu_ns >= kLoadedCpuNs || process.is_forked;
  // MATLAB and R load Python late.
  const bool is_due = reads_python_ && process.may_be_python && !process.python &&
                      sample.cpu_ns >= process.examine_at_cpu_ns;
  if ((is_due || !process.code) && is_loaded && process.mapped_in_round != round_) {
    process.examine_at_cpu_ns = std::max(2 * sample.cpu_ns, kSecond / 2);
    examine(process, thread.pid());
  }
  if (process.python) sample_python(process, thread, sample);
  if (reads_native_ && sample.cpu_ns >= kBusyCpuNs) pace_sampling(thread, sample);
}

void Stacks::write(int64_t thread, Sampled& sampled) {
  const std::vector<uint64_t> addresses = sampled.sampler->take();
  if (addresses.empty()) return;
  Process& process = processes_[sampled.process];
  spool::NativeSamples record{thread, now_ns(), sampled.sampler->period_ns()};
  for (const uint64_t address : addresses) {
    const auto find = [&] { return process.code ? region_at(*process.code, address) : nullptr; };
    // A library that was loaded since, which may also be libpython.
    if (find() == nullptr && process.mapped_in_round != round_) examine(process, sampled.pid);
    const Region* region = find();
    record.frames.push_back(
        region != nullptr && !region->path.empty() ? frames_.native(*region, address) : 0);
  }
  output_.add(record);
}

void Stacks::write() {
  const int64_t period_ns = native_period_ns(now_ns() - start_ns_);
  for (auto& [thread, sampled] : sampled_) {
    if (!sampled.sampler) continue;
    write(thread, sampled);
    sampled.sampler->set_period(period_ns);
  }
}

void Stacks::forget_thread(const Thread& thread) {
  if (const auto found = sampled_.find(thread.id()); found != sampled_.end()) {
    stop_sampling(thread.id(), found->second);
    sampled_.erase(found);
  }
  const auto process = processes_.find(thread.process());
  if (process != processes_.end() && process->second.python)
    process->second.python->forget(thread.tid());
}

}  // namespace perfwrap::agent
