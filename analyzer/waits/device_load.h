// How long the job kept its GPUs busy. No change to what the CPUs do can save that time.
#pragma once

#include "analyzer/site/devices.h"
#include "analyzer/waits/parts.h"

namespace perfwrap::model {

// Windows in a row, in which the busiest GPU was about equally busy.
struct DeviceLoad {
  int first_window = 0, end_window = 0;
  double busy_share = 0;
  DeviceUse device;
  std::vector<int> users;  // processes

  [[nodiscard]] int windows() const { return end_window - first_window; }
  [[nodiscard]] bool is_saturated() const { return busy_share >= kUsualShare; }
};

// In order. There is none for a time in which the GPUs were idle, or their load is unknown.
std::vector<DeviceLoad> find_device_loads(const Measurements& model,
                                          const std::vector<std::vector<DeviceUse>>& devices,
                                          const Graph& graph, const std::vector<Part>& parts);

}  // namespace perfwrap::model
