#include "preload/agent/tmpfs_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>

#include "common/file.h"
#include "preload/rendezvous.h"

namespace perfwrap::agent {

void remove_abandoned_files() {
  constexpr time_t kAgentStartS = 30;
  const std::string folder = std::string(journal::directory()) + "/";
  for (const std::string& name : list_folder(folder)) {
    const auto parts = split(name, '.');  // prefix, run id, scope, and for a segment its serial
    if (!name.starts_with(journal::kPrefix) || parts.size() < 3) continue;
    struct stat info {};
    if (lstat((folder + name).c_str(), &info) != 0 || info.st_uid != geteuid() ||
        time(nullptr) - info.st_ctime < kAgentStartS) {
      continue;
    }
    const std::string journal_name(name.data(), parts[2].end());
    const File journal(folder + journal_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!journal || flock(journal.fd(), LOCK_EX | LOCK_NB) == 0) unlink((folder + name).c_str());
  }
}

}  // namespace perfwrap::agent
