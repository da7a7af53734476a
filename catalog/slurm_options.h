// Every option of sbatch and srun, from Slurm 20.11 to 26.05. The shim includes this, so it holds
// no pointers and allocates nothing.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap::catalog {

enum SlurmTool : uint8_t { kSbatch = 1, kSrun = 2, kBoth = kSbatch | kSrun };

// Versions count as in 2205.
inline constexpr int kOldestSlurm = 2011;
// In place of a version, for the options of pyxis.
inline constexpr int kPlugin = 9999;

enum class SlurmValue : uint8_t {
  Flag,
  // These two have a value only within the option's own word.
  Optional,
  Sharing,
  // All from here on take the next word if theirs has none.
  Text,
  Count,
  Nodes,
  Time,
  Size,
  Mail,
  Hint,
  OpenMode,
  Signal,
  Array,
  Distribution,
  CpuBind,
  Dependency,
};

struct SlurmOption {
  char name[21];
  char letter;
  SlurmTool tools;
  SlurmValue value;
  int since = kOldestSlurm;

  [[nodiscard]] constexpr bool needs_value() const { return value >= SlurmValue::Text; }
};

inline constexpr auto kSlurmOptions = [] {
  using enum SlurmValue;
  return std::to_array<SlurmOption>({
      {"accel-bind", 0, kSrun, Text},
      {"account", 'A', kBoth, Text},
      {"acctg-freq", 0, kBoth, Text},
      {"array", 'a', kSbatch, Array},
      {"async", 0, kSrun, Flag, 2605},
      {"autocomplete", 0, kBoth, Text, 2302},
      {"batch", 0, kSbatch, Text},
      {"bb", 0, kBoth, Text},
      {"bbf", 0, kBoth, Text},
      {"bcast", 0, kSrun, Optional},
      {"bcast-exclude", 0, kSrun, Text, 2108},
      {"begin", 'b', kBoth, Text},
      {"chdir", 'D', kBoth, Text},
      {"cluster", 0, kBoth, Text},
      {"cluster-constraint", 0, kBoth, Text},
      {"clusters", 'M', kBoth, Text},
      {"comment", 0, kBoth, Text},
      {"compress", 0, kSrun, Optional},
      {"consolidate-segments", 0, kBoth, Flag, 2511},
      {"constraint", 'C', kBoth, Text},
      {"container", 0, kBoth, Text, 2108},
      {"container-env", 0, kBoth, Text, kPlugin},
      {"container-id", 0, kBoth, Text, 2302},
      {"container-image", 0, kBoth, Text, kPlugin},
      {"container-mounts", 0, kBoth, Text, kPlugin},
      {"container-name", 0, kBoth, Text, kPlugin},
      {"container-save", 0, kBoth, Text, kPlugin},
      {"container-type", 0, kBoth, Text, 2605},
      {"container-workdir", 0, kBoth, Text, kPlugin},
      {"context", 0, kBoth, Text, 2108},
      {"contiguous", 0, kBoth, Flag},
      {"core-spec", 'S', kBoth, Text},
      {"cores-per-socket", 0, kBoth, Count},
      {"cpu-bind", 0, kSrun, CpuBind},
      {"cpu-freq", 0, kBoth, Text},
      {"cpu_bind", 0, kSrun, CpuBind},
      {"cpus-per-gpu", 0, kBoth, Count},
      {"cpus-per-task", 'c', kBoth, Count},
      {"deadline", 0, kBoth, Text},
      {"debugger-test", 0, kSrun, Flag},
      {"delay-boot", 0, kBoth, Time},
      {"dependency", 'd', kBoth, Dependency},
      {"disable-status", 'X', kSrun, Flag},
      {"distribution", 'm', kBoth, Distribution},
      {"epilog", 0, kSrun, Text},
      {"error", 'e', kBoth, Text},
      {"exact", 0, kSrun, Flag},
      {"exclude", 'x', kBoth, Text},
      {"exclusive", 0, kBoth, Sharing},
      {"export", 0, kBoth, Text},
      {"export-file", 0, kSbatch, Text},
      {"external", 0, kSbatch, Flag, 2505},
      {"external-launcher", 0, kSrun, Optional, 2311},
      {"extra", 0, kBoth, Text, 2302},
      {"extra-node-info", 'B', kBoth, Text},
      {"get-user-env", 0, kSbatch, Optional},
      {"gid", 0, kBoth, Text},
      {"gpu-bind", 0, kBoth, Text},
      {"gpu-freq", 0, kBoth, Text},
      {"gpus", 'G', kBoth, Text},
      {"gpus-per-node", 0, kBoth, Text},
      {"gpus-per-socket", 0, kBoth, Text},
      {"gpus-per-task", 0, kBoth, Text},
      {"gres", 0, kBoth, Text},
      {"gres-flags", 0, kBoth, Text},
      {"help", 'h', kBoth, Flag},
      {"het-group", 0, kSrun, Text},
      {"hint", 0, kBoth, Hint},
      {"hold", 'H', kBoth, Flag},
      {"ignore-pbs", 0, kSbatch, Flag},
      {"ignore-signals", 0, kSrun, Text, 2605},
      {"immediate", 'I', kSrun, Optional},
      {"input", 'i', kBoth, Text},
      {"interactive", 0, kSrun, Flag},
      {"job-name", 'J', kBoth, Text},
      {"jobid", 0, kSrun, Text},
      {"kill-on-bad-exit", 'K', kSrun, Optional},
      {"kill-on-invalid-dep", 0, kSbatch, Text},
      {"label", 'l', kSrun, Flag},
      {"licenses", 'L', kBoth, Text},
      {"mail-type", 0, kBoth, Mail},
      {"mail-user", 0, kBoth, Text},
      {"mcs-label", 0, kBoth, Text},
      {"mem", 0, kBoth, Size},
      {"mem-bind", 0, kBoth, Text},
      {"mem-per-cpu", 0, kBoth, Size},
      {"mem-per-gpu", 0, kBoth, Size},
      {"mem-update", 0, kBoth, Text, 2605},
      {"mincpus", 0, kBoth, Count},
      {"mpi", 0, kSrun, Text},
      {"msg-timeout", 0, kSrun, Text},
      {"multi-prog", 0, kSrun, Flag},
      {"network", 0, kBoth, Text},
      {"nice", 0, kBoth, Optional},
      {"no-allocate", 'Z', kSrun, Flag},
      {"no-kill", 'k', kBoth, Optional},
      {"no-requeue", 0, kSbatch, Flag},
      {"nodefile", 'F', kBoth, Text},
      {"nodelist", 'w', kBoth, Text},
      {"nodes", 'N', kBoth, Nodes},
      {"ntasks", 'n', kBoth, Count},
      {"ntasks-per-core", 0, kBoth, Count},
      {"ntasks-per-gpu", 0, kBoth, Count},
      {"ntasks-per-node", 0, kBoth, Count},
      {"ntasks-per-socket", 0, kBoth, Count},
      {"ntasks-per-tres", 0, kBoth, Count},
      {"oom-kill-step", 0, kBoth, Optional, 2411},
      {"open-mode", 0, kBoth, OpenMode},
      {"output", 'o', kBoth, Text},
      {"overcommit", 'O', kBoth, Flag},
      {"overlap", 0, kSrun, Optional},
      {"oversubscribe", 's', kBoth, Flag},
      {"pack-group", 0, kSrun, Text},
      {"parsable", 0, kBoth, Flag},
      {"partition", 'p', kBoth, Text},
      {"power", 0, kBoth, Text},
      {"prefer", 0, kBoth, Text, 2205},
      {"preserve-env", 'E', kSrun, Flag},
      {"priority", 0, kBoth, Text},
      {"profile", 0, kBoth, Text},
      {"prolog", 0, kSrun, Text},
      {"propagate", 0, kBoth, Optional},
      {"pty", 0, kSrun, Optional},
      {"qos", 'q', kBoth, Text},
      {"quiet", 'Q', kBoth, Flag},
      {"quit-on-interrupt", 0, kSrun, Flag},
      {"reboot", 0, kBoth, Flag},
      {"relative", 'r', kSrun, Text},
      {"requeue", 0, kSbatch, Optional},
      {"reservation", 0, kBoth, Text},
      {"resources", 0, kBoth, Text, 2511},
      {"resv-ports", 0, kBoth, Optional},
      {"segment", 0, kBoth, Text, 2405},
      {"send-libs", 0, kSrun, Optional, 2108},
      {"signal", 0, kBoth, Signal},
      {"slurmd-debug", 0, kSrun, Text},
      {"sockets-per-node", 0, kBoth, Count},
      {"spread-job", 0, kBoth, Flag},
      {"spread-segments", 0, kBoth, Flag, 2511},
      {"stepmgr", 0, kBoth, Flag, 2405},
      {"switches", 0, kBoth, Text},
      {"task-epilog", 0, kSrun, Text},
      {"task-prolog", 0, kSrun, Text},
      {"tasks-per-node", 0, kBoth, Count},
      {"test-only", 0, kBoth, Flag},
      {"thread-spec", 0, kBoth, Text},
      {"threads", 'T', kSrun, Text},
      {"threads-per-core", 0, kBoth, Count},
      {"time", 't', kBoth, Time},
      {"time-min", 0, kBoth, Time},
      {"tmp", 0, kBoth, Size},
      {"treewidth", 0, kSrun, Text, 2311},
      {"tres-bind", 0, kBoth, Text, 2311},
      {"tres-per-task", 0, kBoth, Text, 2302},
      {"uid", 0, kBoth, Text},
      {"unbuffered", 'u', kSrun, Flag},
      {"usage", 0, kBoth, Flag},
      {"use-min-nodes", 0, kBoth, Flag},
      {"verbose", 'v', kBoth, Flag},
      {"version", 'V', kBoth, Flag},
      {"wait", 'W', kSbatch, Flag},
      {"wait", 'W', kSrun, Text},
      {"wait-all-nodes", 0, kSbatch, Text},
      {"wait-for-children", 0, kSrun, Flag, 2505},
      {"wckey", 0, kBoth, Text},
      {"whole", 0, kSrun, Flag},
      {"wrap", 0, kSbatch, Text},
      {"x11", 0, kSrun, Optional},
  });
}();

// Null if the tool has none.
constexpr const SlurmOption* slurm_letter(SlurmTool tool, char letter) {
  for (const SlurmOption& option : kSlurmOptions) {
    if ((option.tools & tool) != 0 && option.letter == letter && letter != 0) return &option;
  }
  return nullptr;
}

struct SlurmMatch {
  const SlurmOption* option = nullptr;
  bool is_ambiguous = false;
};

// Slurm takes the start of a name for the name, unless that version has two that start so.
constexpr SlurmMatch slurm_name(SlurmTool tool, std::string_view typed,
                                int version = kOldestSlurm) {
  const SlurmOption* known = nullptr;
  const SlurmOption* later = nullptr;
  int count = 0;
  for (const SlurmOption& option : kSlurmOptions) {
    const std::string_view name = option.name;
    if ((option.tools & tool) == 0 || !name.starts_with(typed)) continue;
    if (name.size() == typed.size()) return {&option};
    (option.since <= version ? known : later) = &option;
    count += option.since <= version ? 1 : 0;
  }
  if (count > 1) return {nullptr, true};
  return {known != nullptr ? known : later};
}

}  // namespace perfwrap::catalog
