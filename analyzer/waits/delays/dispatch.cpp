#include "analyzer/waits/delays/dispatch.h"

namespace perfwrap::model {
namespace {

// Python's pools spend 0.05 to 0.5 ms on a task, and pickle and copy a few hundred MB a second.
constexpr double kShortTurnS = 2e-3, kManyBytesPerSecond = 100e6;
constexpr double kUsualMessageS = 100e-6, kMostMessageS = 1e-3;
constexpr double kUsualByteS = 1e-9, kMostByteS = 10e-9;
// Linux lets a busy thread run at least this long, so more time slices than that were wakings.
constexpr double kShortestSliceS = 0.75e-3;
constexpr double kLeastSightings = 8;
constexpr int64_t kLeastWrites = 10;

// Of its CPU time outside the kernel, or nothing without enough stacks.
std::optional<double> share_in_plumbing(const Model& model, const std::vector<int>& threads) {
  double plumbing = 0;
  double all = 0;
  double count = 0;
  for (const ThreadId thread : threads) {
    model.recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
      const bool in_plumbing = model.stacks.of(seen).in_plumbing;
      // Without the GIL it is in a system call there, or has been woken and is waiting for a CPU.
      if (seen.state != spool::State::Runnable || seen.stack == kNone ||
          (in_plumbing && !seen.has(spool::kHoldsGil)))
        return;
      all += round.weight_s;
      plumbing += in_plumbing ? round.weight_s : 0;
      ++count;
    });
  }
  return count >= kLeastSightings && all > 0 ? std::optional(plumbing / all) : std::nullopt;
}

// `part` is how much of a hand-over's work falls to this side.
void add_shares(const Model& model, const std::vector<int>& threads, double bytes, double part,
                const std::map<int, double>& forking_s, Dispatch& dispatch) {
  Account total;
  for (const ThreadId thread : threads) total.add(model.ledger.threads[thread]);
  if (total.cpu_s() <= 0) return;
  double kernel_s = total.in[kInKernel];
  for (const ThreadId thread : threads)
    kernel_s -= forking_s.contains(thread) ? forking_s.at(thread) : 0;
  const bool python = catalog::is_python(model.recording.process_of(threads[0]).program());
  const double usual_s =
      python ? part * (dispatch.messages * kUsualMessageS + bytes * kUsualByteS) : 0;
  const auto seen = share_in_plumbing(model, threads);
  const double dispatch_s =
      kernel_s + (seen ? *seen * total.in[kWorking] : std::min(usual_s, total.in[kWorking]));
  const double share =
      std::min(dispatch_s, dispatch.messages * kMostMessageS + bytes * kMostByteS) / total.cpu_s();
  for (const ThreadId thread : threads) dispatch.shares[thread] = share;
}

}  // namespace

Dispatch measure_dispatch(const Model& model, const Team& team, const std::vector<int>& feeders,
                          const std::map<int, double>& forking_s) {
  std::vector<int> members;
  double work_s = 0;
  double messages = 0;
  double bytes = 0;
  for (const TeamMember& member : team.members) {
    for (const int index : member.threads) {
      const Thread& thread = model.recording.threads[index];
      const Account& account = model.ledger.threads[index];
      if (thread.runtime()) continue;
      members.push_back(index);
      work_s += account.cpu_s() + account.in[kAsleep] + account.in[kOnStorage];
      const spool::ThreadIo io = thread.io.value_or(spool::ThreadIo{});
      // Threads that wait for the GIL wake without getting anything.
      const double wakings =
          static_cast<double>(thread.totals().slices) - account.cpu_s() / kShortestSliceS;
      const bool stores =
          io.storage_written_bytes > 0 && 2 * io.storage_written_bytes >= io.written_bytes;
      // A large message wakes its receiver many times, but has one answer.
      const bool answers = !stores && !team.of_threads && io.writes >= kLeastWrites;
      const bool only_wakes = !stores && 2 * account.in[kOnGil] <= account.cpu_s();
      messages += answers      ? static_cast<double>(io.writes)
                  : only_wakes ? std::max(wakings, 0.0)
                               : 0;
      if (!stores && !team.of_threads) bytes += static_cast<double>(io.written_bytes);
    }
  }
  std::map<int, std::vector<int>> by_process;
  double fed_bytes = 0;
  for (const int index : feeders) {
    const Thread& thread = model.recording.threads[index];
    by_process[thread.process].push_back(index);
    if (thread.io && !team.of_threads)
      fed_bytes += static_cast<double>(
          std::max<int64_t>(thread.io->written_bytes - thread.io->storage_written_bytes, 0));
  }
  bytes += fed_bytes;
  Dispatch dispatch;
  if (feeders.empty() || members.empty() ||
      (work_s >= kShortTurnS * messages && bytes <= kManyBytesPerSecond * work_s))
    return dispatch;
  dispatch.messages = std::max(messages, 1.0);
  add_shares(model, members, bytes, 0.5, forking_s, dispatch);
  for (const auto& [process, threads] : by_process)
    add_shares(model, threads, bytes, 1, forking_s, dispatch);
  return dispatch;
}

}  // namespace perfwrap::model
