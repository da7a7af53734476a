// The environment variables that perfwrap reads and sets. Only those in the two lists below are
// ever stored. The lists have whole names, not prefixes, because launchers keep keys under theirs.
#pragma once

#include <array>
#include <string_view>

namespace perfwrap {

inline constexpr const char* kRunVariable = "PERFWRAP_RUN";  // absolute path of the RUN folder
inline constexpr const char* kIdVariable = "PERFWRAP_ID";    // random, names the tmpfs files
inline constexpr const char* kCountersVariable = "PERFWRAP_COUNTERS";
inline constexpr const char* kStacksVariable = "PERFWRAP_STACKS";  // as given to --stacks
inline constexpr const char* kMarksVariable =
    "PERFWRAP_MARKS";  // the file that takes lines of marks
inline constexpr const char* kMaxSizeVariable = "PERFWRAP_MAX_SIZE";
// LD_LIBRARY_PATH as perfwrap found it. MATLAB and conda change theirs, which would break the
// agent.
inline constexpr const char* kLibraryPathVariable = "PERFWRAP_LIBRARY_PATH";

constexpr bool wants_stacks(std::string_view choice, std::string_view kind) {
  return choice == "all" || choice == kind;
}

// Exists in the RUN folder while the command runs. No agent starts, or stays, without it.
inline constexpr const char* kRecordingMarker = "recording";

// clang-format off
// By which a user chooses threads and binding.
inline constexpr auto kUserSettings = std::to_array<std::string_view>({
    "BLIS_NUM_THREADS", "GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "GOTO_NUM_THREADS",
    "JULIA_NUM_THREADS", "KMP_AFFINITY", "KMP_BLOCKTIME", "MKL_DYNAMIC", "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS", "OMP_DYNAMIC", "OMP_NUM_THREADS", "OMP_PLACES",
    "OMP_PROC_BIND", "OMP_THREAD_LIMIT", "OMP_WAIT_POLICY", "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",

    "HYDRA_BINDING", "I_MPI_PIN", "I_MPI_PIN_DOMAIN", "OMPI_MCA_hwloc_base_binding_policy",
    "OMPI_MCA_mpi_yield_when_idle", "PRTE_MCA_hwloc_default_binding_policy",
});
// By which a launcher or a scheduler tells a process where it is.
inline constexpr auto kLauncherSettings = std::to_array<std::string_view>({
    "LOCAL_RANK", "RANK", "RANK_ID", "RANK_SIZE", "WORLD_SIZE", "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE", "OMPI_VERSION", "PMI_RANK", "PMI_SIZE", "PMIX_RANK",

    "SLURMD_NODENAME", "SLURM_CPUS_ON_NODE", "SLURM_CPUS_PER_TASK", "SLURM_CPU_BIND",
    "SLURM_CPU_BIND_TYPE", "SLURM_JOB_CPUS_PER_NODE", "SLURM_JOB_ID", "SLURM_JOB_NODELIST",
    "SLURM_JOB_NUM_NODES", "SLURM_JOB_PARTITION", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE",
    "SLURM_NTASKS", "SLURM_PROCID", "SLURM_STEP_ID", "SLURM_STEP_NUM_NODES", "SLURM_TASK_PID",
    "SRUN_CPUS_PER_TASK", "LSB_JOBID", "PBS_JOBID", "SGE_TASK_ID",

    "CUDA_VISIBLE_DEVICES",
});
// clang-format on

// Whether `entry`, which is NAME=value, may be stored.
constexpr bool is_recorded_setting(std::string_view entry) {
  const auto is_in = [entry](const auto& names) {
    for (const std::string_view name : names) {
      if (entry.size() > name.size() && entry[name.size()] == '=' &&
          std::string_view(entry.data(), name.size()) == name) {
        return true;
      }
    }
    return false;
  };
  return is_in(kUserSettings) || is_in(kLauncherSettings);
}

}  // namespace perfwrap
