// The options of programs that start another one: launchers, wrappers and interpreters.
// Each list is one for is_listed(), of names without their dashes.
#pragma once

#include <string_view>

namespace perfwrap {

// Those whose value may be a word of its own.
inline constexpr std::string_view kMpiOptions =
    " am app bind-to c configfile cpu-list cpu-set cpus-per-proc cpus-per-rank default-hostfile "
    "display f H host hostfile hosts machinefile map-by n N np npernode npersocket output "
    "output-filename path ppn ppr prefix rank-by rankfile rf runtime-options stdin timeout tune "
    "wd wdir x ";

// Those that say where a job runs and nothing private, without a value and with one.
inline constexpr std::string_view kPlacementSwitches =
    " O overcommit oversubscribe exclusive exact use-hwthread-cpus localalloc ";
inline constexpr std::string_view kPlacementValues =
    " n np N c ntasks nodes ntasks-per-node cpus-per-task cpu-bind cpu_bind mem-bind hint "
    "threads-per-core distribution mem mem-per-cpu mpi bind-to map-by cpu-set cpu-list npernode "
    "ppn nproc-per-node nproc_per_node cpunodebind membind interleave physcpubind ";

struct Starter {
  std::string_view programs;
  std::string_view flags;           // that take no value
  std::string_view valued;          // that take one
  std::string_view places;          // of those, the ones that name hosts, partitions or devices
  std::string_view valued_letters;  // that take one, also in a cluster such as -lN2
  int operands = 0;                 // between its options and the program, such as taskset's mask

  // Its options are too many to list, but none changes what its operands mean.
  [[nodiscard]] bool is_launcher() const { return !places.empty(); }
};

// By the base name, whatever version or maker ends it, as in python3.12 and mpirun.openmpi.
const Starter* find_starter(std::string_view program);

// Whose value is made of keywords, whichever program is given it.
bool is_placement_option(std::string_view name);
// Behind one dash a longer name cannot be told from a letter with its value, as in mysql -pWORD.
bool is_single_dash_option(std::string_view name);

}  // namespace perfwrap
