#include "preload/agent/tmpfs_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <map>

#include "base/file.h"
#include "preload/rendezvous.h"

namespace perfwrap::agent {
namespace {

// An agent locks its journal, but only once it has started.
bool is_abandoned(const std::string& path) {
  constexpr time_t kAgentStartS = 30;
  const File file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat info {};
  if (!file || fstat(file.fd(), &info) != 0 || info.st_uid != geteuid() ||
      flock(file.fd(), LOCK_EX | LOCK_NB) != 0)
    return false;
  const Mapping mapping(file, false);
  const auto* journal = static_cast<const journal::Journal*>(mapping.data());
  return time(nullptr) - info.st_ctime >= kAgentStartS ||
         (mapping.size() == sizeof(journal::Journal) && journal->was_locked != 0);
}

}  // namespace

void remove_abandoned_files() {
  const std::string folder = std::string(journal::directory()) + "/";
  std::map<std::string, Strings> by_journal;
  for (const std::string& name : list_folder(folder)) {
    const auto parts = split(name, '.');  // prefix, run id, scope, and for a segment its serial
    if (name.starts_with(journal::kPrefix) && parts.size() >= 3)
      by_journal[folder + std::string(name.data(), parts[2].end())].push_back(folder + name);
  }
  for (const auto& [journal, paths] : by_journal) {
    const bool is_gone = !path_exists(journal);
    if (!is_gone && !is_abandoned(journal)) continue;
    for (const std::string& path : paths) {
      if (!is_gone || is_abandoned(path)) unlink(path.c_str());
    }
    // Another agent of that run would have it locked.
    const std::string marks = journal.substr(0, journal.rfind('.') + 1) + journal::kMarksScope;
    const File file(marks, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!is_gone && file && flock(file.fd(), LOCK_EX | LOCK_NB) == 0) unlink(marks.c_str());
  }
}

}  // namespace perfwrap::agent
