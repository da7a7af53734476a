#include "preload/agent/stacks/cpu_sampling.h"

#include <sched.h>

#include <algorithm>
#include <cmath>

#include "catalog/system.h"
#include "preload/agent/perf_event.h"

namespace perfwrap::agent {
namespace {

// Each takes a descriptor, and a part of the memory that is left for rings.
constexpr int64_t kMostSamplers = 256, kPartOfRingMemory = 32;
// Each time a sampled thread gets its CPU, the kernel starts a timer: 2 µs in a virtual machine.
constexpr double kSwitchesPerSecond = 2000;
constexpr int64_t kCalmRounds = 3;
// A thread that switches more often keeps its sampler for so many, which then stand for the rest.
constexpr int64_t kSamplesOfSwitching = 10;
// And until it is this many switches over, since so few samples can all miss the lock that it
// fights over. It earns them back before it gets a sampler again.
constexpr double kSwitchesInAdvance = 3 * kSwitchesPerSecond;
// A fixed period locks on to a job whose steps take as long, so it is drawn anew after so many
// samples. That restarts the timer, which is fair only just after a sample: at any other time the
// thread may be asleep, and the code that runs first when it wakes would never be sampled.
constexpr int64_t kSamplesOfPeriod = 6, kJustAfterNs = 500'000;
// The agent must wake for that. One unlucky period does no harm if it has so small a part of the
// thread's samples, so later ones last longer.
constexpr int64_t kPartOfSamples = 24, kMostSamplesOfPeriod = 192;
// An agent that is always woken too late redraws it anyway, once it has lasted this many times
// that.
constexpr int64_t kMostOverdue = 8;
// Each change of the mean period ends a record.
constexpr double kLeastChange = 1.15;
constexpr int64_t kLeastPaceIntervalNs = 100 * kMillisecond;
// With more samplers than this, a thread that has not run for so many rounds gives up its own.
constexpr int64_t kFewSamplers = 32, kIdleRounds = 8;
// Finding out whether a thread is on a CPU takes about 15 µs.
constexpr int kMostThreadsInLook = 4;
// An agent that had to wait for a CPU gets one at a tick, just as threads change places on the
// others. A look at that moment is no fair sample.
constexpr int64_t kLatestLookNs = 200'000;

// The threads that share the agent's CPU are never on it while the agent looks.
constexpr int64_t kLooksOnOneCpu = 16;

void move_to_another_cpu() {
  cpu_set_t all;
  if (sched_getaffinity(0, sizeof(all), &all) != 0 || sched_getcpu() < 0) return;
  cpu_set_t others = all;
  CPU_CLR(sched_getcpu(), &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) sched_setaffinity(0, sizeof(all), &all);
}

}  // namespace

int64_t CpuSampling::varied(int64_t period_ns) {
  return std::uniform_int_distribution(period_ns * 2 / 3, period_ns * 4 / 3)(random_);
}

void CpuSampling::follow(Thread& thread, ProcessStacks& process,
                         const spool::ThreadSample& sample) {
  const spool::ThreadSample& before = thread.last();
  const auto [entry, is_new] = sampled_.try_emplace(thread.id(), Sampled{&thread, &process});
  Sampled& sampled = entry->second;
  // What an attached thread has used before is not the present load.
  busy_ns_ += std::min(sample.cpu_ns - before.cpu_ns, is_new ? kBusyCpuNs : INT64_MAX);
  sampled.busy_in_round = round_;
  const auto visible_cpu_ns = [&] {
    return sample.cpu_ns - (sampled.sees_kernel ? 0 : sample.kernel_ns);
  };
  sampled.cpu_ns = visible_cpu_ns();
  if (is_new || sampled.sampler) sampled.covered_cpu_ns = sampled.cpu_ns;
  if (!sampled.is_python && (sample.flags & spool::kGilSeen) != 0) {
    sampled.is_python = true;
    if (sampled.sampler) sampled.sampler->signal_each_sample(true);
  }
  const auto switches = static_cast<double>(sample.slices - before.slices);
  const double allowed = kSwitchesPerSecond * to_seconds(sample.time_ns - before.time_ns);
  sampled.switches_left += allowed - (sampled.sampler ? switches : 0);
  sampled.switches_left =
      std::min(sampled.switches_left, std::max(2 * switches, kSwitchesPerSecond));
  // What it owes for a phase of constant switching is forgiven once that is over.
  sampled.calm_rounds = switches <= allowed ? sampled.calm_rounds + 1 : 0;
  if (sampled.calm_rounds >= kCalmRounds)
    sampled.switches_left = std::max(sampled.switches_left, switches);
  // It will probably make as many until the next look.
  const bool owes = sampled.switches_left < (sampled.sampler ? 0 : switches);
  if (!owes) sampled.before_debt = sample;
  if (owes) {
    if (sample.cpu_ns - sampled.before_debt.cpu_ns >= kSamplesOfSwitching * period_ns_ &&
        sampled.switches_left < -kSwitchesInAdvance)
      stop_sampler(sampled, sampled.before_debt.time_ns);
  } else if (uses_perf_ && !sampled.sampler && sampled.refused_at != freed_samplers_) {
    start_sampler(sampled);
    if (sampled.sampler) sampled.covered_cpu_ns = sampled.cpu_ns = visible_cpu_ns();
  }
  if (sampled.sampler && !sampled.sees_kernel) weigh_faults(sampled, sample);
  if (sampled.refused_at) lacks_samplers_ = true;
  if (sampled.is_python && !sampled.sampler)
    next_look_ns_ = std::min(next_look_ns_, sample.time_ns + period_ns_);
}

// So many faults make a sample as take a period of the thread's time in the kernel.
void CpuSampling::weigh_faults(Sampled& sampled, const spool::ThreadSample& sample) const {
  // The kernel counts its time in steps of 10 ms.
  constexpr int64_t kTellingKernelNs = 80 * kMillisecond;
  const int64_t kernel_ns = sample.kernel_ns - sampled.at_faults.kernel_ns;
  if (kernel_ns < kTellingKernelNs) return;
  const int64_t faults =
      sample.minor_faults - std::exchange(sampled.at_faults, sample).minor_faults;
  if (faults * catalog::kLongestFaultNs < period_ns_) return;
  sampled.sampler->sample_faults(
      period_ns_ / std::clamp<int64_t>(kernel_ns / faults, 1, catalog::kLongestFaultNs) + 1);
}

void CpuSampling::start_sampler(Sampled& sampled) {
  const int64_t newly_refused = std::exchange(sampled.refused_at, freed_samplers_) ? 0 : 1;
  if (samplers_ >= kMostSamplers) {
    unsampled_threads_ += newly_refused;
    return;
  }
  auto sampler = std::make_unique<PerfSampler>(sampled.thread->tid(), varied(period_ns_),
                                               ring_bytes_left_ / kPartOfRingMemory);
  const int error = errno;
  if (*sampler) {
    write_time_without_sampler(sampled, true);
    sampler->signal_each_sample(sampled.is_python);
    sampled.mean_period_ns = period_ns_;
    sampled.samples_of_period = 0;
    sampled.sees_kernel = sampler->sees_kernel();
    sampled.has_had_sampler = true;
    ring_bytes_left_ -= sampler->locked_bytes();
    sampled.sampler = std::move(sampler);
    sampled.refused_at.reset();
    rings_due_ns_ = sampled.taken_ns = now_ns();
    ++samplers_;
  } else if (error != ESRCH && samplers_ > 0) {
    unsampled_threads_ += newly_refused;
  } else if (error != ESRCH && !PerfSampler(0, kSecond, 0)) {
    perf_problem_ = why_perf_failed(errno);
    uses_perf_ = false;
  }
}

void CpuSampling::stop_sampler(Sampled& sampled, int64_t keep_from_ns) {
  if (!sampled.sampler) return;
  take(sampled);
  const auto written =
      std::ranges::lower_bound(sampled.times_ns, keep_from_ns) - sampled.times_ns.begin();
  spool::Numbers kept(sampled.stacks.begin() + written, sampled.stacks.end());
  spool::Numbers times_ns(sampled.times_ns.begin() + written, sampled.times_ns.end());
  sampled.stacks.resize(written);
  sampled.times_ns.resize(written);
  write(sampled, sampled.mean_period_ns);
  sampled.covered_cpu_ns -= std::ssize(kept) * sampled.mean_period_ns;
  sampled.stacks = std::move(kept);
  sampled.times_ns = std::move(times_ns);
  sampled.stopped_ns = now_ns();
  ring_bytes_left_ += sampled.sampler->locked_bytes();
  sampled.sampler.reset();
  --samplers_;
  ++freed_samplers_;
}

void CpuSampling::start_round() {
  ++round_;
  const int64_t idle_rounds = std::exchange(lacks_samplers_, false) ? 1 : kIdleRounds;
  for (auto& [thread, sampled] : sampled_) {
    if (samplers_ > kFewSamplers && sampled.busy_in_round < round_ - idle_rounds)
      stop_sampler(sampled);
  }
  const int64_t now = now_ns();
  const int64_t age_ns = apparent_age_ns(now - start_ns_, is_watched_);
  // A queued thread's CPU time shows late, and a job has phases, so the load is a moving mean.
  if (now - paced_ns_ < std::clamp(age_ns / 8, kLeastPaceIntervalNs, 10 * kSecond)) return;
  busy_cpus_ +=
      (to_seconds(std::exchange(busy_ns_, 0)) / to_seconds(now - paced_ns_) - busy_cpus_) / 2;
  paced_ns_ = now;
  const int64_t wanted_ns = stack_period_ns(age_ns, busy_cpus_, stack_cost_ns_);
  if (std::abs(std::log(to_seconds(wanted_ns) / to_seconds(period_ns_))) < std::log(kLeastChange))
    return;
  period_ns_ = wanted_ns;
}

void CpuSampling::take(Sampled& sampled) {
  const size_t before = sampled.stacks.size();
  sampled.sampler->take(
      [&](const PerfSample& sample) {
        const auto [innermost_frame, stack] = sampled.process->stack_of(*sampled.thread, sample);
        ++stacks_taken_;
        if (!sample.in_kernel) sampled.innermost_frames.push_back(innermost_frame);
        sampled.stacks.push_back(stack);
        // In a time namespace, perf's clock is not the agent's.
        const int64_t age_ns = std::max<int64_t>(now_ns(kSampleClock) - sample.time_ns, 0);
        sampled.taken_ns = std::max(now_ns() - age_ns, sampled.taken_ns);
        sampled.times_ns.push_back(sampled.taken_ns);
      },
      [&] { sampled.process->note_new_code(); });
  if (sampled.stacks.size() > before)
    vary_period(sampled, static_cast<int64_t>(sampled.stacks.size() - before));
}

void CpuSampling::vary_period(Sampled& sampled, int64_t new_samples) {
  sampled.samples_of_period += new_samples;
  sampled.samples += new_samples;
  const int64_t wanted =
      std::clamp(sampled.samples / kPartOfSamples, kSamplesOfPeriod, kMostSamplesOfPeriod);
  const bool is_due = sampled.samples_of_period >= wanted || sampled.mean_period_ns != period_ns_;
  const bool may_change = now_ns() - sampled.taken_ns < kJustAfterNs ||
                          sampled.samples_of_period >= kMostOverdue * wanted;
  sampled.sampler->signal_each_sample(sampled.is_python || (is_due && !may_change));
  if (!is_due || !may_change) return;
  sampled.sampler->set_period(varied(period_ns_));
  if (sampled.mean_period_ns != period_ns_) write(sampled, sampled.mean_period_ns);
  sampled.mean_period_ns = period_ns_;
  sampled.samples_of_period = 0;
  rings_due_ns_ = std::min(rings_due_ns_, now_ns() + sampled.sampler->period_ns());
}

void CpuSampling::look_at_next_thread() {
  const auto is_wanted = [&](const Sampled& each) {
    return each.is_python && !each.sampler && each.busy_in_round >= round_ - 1;
  };
  const bool is_late = now_ns() - next_look_ns_ > kLatestLookNs;
  auto at = sampled_.upper_bound(last_looked_at_);
  int looks = 0;
  bool is_crowded = false;
  for (size_t count = 0; count < sampled_.size() && looks < kMostThreadsInLook; ++count, ++at) {
    if (at == sampled_.end()) at = sampled_.begin();
    Sampled& sampled = at->second;
    if (!is_wanted(sampled)) continue;
    ++looks;
    is_crowded = is_crowded || sampled.thread->is_often_queued();
    if (is_late && is_crowded) continue;
    last_looked_at_ = at->first;
    if (!sampled.thread->is_on_cpu()) continue;
    const bool is_in_mpi = streams_.is_in_call(sampled.thread->id());
    const python::StackRead seen = sampled.process->python_stack(*sampled.thread);
    sampled.stacks.push_back(sampled.process->marked(
        sampled.process->stack_of(seen.steps),
        is_in_mpi ? spool::kMpiFrame : sampled.process->python_label(seen)));
    sampled.times_ns.push_back(now_ns());
    break;
  }
  if (is_crowded && ++crowded_looks_ % kLooksOnOneCpu == 0) move_to_another_cpu();
  stacks_taken_ += looks > 0 ? 1 : 0;
  const auto mean_ns = std::llround(static_cast<double>(period_ns_) / std::max(busy_cpus_, 1.0));
  next_look_ns_ =
      looks > 0 ? now_ns() + std::uniform_int_distribution(mean_ns / 2, mean_ns * 4 / 3)(random_)
                : INT64_MAX;
}

void CpuSampling::collect() {
  const int64_t start_ns = now_ns();
  stacks_taken_ = 0;
  if (start_ns >= next_look_ns_) look_at_next_thread();
  int64_t due_ns = INT64_MAX;
  for (auto& [thread, sampled] : sampled_) {
    if (!sampled.sampler) continue;
    take(sampled);
    // One that has not run since the last round will be followed again before it matters.
    if (sampled.is_python || sampled.busy_in_round < round_ - 1) continue;
    const int64_t full_ns = sampled.sampler->capacity() * sampled.sampler->period_ns();
    due_ns = std::min(due_ns, start_ns + full_ns * 7 / 8);
  }
  rings_due_ns_ = due_ns;
  if (stacks_taken_ == 0) return;
  // The first stack in a library reads its table, and the agent may have been preempted.
  const int64_t cost_ns = (now_ns() - start_ns) / stacks_taken_;
  stack_cost_ns_ += (std::min(cost_ns, 2 * stack_cost_ns_ + 10'000) - stack_cost_ns_) / 32;
}

// That time goes to the looks at a Python thread. Of any other it goes to the last samples before
// the sampler was stopped, when the thread was switching as often, or else to no stack.
void CpuSampling::write_time_without_sampler(Sampled& sampled, bool is_over) {
  const int64_t cpu_ns = sampled.cpu_ns - sampled.covered_cpu_ns;
  if (!is_over && (!sampled.is_python || sampled.stacks.empty() || cpu_ns <= 0)) return;
  if (sampled.stacks.empty() && (cpu_ns < period_ns_ || !sampled.has_had_sampler)) return;
  const int64_t now = now_ns();
  if (sampled.stacks.empty() || !sampled.is_python) {
    sampled.stacks.resize(std::max<size_t>(sampled.stacks.size(), 1));
    const int64_t count = std::ssize(sampled.stacks);
    sampled.times_ns.clear();
    for (int64_t i = 0; i < count; ++i)
      sampled.times_ns.push_back(sampled.stopped_ns +
                                 (now - sampled.stopped_ns) / (2 * count) * (2 * i + 1));
  }
  write(sampled, std::max<int64_t>(cpu_ns, 0) / std::ssize(sampled.stacks) + 1);
  sampled.covered_cpu_ns = sampled.cpu_ns;
  sampled.stopped_ns = now;
}

void CpuSampling::write(Sampled& sampled, int64_t period_ns) {
  const int64_t now = now_ns();
  const int64_t thread = sampled.thread->id();
  if (!sampled.innermost_frames.empty())
    output_.add(
        spool::NativeSamples{thread, now, period_ns, std::exchange(sampled.innermost_frames, {})});
  if (sampled.stacks.empty()) return;
  spool::CpuStacks record{.thread = thread,
                          .time_ns = now,
                          .period_ns = period_ns,
                          .sees_kernel = sampled.sees_kernel ? 1 : 0,
                          .stacks = std::exchange(sampled.stacks, {})};
  // Fine enough to tell between which two waits a sample fell, and still one byte for most gaps.
  record.gap_unit_ns = std::max<int64_t>(period_ns / 48, 1);
  int64_t later = 0;
  for (; !sampled.times_ns.empty(); sampled.times_ns.pop_back()) {
    const int64_t before_now =
        (now - sampled.times_ns.back() + record.gap_unit_ns / 2) / record.gap_unit_ns;
    record.gaps.push_back(before_now - std::exchange(later, before_now));
  }
  std::ranges::reverse(record.gaps);
  output_.add(record);
}

void CpuSampling::write() {
  for (auto& [thread, sampled] : sampled_) {
    if (sampled.sampler) {
      take(sampled);
      write(sampled, sampled.mean_period_ns);
    } else {
      write_time_without_sampler(sampled, false);
    }
  }
}

void CpuSampling::forget(int64_t thread) {
  const auto found = sampled_.find(thread);
  if (found == sampled_.end()) return;
  stop_sampler(found->second);
  write_time_without_sampler(found->second, true);
  sampled_.erase(found);
}

void CpuSampling::forget(const ProcessStacks& process) {
  std::vector<int64_t> threads;
  for (auto& [thread, sampled] : sampled_) {
    if (sampled.process != &process) continue;
    if (sampled.sampler) sampled.sampler->take([](const PerfSample& /*lost*/) {}, [] {});
    threads.push_back(thread);
  }
  for (const int64_t thread : threads) forget(thread);
}

}  // namespace perfwrap::agent
