// Where one process ran, and the risks that can be known from that alone. The rules and
// `perfwrap check` share all of this folder.
#pragma once

#include "analyzer/ingest/recording.h"
#include "analyzer/rules/finding.h"

namespace perfwrap::site {

enum class Platform : uint8_t {
  Machine,
  Slurm,
  Container,
  Docker,
  Apptainer,
  Kubernetes,
  Determined
};
inline constexpr std::array<const char*, 7> kPlatformNames = {
    "no container", "Slurm", "a container", "Docker", "Apptainer", "Kubernetes", "Determined"};

struct Site {
  Site(const Recording& recording, int index);

  [[nodiscard]] std::string setting(std::string_view name) const {
    return process.setting(name).value_or("");
  }
  [[nodiscard]] bool is_in_container() const {
    return platform != Platform::Machine && platform != Platform::Slurm;
  }
  [[nodiscard]] const char* platform_name() const {
    return kPlatformNames[static_cast<size_t>(platform)];
  }
  // A user namespace's capabilities do not lift the limit on locked memory.
  [[nodiscard]] bool has_ipc_lock() const {
    return process.program().has_ipc_lock != 0 && around.seen.has_real_capabilities != 0;
  }
  // Those that it may open whose names start so.
  [[nodiscard]] int count_devices(std::string_view start) const;

  const Process& process;
  const Node& node;
  Surroundings around;  // all unknown in a recording that has none
  bool is_known;
  Platform platform;
};

struct Risk {
  std::string rule, summary;
  Strings evidence;
  Fix fix;
  bool is_error = false;  // and not only a warning
};
using Risks = std::vector<Risk>;

// One note that says them all. There must be one.
Finding as_finding(const Risks& risks);

// The same fix in the words of each place. One that is left out falls back on `elsewhere`.
struct FixWords {
  Fix slurm, docker, apptainer, kubernetes, determined, elsewhere;
};
Fix fix_at(const Site& site, const FixWords& words);
// For a key of Determined's master.yaml, and for an option of the command that starts a container.
Fix determined_fix(const std::string& entry);
Fix option_fix(const char* command, const std::string& option);

// Set, and not to 0, false, no or off.
bool is_turned_on(std::string_view value);

}  // namespace perfwrap::site
