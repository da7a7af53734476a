#include "analyzer/ledger/activities.h"

#include "analyzer/ingest/thresholds.h"
#include "base/clock.h"
#include "catalog/system.h"

namespace perfwrap::model {
namespace {

using catalog::NativeCode;

// The shares of what is not spinning. Without samples, all is computing.
ActivityTimes shares_of(ActivityTimes counts) {
  counts[Activity::Spinning] = 0;
  if (counts.total_s() <= 0) counts[Activity::Computing] = 1;
  ActivityTimes shares;
  shares.add(counts, 1 / counts.total_s());
  return shares;
}

}  // namespace

SampledActivities::SampledActivities(const Recording& recording, const CallPaths& paths,
                                     ThreadId index, const Windows& windows)
    : has_native_samples_(!recording.threads[index].native.empty()) {
  const Thread& thread = recording.threads[index];
  const bool was_read =
      recording.nodes[recording.process_of(index).node].description.reads_code != 0;
  const auto count = [&](int64_t time_ns, PathId id) {
    if (id == kNone) return;
    const CallPath& path = paths.list[id];
    const FrameId frame = paths.innermost_frame(id);
    NativeCode code = frame != kNone ? recording.native_code_at(frame) : NativeCode::Work;
    if (was_read && code == NativeCode::Unreadable) code = NativeCode::Work;
    // The shim has timed what a rank does inside MPI, where it also yields and pauses.
    const bool may_be_mpi = path.is_cut && (code == NativeCode::Yield || code == NativeCode::Pause);
    if (!thread.uses_mpi || !(path.in_mpi || may_be_mpi)) add(windows.at(time_ns), path, code);
  };
  for (const CpuStack& each : thread.cpu_stacks) {
    count(each.time_ns, each.stack != kNone ? paths.of_stack[each.stack] : PathId());
    sees_kernel_ = sees_kernel_ || (each.sees_kernel && has_native_samples_);
  }
  if (!thread.cpu_stacks.empty()) return;
  int64_t start_ns = thread.start_ns();
  for (const NativeSpan& span : thread.native) {
    for (int i = 0; i < count_of(span.frames); ++i)
      count(start_ns + (span.end_ns - start_ns) / count_of(span.frames) * (i + 1),
            paths.of_frame.at(span.frames[i]));
    start_ns = span.end_ns;
  }
}

void SampledActivities::add(int window, const CallPath& path, NativeCode code) {
  for (Counts* counts : {&windows_[window], &total_}) {
    ++(path.in_kernel ? counts->in_kernel : counts->outside)[path.activity];
    if (code == NativeCode::Unreadable) ++counts->unreadable;
    if (code == NativeCode::Yield) ++counts->yielding;
  }
}

const SampledActivities::Counts& SampledActivities::counts_in(int window) const {
  const auto found = windows_.find(window);
  return found != windows_.end() && 2 * found->second.all() >= kCountableSamples ? found->second
                                                                                 : total_;
}

std::optional<double> SampledActivities::spinning_s(int window, const Account& account) const {
  if (total_.all() < kCountableSamples || 2 * total_.unreadable > total_.all() ||
      (!has_native_samples_ && total_.outside[Activity::Spinning] == 0))
    return std::nullopt;
  const Counts& counts = counts_in(window);
  const auto share_of = [](const ActivityTimes& samples) {
    return samples[Activity::Spinning] / std::max(samples.total_s(), 1.0);
  };
  const double kernel_share = sees_kernel_ ? share_of(counts.in_kernel)
                              : counts.yielding >= kYieldingShare * counts.all()
                                  ? 1
                                  : share_of(counts.outside);
  return account.in[kWorking] * share_of(counts.outside) + account.in[kInKernel] * kernel_share;
}

void SampledActivities::divide(int window, Slice& slice, bool runs_beside_others) const {
  const Counts& counts = counts_in(window);
  Account& account = slice.account;
  const ActivityTimes outside = shares_of(counts.outside);
  ActivityTimes& times = slice.activities;
  times.add(outside, account.in[kWorking]);
  if (sees_kernel_) {
    times.add(shares_of(counts.in_kernel), account.in[kInKernel]);
  } else {
    // What page faults do not explain goes where the thread was outside the kernel.
    const double faults_s =
        std::min(account.in[kInKernel], slice.faults * to_seconds(catalog::kLongestFaultNs));
    const bool imports = 2 * outside[Activity::Importing] > 1;
    times[imports ? Activity::Importing : Activity::PageFaults] += static_cast<float>(faults_s);
    times.add(outside, account.in[kInKernel] - faults_s);
  }
  if (!runs_beside_others)
    times[Activity::Computing] += std::exchange(times[Activity::SharedLine], 0);
  account.overhead_s = std::clamp(times.total_s() - times[Activity::Computing], 0.0,
                                  account.in[kWorking] + account.in[kInKernel]);
  times[Activity::Spinning] = static_cast<float>(account.in[kSpinning]);
}

}  // namespace perfwrap::model
