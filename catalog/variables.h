// The variables by which launchers, schedulers and containers tell a process where it is. Each is a
// list for first_setting(), and all are among those of settings.h.
#pragma once

#include <array>
#include <string_view>

namespace perfwrap::catalog {

// Its number from mpirun and its like, and from any launcher that speaks to MPI.
inline constexpr std::string_view kMpirunRank =
    " OMPI_COMM_WORLD_RANK PALS_RANKID ALPS_APP_PE FLUX_TASK_RANK MV2_COMM_WORLD_RANK PMI_RANK ";
inline constexpr std::string_view kMpiRank =
    " OMPI_COMM_WORLD_RANK PALS_RANKID ALPS_APP_PE FLUX_TASK_RANK MV2_COMM_WORLD_RANK PMI_RANK "
    "PMIX_RANK ";
inline constexpr std::string_view kMpiSize =
    " OMPI_COMM_WORLD_SIZE FLUX_JOB_SIZE MV2_COMM_WORLD_SIZE PMI_SIZE ";
// What pbsdsh numbers its tasks by.
inline constexpr std::string_view kPbsTask = "PBS_VNODENUM";
// The same in distributed training.
inline constexpr std::string_view kTrainingRank = " RANK RANK_ID ";
inline constexpr std::string_view kTrainingSize = " WORLD_SIZE RANK_SIZE ";

// The variable with a process's number on its own node, if it has the first one.
struct LocalRank {
  std::string_view sign, variable;
};
inline constexpr auto kLocalRanks = std::to_array<LocalRank>({
    {"LOCAL_RANK", "LOCAL_RANK"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"},
    {"PALS_RANKID", "PALS_LOCAL_RANKID"},
    {"FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"},
    {"PMI_RANK", "MPI_LOCALRANKID"},
    {"SLURM_PROCID", "SLURM_LOCALID"},
});

inline constexpr std::string_view kSlurmJob = "SLURM_JOB_ID", kSlurmStep = "SLURM_STEP_ID";
inline constexpr std::string_view kSlurmTask = "SLURM_PROCID", kSlurmNode = "SLURMD_NODENAME";
inline constexpr std::string_view kSlurmStepNodes = "SLURM_STEP_NODELIST";
inline constexpr std::string_view kSlurmNodeCount = "SLURM_JOB_NUM_NODES";
inline constexpr std::string_view kSlurmTasksByNode = "SLURM_TASKS_PER_NODE";
inline constexpr std::string_view kSlurmCpusByNode = "SLURM_JOB_CPUS_PER_NODE";
inline constexpr std::string_view kSlurmCpusOfTask = "SLURM_CPUS_PER_TASK";
// Slurm sets this from 23.11 on, where srun inherits --cpus-per-task.
inline constexpr std::string_view kSlurmShareOfTask = "SLURM_TRES_PER_TASK";
inline constexpr std::string_view kSlurmRestarts = "SLURM_RESTART_COUNT";
// What the job asked for.
inline constexpr std::string_view kSlurmRequest =
    " SLURM_JOB_PARTITION SLURM_JOB_NUM_NODES SLURM_NTASKS SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK "
    "SLURM_JOB_CPUS_PER_NODE SLURM_MEM_PER_CPU SLURM_MEM_PER_NODE SLURM_CPU_BIND_TYPE ";
inline constexpr std::string_view kOtherSchedulersJob =
    " PBS_JOBID LSB_JOBID SGE_TASK_ID FLUX_JOB_ID ";
inline constexpr std::string_view kJobIds = " SLURM_JOB_ID PBS_JOBID LSB_JOBID FLUX_JOB_ID ";

// Which NPU a worker of Huawei's Ascend uses, and which ones it can see.
inline constexpr std::string_view kAscendDeviceIds = " ASCEND_DEVICE_ID DEVICE_ID ";
inline constexpr std::string_view kAscendRank = "RANK_ID";
inline constexpr std::string_view kVisibleNpus = "ASCEND_RT_VISIBLE_DEVICES";

inline constexpr std::string_view kInDetermined = "DET_TASK_TYPE";
inline constexpr std::string_view kInKubernetes = "KUBERNETES_SERVICE_PORT";
inline constexpr std::string_view kInApptainer = " APPTAINER_NAME SINGULARITY_NAME ";

}  // namespace perfwrap::catalog
