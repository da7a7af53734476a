// How the launcher, the shim and the agent find and wake one another through the journal.
// Header-only and free of allocation, because the shim includes it.
#pragma once

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "schemas/journal.h"

namespace perfwrap::journal {

using Path = std::array<char, 160>;

// Each Slurm step has an agent of its own, because Slurm ends a step's processes together.
inline Path path_for(const char* run_id) {
  const char* job = getenv("SLURM_JOB_ID");
  const char* step = getenv("SLURM_STEP_ID");
  Path path{};
  if (job != nullptr && step != nullptr) {
    snprintf(path.data(), path.size(), "%s/%s%.32s.step-%lu-%lu", kDirectory, kPrefix, run_id,
             strtoul(job, nullptr, 10), strtoul(step, nullptr, 10));
  } else {
    snprintf(path.data(), path.size(), "%s/%s%.32s.main", kDirectory, kPrefix, run_id);
  }
  return path;
}

inline uint64_t own_pid_namespace() {
  struct stat info {};
  return stat("/proc/self/ns/pid", &info) == 0 ? info.st_ino : 0;
}

inline void wake_all(std::atomic<uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

// Sleeps until `word` is no longer `seen`, someone wakes it, or the time is up.
inline void wait_for_change(std::atomic<uint32_t>& word, uint32_t seen, int64_t timeout_ns) {
  const timespec timeout{timeout_ns / 1'000'000'000, timeout_ns % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT, seen, &timeout, nullptr, 0);
}

inline void wake_agent(Journal& journal) {
  journal.doorbell.fetch_add(1);
  wake_all(journal.doorbell);
}

}  // namespace perfwrap::journal
