// How the launcher, the shim and the agent find and wake one another through the journal.
// Header-only and free of allocation, because the shim includes it.
#pragma once

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <array>
#include <climits>
#include <cstdlib>
#include <ctime>
#include <initializer_list>

#include "preload/fixed_text.h"
#include "preload/system_call.h"
#include "schemas/journal.h"

namespace perfwrap::journal {

using Path = FixedText<160>;

// A job may need all of a small /dev/shm. This goes by sizes alone, so that all processes agree.
inline const char* directory() {
  constexpr uint64_t kLeastBytes = 48 << 20;
  struct statfs shm {};
  if (system_call(SYS_statfs, kDirectory, &shm) == 0 &&
      (shm.f_blocks == 0 || shm.f_blocks * shm.f_bsize >= kLeastBytes))
    return kDirectory;
  // A mapped file on a network would stall the job.
  struct statfs spare {};
  if (system_call(SYS_statfs, kSpareDirectory, &spare) != 0) return kDirectory;
  for (const uint32_t local :
       std::array<uint32_t, 5>{TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC, EXT4_SUPER_MAGIC,
                               XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC}) {
    if (static_cast<uint32_t>(spare.f_type) == local) return kSpareDirectory;
  }
  return kDirectory;
}

// Each Slurm step has an agent of its own, because Slurm ends a step's processes together.
inline Path path_for(const char* run_id) {
  constexpr size_t kLongestId = 32;
  const char* job = getenv("SLURM_JOB_ID");
  const char* step = getenv("SLURM_STEP_ID");
  Path path;
  path << directory() << "/" << kPrefix << (FixedText<kLongestId + 1>() << run_id).c_str();
  if (job == nullptr || step == nullptr) return path << ".main";
  return path << ".step-" << next_number(job) << "-" << next_number(step);
}

inline bool is_of_step(const Path& path) {
  const char* scope = path.c_str();
  for (const char* at = scope; *at != 0; ++at) scope = *at == '.' ? at : scope;
  return after(scope, ".step-") != nullptr;
}

// Tells this journal from those of the same name on other nodes and in containers.
inline uint64_t identity_of(const Path& path) {
  utsname system{};
  struct stat folder {};
  system_call(SYS_uname, &system);
  system_call(SYS_newfstatat, AT_FDCWD, directory(), &folder, 0);
  uint64_t identity = folder.st_dev;
  for (const char* text : {static_cast<const char*>(system.nodename), path.c_str()}) {
    for (; *text != 0; ++text) identity = (identity ^ *text) * 0x100000001b3;  // FNV-1a
  }
  return identity;
}

// By the system call, because glibc before 2.33 has no function stat.
inline uint64_t own_pid_namespace() {
  struct stat info {};
  return system_call(SYS_newfstatat, AT_FDCWD, "/proc/self/ns/pid", &info, 0) == 0 ? info.st_ino
                                                                                   : 0;
}

// How much memory a process may pin, which RDMA needs. 0 is the caller.
struct Locking {
  int64_t bytes = -1;
  bool has_capability = false;
};
inline Locking locking_of(int pid) {
  Locking locking;
  if (rlimit64 limit{}; system_call(SYS_prlimit64, pid, RLIMIT_MEMLOCK, nullptr, &limit) == 0)
    locking.bytes = limit.rlim_cur > INT64_MAX ? INT64_MAX : static_cast<int64_t>(limit.rlim_cur);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, pid};
  std::array<__user_cap_data_struct, 2> sets{};
  locking.has_capability = system_call(SYS_capget, &header, sets.data()) == 0 &&
                           (sets[0].effective >> CAP_IPC_LOCK & 1) != 0;
  return locking;
}

// How many seccomp filters a task is under, and its parent. Reading them takes only the system
// calls that the loader has made already, so no filter forbids them. -1 is unknown.
struct Confinement {
  int64_t filters = -1, parent_pid = -1;
};
inline Confinement confinement_of(const char* status_path) {
  Confinement found;
  const long fd = system_call(SYS_openat, AT_FDCWD, status_path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return found;
  found.filters = 0;
  FixedText<32> line;
  std::array<char, 2048> chunk;
  for (long size = 0; (size = system_call(SYS_read, fd, chunk.data(), chunk.size())) > 0;) {
    for (long i = 0; i < size; ++i) {
      line << chunk[i];
      if (chunk[i] != '\n') continue;
      // Before Linux 5.9 there is only the mode, which counts as one filter.
      if (const char* rest = after(line.c_str(), "Seccomp:"))
        found.filters = next_number(rest) != 0;
      if (const char* rest = after(line.c_str(), "Seccomp_filters:"))
        found.filters = next_number(rest);
      if (const char* rest = after(line.c_str(), "PPid:")) found.parent_pid = next_number(rest);
      line = {};
    }
  }
  system_call(SYS_close, fd);
  return found;
}

// Yama lets only ancestors read a process's memory, and one more that the process names. This names
// the agent, unless the process has chosen before: a later choice replaces the earlier one.
inline void name_agent_as_tracer(Journal& journal, int32_t own_pid) {
  const int32_t agent = journal.agent_pid;
  if (journal.tracer_chosen.insert(own_pid) && agent > 0)
    system_call(SYS_prctl, PR_SET_PTRACER, agent);
}

inline void wake_all(std::atomic<uint32_t>& word) {
  system_call(SYS_futex, &word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

// Sleeps until `word` is no longer `seen`, someone wakes it, or the time is up.
inline void wait_for_change(std::atomic<uint32_t>& word, uint32_t seen, int64_t timeout_ns) {
  const timespec timeout{timeout_ns / 1'000'000'000, timeout_ns % 1'000'000'000};
  system_call(SYS_futex, &word, FUTEX_WAIT, seen, &timeout, nullptr, 0);
}

inline void wake_agent(Journal& journal) {
  journal.doorbell.fetch_add(1);
  wake_all(journal.doorbell);
}

}  // namespace perfwrap::journal
