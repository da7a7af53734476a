// The job's environment variables that are recorded. No other is ever stored. The lists have whole
// names, not prefixes, because launchers keep keys under theirs.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap {

// clang-format off
// By which a user chooses threads, binding and the allocator's ways.
inline constexpr auto kUserSettings = std::to_array<std::string_view>({
    "BLIS_NUM_THREADS", "GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "GOTO_NUM_THREADS",
    "JULIA_NUM_THREADS", "KMP_AFFINITY", "KMP_BLOCKTIME", "MKL_DYNAMIC", "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS", "OMP_DYNAMIC", "OMP_NUM_THREADS", "OMP_PLACES",
    "OMP_PROC_BIND", "OMP_THREAD_LIMIT", "OMP_WAIT_POLICY", "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",

    "MALLOC_MMAP_MAX_", "MALLOC_TOP_PAD_", "MALLOC_TRIM_THRESHOLD_",

    "HYDRA_BINDING", "I_MPI_PIN", "I_MPI_PIN_DOMAIN", "I_MPI_PIN_PROCESSOR_LIST", "MV2_CPU_MAPPING",
    "MV2_ENABLE_AFFINITY", "MVP_ENABLE_AFFINITY", "OMPI_MCA_hwloc_base_binding_policy",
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

    "SLURM_STEP_NODELIST", "SLURM_TASKS_PER_NODE", "SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_COUNT",
    "SLURM_ARRAY_TASK_ID", "SLURM_CPUS_PER_GPU", "SLURM_GPUS_ON_NODE", "SLURM_HINT",
    "SLURM_MEM_PER_GPU", "SLURM_PTY_PORT", "SLURM_RESTART_COUNT", "SLURM_STEP_NUM_TASKS",
    "SLURM_THREADS_PER_CORE", "SLURM_TRES_PER_TASK",

    "ALPS_APP_PE", "FLUX_JOB_ID", "FLUX_JOB_SIZE", "FLUX_TASK_RANK", "I_MPI_PIN_INFO",
    "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "PALS_RANKID", "PBS_VNODENUM",

    "APPTAINER_NAME", "SINGULARITY_NAME", "KUBERNETES_SERVICE_PORT", "DET_TASK_TYPE",
});
// By which Open MPI decides how many ranks it will start.
inline constexpr auto kSlotSettings = std::to_array<std::string_view>({
    "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus", "OMPI_MCA_orte_default_hostfile",
    "OMPI_MCA_rmaps_base_mapping_policy", "OMPI_MCA_rmaps_base_oversubscribe",
    "PRTE_MCA_prte_default_hostfile", "PRTE_MCA_rmaps_default_mapping_policy",
});
// By which a user chooses the way that messages take.
inline constexpr auto kTransportSettings = std::to_array<std::string_view>({
    "FI_PROVIDER", "GLOO_SOCKET_IFNAME", "HCCL_INTRA_PCIE_ENABLE", "HCCL_INTRA_ROCE_ENABLE",
    "I_MPI_FABRICS", "MPIR_CVAR_NOLOCAL", "NCCL_IB_DISABLE", "NCCL_NET", "NCCL_SHM_DISABLE",
    "NCCL_SOCKET_IFNAME", "OMPI_MCA_btl", "OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_pml",
    "OMPI_MCA_mtl",
    "UCX_NET_DEVICES", "UCX_TLS",
});
// About accelerators and rendering.
inline constexpr auto kDeviceSettings = std::to_array<std::string_view>({
    "CUDA_VISIBLE_DEVICES", "ASCEND_DEVICE_ID", "ASCEND_RT_VISIBLE_DEVICES", "DEVICE_ID", "JOB_ID",
    "RANK_TABLE_FILE", "TE_PARALLEL_COMPILER", "BP_POINT", "FP_POINT",

    "GALLIUM_DRIVER", "LIBGL_ALWAYS_SOFTWARE", "MUJOCO_GL", "PYOPENGL_PLATFORM",
});
// That turn on checks, traces or dumps.
inline constexpr auto kDebugSettings = std::to_array<std::string_view>({
    "AICPU_PROFILING_MODE", "ASCEND_GLOBAL_LOG_LEVEL", "ASCEND_LAUNCH_BLOCKING",
    "CUDA_LAUNCH_BLOCKING", "DUMP_GE_GRAPH", "HIP_LAUNCH_BLOCKING", "JAX_DEBUG_NANS",
    "JAX_DISABLE_JIT", "MKL_VERBOSE", "NCCL_DEBUG", "NUMBA_DISABLE_JIT", "NUMBA_ENABLE_CUDASIM",
    "ONEDNN_VERBOSE", "OP_NO_REUSE_MEM", "PROFILING_MODE", "PROFILING_OPTIONS", "PYTHONDEVMODE",
    "PYTHONMALLOC", "PYTHONTRACEMALLOC", "PYTORCH_NO_CUDA_MEMORY_CACHING",
    "TORCH_DISTRIBUTED_DEBUG", "UCX_LOG_LEVEL",
});
// clang-format on

template <class Visit>
constexpr void each_recorded_name(Visit visit) {
  const auto each_of = [&](const auto&... lists) {
    (..., [&] {
      for (const std::string_view name : lists) visit(name);
    }());
  };
  each_of(kUserSettings, kLauncherSettings, kSlotSettings, kTransportSettings, kDeviceSettings,
          kDebugSettings);
}

// All names, each followed by "=". Unlike the lists this holds no pointers, which the loader would
// have to relocate in every new process.
inline constexpr auto kPackedNames = [] {
  constexpr size_t kSize = [] {
    size_t size = 0;
    each_recorded_name([&](std::string_view name) { size += name.size() + 1; });
    return size;
  }();
  std::array<char, kSize> packed{};
  size_t size = 0;
  each_recorded_name([&](std::string_view name) {
    for (const char letter : name) packed[size++] = letter;
    packed[size++] = '=';
  });
  return packed;
}();

// Every new process sifts its environment, so the names are in a hash table that is mostly empty.
inline constexpr size_t kNameSlots = 512;
constexpr size_t home_of_name(std::string_view name) {
  size_t hash = 0;
  for (const char letter : name) hash = hash * 31 + static_cast<uint8_t>(letter);
  return hash % kNameSlots;
}

// One more than a name's place in kPackedNames, or 0.
inline constexpr auto kNameTable = [] {
  std::array<uint16_t, kNameSlots> table{};
  size_t place = 1;
  each_recorded_name([&](std::string_view name) {
    size_t slot = home_of_name(name);
    while (table[slot] != 0) slot = (slot + 1) % kNameSlots;
    table[slot] = place;
    place += name.size() + 1;
  });
  return table;
}();

// Whether `entry`, which is NAME=value, may be stored.
constexpr bool is_recorded_setting(std::string_view entry) {
  size_t length = 0;
  while (length < entry.size() && entry[length] != '=') ++length;
  if (length == entry.size()) return false;
  for (size_t slot = home_of_name({entry.data(), length}); kNameTable[slot] != 0;
       slot = (slot + 1) % kNameSlots) {
    const char* name = &kPackedNames[kNameTable[slot] - 1];
    for (size_t at = 0; name[at] == entry[at]; ++at) {
      if (at == length) return true;
    }
  }
  return false;
}

}  // namespace perfwrap
