// How the launcher, the shim and the agent find and wake one another through the journal.
// Header-only and free of allocation, because the shim includes it.
#pragma once

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "schemas/journal.h"

namespace perfwrap::journal {

using Path = std::array<char, 160>;

// A job may need all of a small /dev/shm. This goes by sizes alone, so that all processes agree.
inline const char* directory() {
  constexpr uint64_t kLeastBytes = 48 << 20;
  struct statfs shm {};
  if (statfs(kDirectory, &shm) == 0 &&
      (shm.f_blocks == 0 || shm.f_blocks * shm.f_bsize >= kLeastBytes))
    return kDirectory;
  // A mapped file on a network would stall the job.
  struct statfs spare {};
  if (statfs(kSpareDirectory, &spare) != 0) return kDirectory;
  for (const uint32_t local :
       std::array<uint32_t, 5>{TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, EXT4_SUPER_MAGIC,
                               XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC}) {
    if (static_cast<uint32_t>(spare.f_type) == local) return kSpareDirectory;
  }
  return kDirectory;
}

// Each Slurm step has an agent of its own, because Slurm ends a step's processes together.
inline Path path_for(const char* run_id) {
  const char* job = getenv("SLURM_JOB_ID");
  const char* step = getenv("SLURM_STEP_ID");
  Path path{};
  if (job != nullptr && step != nullptr) {
    snprintf(path.data(), path.size(), "%s/%s%.32s.step-%lu-%lu", directory(), kPrefix, run_id,
             strtoul(job, nullptr, 10), strtoul(step, nullptr, 10));
  } else {
    snprintf(path.data(), path.size(), "%s/%s%.32s.main", directory(), kPrefix, run_id);
  }
  return path;
}

// By the system call, because glibc before 2.33 has no function stat.
inline uint64_t own_pid_namespace() {
  struct stat info {};
  return syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &info, 0) == 0 ? info.st_ino : 0;
}

// How much memory a process may pin, which RDMA needs. 0 is the caller.
struct Locking {
  int64_t bytes = -1;
  bool has_capability = false;
};
inline Locking locking_of(int pid) {
  Locking locking;
  if (rlimit64 limit{}; syscall(SYS_prlimit64, pid, RLIMIT_MEMLOCK, nullptr, &limit) == 0)
    locking.bytes = limit.rlim_cur > INT64_MAX ? INT64_MAX : static_cast<int64_t>(limit.rlim_cur);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, pid};
  std::array<__user_cap_data_struct, 2> sets{};
  locking.has_capability = syscall(SYS_capget, &header, sets.data()) == 0 &&
                           (sets[0].effective >> CAP_IPC_LOCK & 1) != 0;
  return locking;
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
