#include "preload/agent/survivors.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "preload/agent/proc.h"
#include "schemas/settings.h"

namespace perfwrap::agent {

int64_t count_strays(const std::vector<int>& pids, const std::string& run_id) {
  return std::count_if(pids.begin(), pids.end(), [&](int pid) {
    const Strings environment = split_at_nuls(read_file(proc_path(pid, "environ")).value_or(""));
    return find_setting(environment, kIdVariable) == run_id;
  });
}

void close_journal_to(const std::vector<int>& pids, const std::string& journal_path) {
  const File empty(journal_path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
  if (!empty) return;
  flock(empty.fd(), LOCK_SH);  // or another run would take it for abandoned
  for (const int pid : pids) {
    ProcFile stat(proc_path(pid, "stat"));
    while (parse_stat(stat.read()).value_or(Stat{.state = 'Z'}).state != 'Z')
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  unlink(journal_path.c_str());
}

}  // namespace perfwrap::agent
