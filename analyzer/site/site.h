// Where one process ran.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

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

}  // namespace perfwrap::model
