#include "preload/agent/survivors.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "base/clock.h"
#include "preload/agent/proc.h"
#include "schemas/environment.h"

namespace perfwrap::agent {

Survivors classify_survivors(const std::vector<RunningProcess>& now,
                             const std::vector<RunningProcess>& before,
                             const std::string& busiest_executable) {
  // More than it takes to start a program, and than to wake a few times.
  constexpr int64_t kLeastWorkNs = 100 * kMillisecond, kLeastProgressNs = 10 * kMillisecond;
  constexpr int64_t kLeastPartOfLife = 10;
  std::map<int, int64_t> cpu_before_ns;
  for (const RunningProcess& process : before) cpu_before_ns[process.pid] = process.cpu_ns;
  const int64_t workers = std::ranges::count_if(now, [&](const RunningProcess& each) {
    return each.cpu_ns >= std::max(kLeastWorkNs, each.lived_ns / kLeastPartOfLife) ||
           each.cpu_ns - cpu_before_ns[each.pid] >= kLeastProgressNs ||
           each.executable == busiest_executable;
  });
  return {workers, std::ssize(now) - workers};
}

int64_t count_strays(const std::vector<int>& pids, std::string_view run_id) {
  return std::ranges::count_if(pids, [&](int pid) {
    return find_setting(read_proc_strings(pid, "environ"), kIdVariable) == run_id;
  });
}

void close_journal_to(const std::vector<RunningProcess>& processes,
                      const std::string& journal_path) {
  const File empty(journal_path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
  if (!empty) return;
  flock(empty.fd(), LOCK_SH);  // or another run would take it for abandoned
  for (const RunningProcess& process : processes) {
    ProcFile stat(proc_path(process.pid, "stat"));
    while (parse_stat(stat.read()).value_or(Stat{.state = 'Z'}).state != 'Z')
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  unlink(journal_path.c_str());
}

}  // namespace perfwrap::agent
