#include "preload/agent/agent.h"

#include <fcntl.h>
#include <sys/file.h>

#include <initializer_list>
#include <random>

#include "base/error.h"
#include "preload/agent/cpu_use.h"
#include "preload/agent/job.h"
#include "preload/agent/mark_lines.h"
#include "preload/agent/neighbours.h"
#include "preload/agent/network.h"
#include "preload/agent/node.h"
#include "preload/agent/pace.h"
#include "preload/agent/rebinder.h"
#include "preload/agent/survivors.h"
#include "preload/agent/tmpfs_files.h"
#include "preload/rendezvous.h"
#include "schemas/environment.h"

namespace perfwrap::agent {
namespace {

// A quarter of what the largest ring holds at the full rate.
constexpr int64_t kDrainIntervalNs = 40 * kMillisecond;
// An agent without a launcher must notice the job's end before the launcher stops waiting for it.
constexpr int64_t kLongestSleepNs = 250 * kMillisecond;
// How long a stalled disk may hold up a task that is ending, and then the agent itself.
constexpr int64_t kStorageDeadlineNs = 2 * kSecond, kLastWriteDeadlineNs = 15 * kSecond;
// Near --max-size. It then doubles, so that a run of any length adds only a few more blocks.
constexpr int64_t kFirstFullWriteIntervalNs = 15 * kSecond;
// Helpers such as Python's resource tracker end just after the program that started them.
constexpr int64_t kSurvivorsGraceNs = 250 * kMillisecond, kSurvivorsCheckNs = 5 * kMillisecond;
// How many ending threads may wait for a reading: at once, and after that.
constexpr int64_t kReadingsBurst = 512, kReadingIntervalNs = 10 * kMillisecond;
// Limits rarely change.
constexpr int64_t kRareCheckIntervalNs = 5 * kSecond;

// About what it takes to sample a thread that has run.
constexpr int64_t kThreadSampleNs = 15'000;

// The first probe may meet an idle core. Later ones come each time the run has grown by a quarter.
constexpr int kFirstProbeAttempts = 8, kProbeAttempts = 2;

class Agent {
 public:
  Agent(const Options& options, journal::Journal& journal)
      : options_(options),
        journal_(journal),
        scope_(options.journal_path.substr(options.journal_path.rfind('.') + 1)),
        output_(options.run_folder + "/" + spool::kFolder + "/" + host_name() + "." + scope_ + "." +
                    std::to_string(getpid()) + spool::kExtension,
                // A quick command ends, and the marker goes, before the launcher's agent is up.
                options.launcher_pid != 0 ? "" : options.run_folder + "/" + kRecordingMarker,
                options.max_size_bytes > 0 ? options.max_size_bytes / 2 : INT64_MAX),
        sources_{Cgroups(output_),
                 Counters(output_, options.counters),
                 MpiStreams(output_, journal, options.journal_path),
                 Stacks(output_, sources_.streams, options.stacks),
                 Mounts(output_),
                 Memory(output_),
                 Software(output_),
                 Site(output_, {options.journal_path, options.run_folder}),
                 Programs(output_, options),
                 WaitBursts(output_, journal.waits, sources_.streams, options.waits_from_ns)} {}

  // Returns the processes that are left.
  std::vector<RunningProcess> run(const volatile std::sig_atomic_t& urgent) {
    allow_readings();
    if (options_.attached_pid != 0) {
      job_.adopt(options_.attached_pid);
      sources_.site.await_gpus();
    }
    sample();
    spool::Node node = describe_node();
    node.scope = scope_;
    node.local = options_.launcher_pid != 0 ? 1 : 0;
    output_.add(node);
    output_.add(probe_core_speed(kFirstProbeAttempts));
    sample_cost_ns_ = 0;  // the first sample opened every file
    next_sample_ns_ = now_ns() + sample_interval_ns(0, 0);
    write(false);
    remove_abandoned_files();
    for (std::sig_atomic_t urgent_seen = 0;;) {
      const uint32_t doorbell = journal_.doorbell.load();
      const uint32_t joins = journal_.joins.load();
      const uint32_t flushes = journal_.flushes_asked.load();
      const bool asked = flushes != journal_.flushes_done.load();
      const bool command_ended = journal_.command_ended.load() != 0;
      const bool hurry = asked || command_ended || std::exchange(urgent_seen, +urgent) != urgent;
      step(hurry);
      if (command_ended && options_.attached_pid == 0) await_survivors();
      if (command_ended || output_.is_over() || job_has_ended(joins)) break;
      const bool has_obeyed = obey();
      if (hurry || has_obeyed || now_ns() >= next_write_ns_) write(false, asked || has_obeyed);
      if (asked) answer(flushes);
      sleep(doorbell, [&] { return urgent != urgent_seen; });
    }
    std::vector<RunningProcess> left = job_.running();
    if (options_.launcher_pid == 0)
      survivors_ = classify_survivors(job_.running(), {}, job_.busiest_executable());
    finish();
    return left;
  }

 private:
  void step(bool hurry) {
    sources_.streams.calibrate();
    const uint32_t readings = journal_.readings_asked.load();
    job_.read_journal();
    if (journal_.readings_done.exchange(readings) != readings)
      journal::wake_all(journal_.readings_done);
    allow_readings();
    if (hurry || now_ns() >= next_sample_ns_ || job_.has_unknown_rank()) {
      sample();
    } else if (now_ns() >= next_newcomers_ns_) {
      sample_newcomers();
    }
    sources_.streams.drain();
  }

  // Returns whether there is something to tell the owner.
  bool obey() {
    constexpr int64_t kIntervalNs = 100 * kMillisecond;
    const int64_t now = now_ns();
    if (now - obeyed_ns_ < kIntervalNs) return false;
    obeyed_ns_ = now;
    const requests::Requests asked = output_.requests();
    is_watched_ = watcher_.is_alive(asked.watchers_beat, now) && output_.has_much_room();
    sources_.stacks.set_watched(is_watched_);
    sources_.waits.set_watched(is_watched_);
    return rebinder_.follow(asked.order);
  }

  void allow_readings() {
    const int64_t earned = (now_ns() - readings_earned_ns_) / kReadingIntervalNs;
    readings_earned_ns_ += earned * kReadingIntervalNs;
    journal_.readings_allowed = static_cast<uint32_t>(
        std::min(journal_.readings_allowed + earned, journal_.readings_asked + kReadingsBurst));
  }

  void await_survivors() {
    const std::vector<RunningProcess> at_end = job_.running();
    for (const int64_t deadline_ns = now_ns() + kSurvivorsGraceNs;; step(true)) {
      survivors_ = classify_survivors(job_.running(), at_end, job_.busiest_executable());
      survivors_.workers += count_strays(job_.young_outside_pids(), options_.run_id());
      if (survivors_.workers + survivors_.idle == 0 || now_ns() >= deadline_ns) return;
      journal::wait_for_change(journal_.doorbell, journal_.doorbell, kSurvivorsCheckNs);
    }
  }

  void sample() {
    const int64_t cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    job_.sample();
    const int64_t now = now_ns();
    cpu_use_.sample(now);
    sources_.cgroups.sample(now);
    // Slurm removes a step's cgroup, and its count of OOM kills, soon after the task has died.
    if (std::exchange(killed_seen_, job_.killed_processes()) != job_.killed_processes())
      sources_.cgroups.sample_memory();
    mark_lines_.write();
    const int64_t age_ns = apparent_age_ns(now - start_ns_, is_watched_);
    sources_.waits.count(now, count_interval_ns(age_ns));
    // One slow sample, such as that which starts PAPI, must not silence the next seconds.
    const int64_t cost_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    sample_cost_ns_ +=
        (std::min(cost_ns, 4 * sample_cost_ns_ + kMillisecond / 2) - sample_cost_ns_) / 3;
    // But with a crowd of threads it is no accident.
    if (job_.threads() > static_cast<int64_t>(kCrowdThreads))
      sample_cost_ns_ =
          std::max(sample_cost_ns_, std::min(cost_ns, job_.threads() * kThreadSampleNs));
    // Emptying MPI's rings takes half of the budget, and their calls tell more than samples would.
    const int64_t counted_ns = sample_cost_ns_ * (sources_.streams.empty() ? 1 : 2);
    const int64_t interval_ns =
        sample_interval_ns(age_ns, counted_ns, sources_.waits.has_seen_sleeps());
    // Jitter keeps the samples from locking on to the job's steps, or to a quota's period.
    next_sample_ns_ =
        now + std::uniform_int_distribution(interval_ns * 4 / 5, interval_ns)(random_);
    sampled_ns_ = now;
    plan_newcomers();
  }

  void sample_newcomers() {
    const int64_t cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    job_.sample_newcomers();
    newcomers_cost_ns_ += now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    plan_newcomers();
  }

  void plan_newcomers() {
    const int64_t now = now_ns();
    next_newcomers_ns_ = now + newcomer_interval_ns(now - start_ns_, newcomers_cost_ns_);
  }

  void write(bool last, bool is_asked = false) {
    const int64_t now = now_ns();
    job_.sample_details();
    sources_.streams.write();
    sources_.waits.write();
    sources_.memory.sample_node();
    network_.sample(now);
    sources_.site.write(now, last);
    sources_.cgroups.sample_memory();
    mark_lines_.write();
    if (sampled_ns_ > neighbours_seen_ns_) {
      const int64_t own_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
      neighbours_.update({sampled_ns_, cpu_use_.busy_ns(), job_.cpu_ns() + own_ns, job_.queue_ns()},
                         job_.outside_pids());
      neighbours_seen_ns_ = sampled_ns_;
    }
    if (now >= next_probe_ns_ && !last && journal_.command_ended.load() == 0) {
      next_probe_ns_ = now + std::max((now - start_ns_) / 4, kSecond / 2);
      output_.add(probe_core_speed(kProbeAttempts));
    }
    if (now >= next_rare_check_ns_) {
      next_rare_check_ns_ = now + kRareCheckIntervalNs;
      sources_.cgroups.reread_limits();
    }
    write_losses(last);
    output_.flush({sampled_ns_, now_ns(CLOCK_PROCESS_CPUTIME_ID) + sources_.site.helper_cpu_ns(),
                   last ? 1 : 0},
                  last || is_asked);
    if (output_.has_room()) {
      had_room_ns_ = now;
      next_write_ns_ = now + write_interval_ns(now - start_ns_);
    } else {
      next_write_ns_ = now + std::max(kFirstFullWriteIntervalNs, now - had_room_ns_);
    }
  }

  void write_losses(bool last) {
    // A segment that was wanted just now may still be in the making.
    const int64_t wanted = std::exchange(segments_wanted_, journal_.segments_wanted.load());
    const int64_t missing_segments =
        std::max<int64_t>((last ? segments_wanted_ : wanted) - sources_.streams.opened(), 0);
    const auto dropped = static_cast<int64_t>(journal_.events.dropped() + journal_.execs.dropped());
    const auto dropped_marks = static_cast<int64_t>(journal_.marks.dropped());
    const std::initializer_list<spool::Loss> losses = {
        {"starts, ends or mask changes that came faster than they could be read", dropped},
        {"starts, ends or mask changes in other pid namespaces", job_.unmatched_events()},
        {"threads whose MPI calls could not be stored in /dev/shm", missing_segments, 1},
        {"processes that ran on after the command had ended", survivors_.workers, 1},
        {"the end of idle helpers that outlived the command", survivors_.idle},
        {"processes that installed a seccomp filter, and were seen only from outside after that",
         journal_.filters_installed.load()},
        {"long settings, such as SLURM_CPU_BIND, that did not fit beside the others",
         journal_.settings_dropped.load()},
        {"short processes and threads past --max-size", output_.held().dropped_threads(), 1},
        {"MPI receives whose size was never seen", sources_.streams.unmeasured_receives()},
        {"MPI communicators whose members were not stored",
         sources_.streams.undescribed_communicators()},
        {"threads whose waits were not recorded, among over 2,000 at once",
         sources_.waits.unfollowed_threads()},
        {"busy threads without counters", sources_.counters.uncounted_threads()},
        {"busy threads without native samples", sources_.stacks.unsampled_threads()},
        {"Python stacks that changed while they were read", sources_.stacks.torn_stacks()},
        {"frames and stacks beyond the recorder's limit", sources_.stacks.refused_frames()},
        {"TCP connections beyond the recorder's limit", sources_.site.unfollowed_sockets()},
        {"marks that came too fast, or past --max-size", dropped_marks + job_.dropped_marks() +
                                                             mark_lines_.dropped() +
                                                             output_.held().dropped_marks()},
        {"blocks that could not be written to the RUN folder", output_.lost_blocks()},
        {"agents that neared --max-size and kept only totals from then on",
         output_.has_room() ? 0 : 1},
    };
    for (const spool::Loss& loss : losses) {
      if (loss.count != std::exchange(losses_written_[loss.what], loss.count)) output_.add(loss);
    }
  }

  [[nodiscard]] bool has_launcher() const {
    return options_.launcher_pid != 0 && getppid() == options_.launcher_pid;
  }

  // Closes the journal if so, unless a process has joined since `joins` was read.
  bool job_has_ended(uint32_t joins) {
    // The process that started this agent announces itself only afterwards.
    const bool awaiting_first = joins == 0 && now_ns() - start_ns_ < kRareCheckIntervalNs;
    return !has_launcher() && !awaiting_first && job_.running().empty() &&
           journal_.joins.compare_exchange_strong(joins, joins | journal::kClosed);
  }

  void answer(uint32_t flushes) {
    output_.wait_until_written(kStorageDeadlineNs);
    journal_.flushes_done = flushes;
    journal::wake_all(journal_.flushes_done);
  }

  void sleep(uint32_t doorbell, const std::function<bool()>& is_urgent) {
    const int64_t now = now_ns();
    const int64_t longest_ns = sources_.streams.empty() ? kLongestSleepNs : kDrainIntervalNs;
    const int64_t until_ns = std::min({next_sample_ns_, next_newcomers_ns_, next_write_ns_,
                                       sources_.waits.due_ns(), now + longest_ns});
    do {
      sources_.stacks.sleep(journal_.doorbell, doorbell, until_ns);
    } while (now_ns() < until_ns && journal_.doorbell == doorbell && !is_urgent());
  }

  void finish() {
    journal_.joins.fetch_or(journal::kClosed);
    unlink(options_.journal_path.c_str());
    job_.read_journal();
    rebinder_.end_trial();
    job_.sample_details();
    sources_.waits.count(now_ns(), 0);
    job_.end_all();
    mark_lines_.finish();
    write(true);
    sources_.programs.finish();
    answer(UINT32_MAX);
    output_.wait_until_written(kLastWriteDeadlineNs);
  }

  const Options& options_;
  journal::Journal& journal_;
  std::string scope_;
  Output output_;
  Sources sources_;
  Job job_{output_, journal_, sources_};
  Rebinder rebinder_{output_, job_};
  Pulse watcher_;
  bool is_watched_ = false;
  MarkLines mark_lines_{output_, options_.marks_path};
  CpuUse cpu_use_{output_};
  Neighbours neighbours_{output_};
  Network network_{output_};
  std::minstd_rand random_{static_cast<uint32_t>(getpid())};
  std::map<std::string, int64_t> losses_written_;
  int64_t start_ns_ = now_ns();
  Survivors survivors_;
  int64_t killed_seen_ = 0, segments_wanted_ = 0, had_room_ns_ = start_ns_;
  int64_t readings_earned_ns_ = start_ns_ - kReadingsBurst * kReadingIntervalNs;
  int64_t sampled_ns_ = 0, neighbours_seen_ns_ = 0, sample_cost_ns_ = 0, newcomers_cost_ns_ = 0;
  int64_t next_sample_ns_ = 0, next_newcomers_ns_ = 0, next_write_ns_ = 0, obeyed_ns_ = 0;
  int64_t next_rare_check_ns_ = start_ns_ + kRareCheckIntervalNs;
  int64_t next_probe_ns_ = start_ns_ + kSecond / 4;
};

}  // namespace

void run(const Options& options, const volatile std::sig_atomic_t& urgent) {
  const File file(options.journal_path, O_RDWR | O_NOFOLLOW);
  const Mapping mapping(file, true);
  if (mapping.size() != sizeof(journal::Journal)) {
    throw Error("cannot use the journal " + options.journal_path);
  }
  const bool is_locked = flock(file.fd(), LOCK_SH) == 0;  // tells other agents that it is in use
  auto& journal = *static_cast<journal::Journal*>(mapping.data());
  journal.agent_pid = getpid();
  journal.was_locked = is_locked ? 1 : 0;
  const std::vector<RunningProcess> left = Agent(options, journal).run(urgent);
  if (options.launcher_pid == 0 && !left.empty()) close_journal_to(left, options.journal_path);
}

}  // namespace perfwrap::agent
