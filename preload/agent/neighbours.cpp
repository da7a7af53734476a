#include "preload/agent/neighbours.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.h"
#include "catalog/variables.h"
#include "preload/agent/proc.h"
#include "privacy/harmless.h"

namespace perfwrap::agent {
namespace {

// A tenth of one CPU: less could not cost the job 5%, and is within the noise of /proc/stat.
constexpr int64_t kNoticeableDivisor = 10;
constexpr int64_t kFirstPauseNs = 2 * kSecond, kLongestPauseNs = 120 * kSecond;

// By the scheduler's id of the job, or else by that of the MPI launch.
bool is_of_this_job(int pid) {
  const std::string names = std::string(catalog::kJobIds) + "PMIX_NAMESPACE";
  const auto own = first_setting(read_proc_strings(getpid(), "environ"), names);
  return own && own == first_setting(read_proc_strings(pid, "environ"), names);
}

}  // namespace

void Neighbours::update(const Totals& now, const std::vector<int>& outside_pids) {
  const int64_t noticeable_ns = (now.time_ns - last_.time_ns) / kNoticeableDivisor;
  const int64_t others_ns =
      (now.node_busy_ns - last_.node_busy_ns) - (now.job_cpu_ns - last_.job_cpu_ns);
  const bool contended =
      others_ns > noticeable_ns && now.job_queue_ns - last_.job_queue_ns > noticeable_ns;
  last_ = now;
  if (!cpu_ns_at_scan_.empty()) {
    scan(now.time_ns, outside_pids);
    cpu_ns_at_scan_.clear();
    pause_ns_ = std::clamp(2 * pause_ns_, kFirstPauseNs, kLongestPauseNs);
    next_scan_ns_ = now.time_ns + pause_ns_;
  } else if (contended && now.time_ns >= next_scan_ns_) {
    scan(now.time_ns, outside_pids);
  }
}

void Neighbours::scan(int64_t time_ns, const std::vector<int>& outside_pids) {
  const int64_t span_ns = time_ns - scan_ns_;
  scan_ns_ = time_ns;
  for (const int pid : outside_pids) {
    const auto now = read_stat(pid);
    if (!now || pid == getpid()) continue;
    const int64_t cpu_ns = now->user_ns + now->kernel_ns;
    const auto [before, is_first] = cpu_ns_at_scan_.try_emplace(pid, cpu_ns);
    const int64_t used_ns = cpu_ns - before->second;
    if (is_first || used_ns <= std::max(span_ns / kNoticeableDivisor, clock_tick_ns())) continue;
    struct stat info {};
    const bool same_user = stat(proc_path(pid, "").c_str(), &info) == 0 && info.st_uid == getuid();
    output_.add(spool::Neighbour{pid, same_user ? 1 : 0, used_ns, span_ns, now->last_cpu,
                                 harmless_thread_name(now->name),
                                 same_user && is_of_this_job(pid) ? 1 : 0});
  }
}

}  // namespace perfwrap::agent
