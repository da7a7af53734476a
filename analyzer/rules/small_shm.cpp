// small-shm: /dev/shm is too small for the job.

#include <csignal>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/shm.h"
#include "base/error.h"

namespace perfwrap::rules {
namespace {

// The last pages go between two samples.
constexpr double kFullShare = 0.9;

struct ShmUse {
  ProcessId process, victim;
  bool may_share = false;  // it has ranks, or a Python pool
};

// By node and file system.
std::map<std::pair<int, int64_t>, ShmUse> find_shm_uses(const Recording& recording) {
  std::map<std::pair<int, int64_t>, ShmUse> uses;
  for (int index = 0; index < count_of(recording.processes); ++index) {
    const Process& process = recording.processes[index];
    if (process.surroundings == kNone) continue;
    ShmUse& use =
        uses[{process.node, recording.surroundings[process.surroundings].seen.shm_device}];
    use.process = index;
    use.may_share = use.may_share || model::is_distributed(process) ||
                    (process.forked_only && catalog::is_python(process.program()));
    const bool is_command =
        process.parent == kNone && recording.agents[process.agent].local && recording.end;
    // A write to a page that a full tmpfs cannot supply raises this.
    if ((is_command ? recording.end->exit_status : process.exit_status.value_or(0)) ==
        kSignalBase + SIGBUS)
      use.victim = index;
  }
  return uses;
}

Answer small_shm(const Situation& situation) {
  const Model& model = situation.model;
  const Recording& recording = model.recording;
  Answer answer = Clear{};
  for (const auto& [key, use] : find_shm_uses(recording)) {
    const site::Site site(recording, use.process);
    const auto size = static_cast<double>(site.around.seen.shm_bytes);
    const auto peak = static_cast<double>(site.around.shm_peak_bytes);
    if (size <= 0) continue;
    const bool is_small = site::has_small_shm(site);
    const bool was_full = peak >= kFullShare * size;
    const bool was_half_full = 2 * peak >= size;
    Finding finding{.fix = site::shm_fix(site)};
    if (was_half_full)
      finding.evidence.push_back(phrase("At least {} of it was in use.", bytes_text(peak)));
    const bool has_loaders = uses(model, {use.process}, Software::DataLoader);
    if (const Fix less = advice_on(model, {use.process}, Topic::LessSharedMemory);
        !less.advice.empty())
      finding.evidence.push_back(less.advice);
    if (use.victim != kNone && (was_full || is_small)) {
      const Process& victim = recording.processes[use.victim];
      finding.summary = phrase(
          "{} (pid {}) died of a bus error, as happens when /dev/shm is full. It holds only {}.",
          program_name(victim.program()), victim.pid, bytes_text(size));
      finding.focus.threads = victim.threads;
      return Found{.finding = finding};
    }
    if (was_full && recording.has_failed()) {
      finding.summary =
          phrase("/dev/shm ran full, and the job failed. It holds only {}.", bytes_text(size));
      return Found{.finding = finding};
    }
    if (was_full ||
        (is_small && (was_half_full || has_loaders || (use.may_share && recording.has_failed())))) {
      finding.summary = phrase(
          "/dev/shm holds only {}. A process that finds it full crashes{}.", bytes_text(size),
          recording.has_failed()
              ? " with a bus error or \"No space left\": see whether that is how the job failed"
              : "");
      answer = Found{.note = finding};
    }
  }
  return answer;
}

}  // namespace

extern const Rule kSmallShmRule{small_shm, kAnyRun};

}  // namespace perfwrap::rules
