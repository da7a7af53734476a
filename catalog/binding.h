// The options and variables by which launchers and OpenMP bind threads to CPUs.
#pragma once

#include <array>

#include "catalog/libraries.h"
#include "catalog/programs.h"

namespace perfwrap::catalog {

struct Option {
  std::string_view name;  // without dashes
  int values;
};

inline constexpr auto kMpirunBindings = std::to_array<Option>({{"bind-to", 1},
                                                               {"cpu-set", 1},
                                                               {"cpu-list", 1},
                                                               {"rankfile", 1},
                                                               {"rf", 1},
                                                               {"cpus-per-proc", 1},
                                                               {"cpus-per-rank", 1},
                                                               {"bind-to-core", 0},
                                                               {"bind-to-socket", 0}});
inline constexpr std::string_view kMcaBindings =
    " hwloc_base_binding_policy hwloc_base_cpu_set hwloc_base_cpu_list "
    "hwloc_default_binding_policy hwloc_default_cpu_list ";
// These say how many ranks fit where, and a launcher refuses more.
inline constexpr auto kMpirunSlots = std::to_array<Option>({{"H", 1},
                                                            {"host", 1},
                                                            {"hosts", 1},
                                                            {"hostfile", 1},
                                                            {"machinefile", 1},
                                                            {"npernode", 1},
                                                            {"N", 1},
                                                            {"ppn", 1},
                                                            {"rankfile", 1},
                                                            {"rf", 1}});

// The value "none" turns the launcher's binding off.
constexpr const char* binding_variable(Launcher launcher) {
  return launcher == Launcher::Hydra      ? "HYDRA_BINDING"
         : launcher == Launcher::OpenMpi5 ? "PRTE_MCA_hwloc_default_binding_policy"
                                          : "OMPI_MCA_hwloc_base_binding_policy";
}

// An MPI that pins its ranks whatever its launcher is told, and the setting that stops it.
struct MpiPinning {
  Mpi mpi;
  const char *variable, *value;
};
inline constexpr auto kMpiPinnings = std::to_array<MpiPinning>({
    {Mpi::Intel, "I_MPI_PIN", "off"},
    {Mpi::Mvapich2, "MV2_ENABLE_AFFINITY", "0"},
    {Mpi::Mvapich, "MVP_ENABLE_AFFINITY", "0"},
});
// Intel's launcher gives this to each process that it has pinned, with or without MPI.
inline constexpr std::string_view kPinnedByIntel = "I_MPI_PIN_INFO";

// A launcher whose daemon sets the mask before a task starts, by the variable that its tasks have.
struct DaemonBinding {
  const char *sign, *name, *option;
};
inline constexpr auto kDaemonBindings = std::to_array<DaemonBinding>({
    {"FLUX_TASK_RANK", "Flux", "-o cpu-affinity=off"},
    {"PALS_RANKID", "Cray's PALS", "--cpu-bind none"},
    {"ALPS_APP_PE", "aprun", "-cc none"},
});

// Each of these keeps an OpenMP runtime's idle threads from spinning.
inline constexpr auto kNoSpinning = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"OMP_WAIT_POLICY", "passive"},
    {"OMP_WAIT_POLICY", "PASSIVE"},
    {"KMP_BLOCKTIME", "0"},
    {"GOMP_SPINCOUNT", "0"},
});

// A variable that makes OpenMP pin its threads, and the setting that undoes it.
struct Pinning {
  const char *variable, *undone_by, *value;
};
inline constexpr auto kOpenMpPinnings = std::to_array<Pinning>({
    {"OMP_PROC_BIND", "OMP_PROC_BIND", "false"},
    {"OMP_PLACES", "OMP_PROC_BIND", "false"},
    {"GOMP_CPU_AFFINITY", "OMP_PROC_BIND", "false"},
    {"KMP_AFFINITY", "KMP_AFFINITY", "disabled"},
});

}  // namespace perfwrap::catalog
