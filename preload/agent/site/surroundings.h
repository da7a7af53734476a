// The files as a process sees them, through /proc/PID/root.
#pragma once

#include <optional>

#include "schemas/spool.h"

namespace perfwrap::agent {

struct OwnPaths {
  std::string journal, run_folder;
};

// Whether this path under /dev/ is an accelerator or a verbs device.
bool is_recorded_device(std::string_view name);

// Where the loader would look: its cache, the usual folders, and those of a colon-separated list.
bool has_library(const std::string& root, const std::string& name, const std::string& more_folders);

// Equal for processes that see the same files. Nothing if the process is gone, or not ours.
using RootId = std::array<uint64_t, 4>;
std::optional<RootId> root_id_of(int pid);

// Takes about 0.1 ms, and 0.5 ms if it looks for libibverbs.
spool::Surroundings read_surroundings(int pid, const OwnPaths& own, bool looks_for_verbs);
// -1 if it cannot be told.
int64_t shm_used_bytes(int pid, int64_t shm_device);

// `path` is as the process would open it.
spool::RankTable read_rank_table(int pid, const std::string& path);

}  // namespace perfwrap::agent
