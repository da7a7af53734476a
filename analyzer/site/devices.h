// Which accelerators each process uses.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

struct DeviceUse {
  std::string kind;    // GPU or NPU
  std::string number;  // as its source counts
  std::string source;  // nvml, settings or files
  const Gpu* gpu = nullptr;

  [[nodiscard]] std::string name() const { return kind + " " + number; }
};

// By process. None for one that uses none, or whose device cannot be told.
std::vector<std::vector<DeviceUse>> find_devices(const Recording& recording);

// The mean share of the time in which a kernel ran on it. Nothing if that was not measured.
std::optional<double> busy_share(const Gpu& gpu, int64_t from_ns, int64_t to_ns);
// From its first load to its last. All the time in which it was sampled, if it never had one.
TimeSpan span_of_use(const Gpu& gpu);

}  // namespace perfwrap::model
