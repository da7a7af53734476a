#include "analyzer/stacks/path_times.h"

#include <cmath>
#include <functional>

#include "base/clock.h"

namespace perfwrap::model {
namespace {

// A stretch of the run grows until it has so many samples. With fewer, their weights would be
// noise.
constexpr int kSamplesInStretch = 16;

using Samples = std::vector<PathTime>;  // whose seconds are only their weights

class ThreadTimes {
 public:
  ThreadTimes(const Measurements& model, ThreadId thread)
      : model_(model),
        paths_(model.paths.list),
        id_(thread),
        thread_(model.recording.threads[thread]) {}

  std::vector<PathTime> find() {
    read_rounds();
    read_cpu_stacks();
    const Account& whole = model_.ledger.threads[id_];
    const auto kernel_s = [](const Account& each) { return each.in[kInKernel]; };
    const auto mpi_s = [](const Account& each) { return each.in[kInMpi]; };
    if (!sees_kernel_) {
      // Page faults are sampled even there.
      const auto is_fault = [&](const PathTime& each) {
        return each.path != kNone && paths_[each.path].in_kernel;
      };
      Samples faults;
      std::ranges::copy_if(cpu_, std::back_inserter(faults), is_fault);
      std::erase_if(cpu_, is_fault);
      double faults_s = 0;
      for (const PathTime& each : faults) faults_s += each.seconds;
      const double share = faults_s / std::max({faults_s, kernel_s(whole), 1e-9});
      divide(faults, TimeKind::Cpu, CallMarker::Kernel,
             [&](const Account& each) { return share * kernel_s(each); });
      divide(kernel_samples(whole), TimeKind::Cpu, CallMarker::Kernel,
             [&](const Account& each) { return (1 - share) * kernel_s(each); });
    }
    divide(cpu_, TimeKind::Cpu, CallMarker::NotSampled, [&](const Account& each) {
      return each.cpu_s() - mpi_s(each) - (sees_kernel_ ? 0 : kernel_s(each));
    });
    divide(mpi_, TimeKind::CpuInMpi, CallMarker::Mpi, mpi_s);
    Samples queued = runnable_;
    for (PathTime& each : queued) each.below = CallMarker::Queued;
    divide(queued, TimeKind::Queued, CallMarker::Queued, &Account::queue_s);
    divide(blocked_, TimeKind::Blocked, CallMarker::NotSampled, &Account::blocked_s);
    return std::move(times_);
  }

 private:
  [[nodiscard]] PathTime sample(int64_t time_ns, PathId path, double weight) const {
    return {
        .window = model_.ledger.windows.at(time_ns), .path = path, .seconds = weight, .samples = 1};
  }
  [[nodiscard]] PathId path_of(StackId stack) const {
    return stack != kNone ? model_.paths.of_stack[stack] : PathId();
  }

  void read_rounds() {
    model_.recording.each_state_sample(id_, [&](const Round& round, const StateSample& seen) {
      const bool is_runnable = seen.state == spool::State::Runnable;
      const PathId path = path_of(seen.fullest_stack());
      if (path == kNone) return;
      const PathTime found = sample(round.time_ns, path, round.weight_s);
      (is_runnable ? runnable_ : blocked_).push_back(found);
      if (!is_runnable) return;
      (seen.has(spool::kInMpiCall) ? runnable_in_mpi_ : runnable_outside_).push_back(found);
    });
  }

  void add_cpu_sample(const PathTime& found, bool may_be_mpi = false) {
    const bool is_in_mpi = found.path != kNone && (paths_[found.path].in_mpi || may_be_mpi);
    (thread_.uses_mpi && is_in_mpi ? mpi_ : cpu_).push_back(found);
    if (found.path == kNone) cpu_.back().below = CallMarker::NotSampled;
  }

  void read_cpu_stacks() {
    int seeing = 0;
    for (const CpuStack& each : thread_.cpu_stacks) {
      add_cpu_sample(sample(each.time_ns, path_of(each.stack), to_seconds(each.cpu_ns)));
      seeing += each.sees_kernel ? 1 : -1;
    }
    sees_kernel_ = seeing >= 0;
    if (!thread_.cpu_stacks.empty()) return;
    // A thread that was hardly busy has only the rounds, as has all Python of release 1.0.
    if (!runnable_.empty() || (thread_.totals().flags & spool::kGilSeen) != 0) {
      cpu_ = runnable_outside_;
      mpi_ = runnable_in_mpi_;
      for (PathTime& each : mpi_) each.below = CallMarker::Mpi;
    } else {
      read_innermost_frames();
    }
  }

  void read_innermost_frames() {
    int64_t start_ns = thread_.start_ns();
    for (const NativeSpan& span : thread_.native) {
      sees_kernel_ = false;
      for (int i = 0; i < count_of(span.frames); ++i) {
        using Code = catalog::NativeCode;
        const FrameId frame = span.frames[i];
        const Code code = frame != kNone ? model_.recording.native_code_at(frame) : Code::Work;
        add_cpu_sample(sample(start_ns + (span.end_ns - start_ns) / count_of(span.frames) * (i + 1),
                              model_.paths.of_frame.at(frame), to_seconds(span.period_ns)),
                       code == Code::Pause || code == Code::Yield);
      }
      start_ns = span.end_ns;
    }
  }

  [[nodiscard]] int python_function(const PathTime& found) const {
    const PathId path = found.path != kNone ? paths_[found.path].python : PathId();
    return path != kNone ? int{model_.stacks.function_of[paths_[path].frame]} : kNone;
  }

  // perf may not sample inside the kernel, but the rounds find a Python thread there too. Time in
  // the kernel goes to the functions in which they found it significantly more often than perf
  // did, and the rest to all in proportion.
  [[nodiscard]] Samples kernel_samples(const Account& whole) const {
    constexpr double kSignificantDeviations = 3;
    if (runnable_.empty()) return {};
    Weights outside;
    Weights rounds;
    double outside_s = 0;
    for (const PathTime& each : cpu_) outside_s += each.seconds;
    for (const PathTime& each : cpu_) outside[python_function(each)] += each.seconds / outside_s;
    for (const PathTime& each : runnable_outside_) ++rounds[python_function(each)];
    const double count = count_of(runnable_outside_);
    const double all_s = whole.cpu_s() - whole.in[kInMpi];
    double left_s = whole.in[kInKernel];
    Samples samples;
    for (PathTime each : runnable_outside_) {
      const double share = outside[python_function(each)];
      const double found = rounds[python_function(each)];
      // Only a thread that hardly queues was on a CPU whenever a round found it runnable.
      if (whole.queue_s() > kNotableShare * whole.runnable_s() ||
          found - share * count < kSignificantDeviations * std::sqrt(share * count + 1))
        continue;
      each.seconds = (all_s * found / count - (all_s - whole.in[kInKernel]) * share) / found;
      left_s -= each.seconds;
      samples.push_back(each);
    }
    for (const PathTime& each : cpu_) {
      samples.push_back({.window = each.window,
                         .path = each.path != kNone ? paths_[each.path].python : PathId(),
                         .seconds = std::max(left_s, 0.0) * each.seconds / outside_s});
    }
    for (PathTime& each : samples) each.below = CallMarker::Kernel;
    return samples;
  }

  template <class Amount>
  void divide(Samples samples, TimeKind kind, CallMarker otherwise, Amount amount_s) {
    std::erase_if(samples, [](const PathTime& each) { return !(each.seconds > 0); });
    std::ranges::stable_sort(samples, {}, &PathTime::window);
    auto first = samples.begin();
    auto end = first;
    double stretch_s = 0;
    const auto close_stretch = [&] {
      double weight = 0;
      for (auto at = first; at != end; ++at) weight += at->seconds;
      for (; first != end; ++first) {
        first->kind = kind;
        first->seconds *= stretch_s / weight;
        if (first->seconds > 0) times_.push_back(*first);
      }
      stretch_s = 0;
    };
    for (const auto& [window, index] : model_.ledger.slice_index[id_]) {
      const double seconds = std::invoke(amount_s, model_.slice(id_, window)->account);
      if (samples.empty() && seconds > 0)
        times_.push_back({window, kind, kNone, otherwise, seconds});
      stretch_s += seconds;
      while (end != samples.end() && end->window <= window) ++end;
      if (end - first >= kSamplesInStretch && samples.end() - end >= kSamplesInStretch)
        close_stretch();
    }
    end = samples.end();
    close_stretch();
  }

  const Measurements& model_;
  const ById<PathId, CallPath>& paths_;
  ThreadId id_;
  const Thread& thread_;
  Samples cpu_, mpi_, blocked_, runnable_, runnable_outside_, runnable_in_mpi_;
  bool sees_kernel_ = true;
  std::vector<PathTime> times_;
};

}  // namespace

std::vector<PathTime> path_times(const Measurements& model, ThreadId thread) {
  return ThreadTimes(model, thread).find();
}

}  // namespace perfwrap::model
