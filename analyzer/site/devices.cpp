#include "analyzer/site/devices.h"

#include <set>

#include "analyzer/site/ascend.h"
#include "analyzer/site/site.h"
#include "catalog/system.h"

namespace perfwrap::model {
namespace {

Strings open_numbers(const Process& process, std::string_view start) {
  Strings numbers;
  for (const std::string& name : process.open_devices) {
    if (name.starts_with(start)) numbers.push_back(name.substr(start.size()));
  }
  return numbers;
}

// CUDA opens every GPU that it may use, so the files tell only where there is one.
std::vector<DeviceUse> gpus_without_nvml(const Node& node, const Process& process) {
  const Strings open = open_numbers(process, catalog::kNvidiaDevice);
  if (open.empty()) return {};
  if (open.size() == 1) {
    for (const auto& [index, gpu] : node.gpus) {
      if (std::to_string(gpu.description.minor) == open[0])
        return {{"GPU", std::to_string(index), "files", &gpu}};
    }
    return {{"GPU", open[0], "files"}};
  }
  const std::string visible = process.setting(catalog::kVisibleGpus).value_or("");
  if (!visible.empty() && !contains(visible, ",")) return {{"GPU", visible, "settings"}};
  return {};
}

}  // namespace

std::vector<std::vector<DeviceUse>> find_devices(const Recording& recording) {
  std::vector<std::vector<DeviceUse>> uses(recording.processes.size());
  std::vector<bool> has_hidden_users(recording.nodes.size());
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
    has_hidden_users[node] = recording.nodes[node].gpus.empty();
    for (const auto& [index, gpu] : recording.nodes[node].gpus) {
      std::set<int64_t> users;
      for (const spool::GpuSample& sample : gpu.samples) {
        users.insert(sample.processes.begin(), sample.processes.end());
        // In a container NVML gives the host's pids, or none.
        if (sample.processes.empty() && (sample.strangers != 0 || sample.busy_percent > 0))
          has_hidden_users[node] = true;
      }
      for (const int64_t process : users)
        uses[process].push_back({"GPU", std::to_string(index), "nvml", &gpu});
    }
  }
  const bool nvml_knows = std::ranges::any_of(uses, [](const auto& own) { return !own.empty(); });
  for (int index = 0; index < count_of(recording.processes); ++index) {
    const Process& process = recording.processes[index];
    if (!nvml_knows && has_hidden_users[process.node])
      uses[index] = gpus_without_nvml(recording.nodes[process.node], process);
    if (!uses[index].empty() || !site::is_ascend({recording, index})) continue;
    const Strings open = open_numbers(process, catalog::kAscendDevice);
    uses[index] = {open.size() == 1 ? DeviceUse{"NPU", open[0], "files"}
                                    : DeviceUse{"NPU", site::ascend_device(process), "settings"}};
  }
  return uses;
}

std::optional<double> busy_share(const Gpu& gpu, int64_t from_ns, int64_t to_ns) {
  // A sample tells of the time since the last.
  double busy_ns = 0;
  double seen_ns = 0;
  const auto first = std::ranges::upper_bound(gpu.samples, from_ns, {}, &spool::GpuSample::time_ns);
  for (size_t at = std::max<size_t>(first - gpu.samples.begin(), 1);
       at < gpu.samples.size() && gpu.samples[at - 1].time_ns < to_ns; ++at) {
    const spool::GpuSample& sample = gpu.samples[at];
    const int64_t inside_ns =
        std::min(sample.time_ns, to_ns) - std::max(gpu.samples[at - 1].time_ns, from_ns);
    if (inside_ns <= 0 || sample.busy_percent < 0) continue;
    seen_ns += static_cast<double>(inside_ns);
    busy_ns += static_cast<double>(inside_ns) *
               static_cast<double>(std::min<int64_t>(sample.busy_percent, 100)) / 100;
  }
  return seen_ns > 0 ? std::optional(busy_ns / seen_ns) : std::nullopt;
}

TimeSpan span_of_use(const Gpu& gpu) {
  std::optional<TimeSpan> span;
  for (size_t at = 1; at < gpu.samples.size(); ++at) {
    if (gpu.samples[at].busy_percent <= 0) continue;
    span = {span ? span->start_ns : gpu.samples[at - 1].time_ns, gpu.samples[at].time_ns};
  }
  return span.value_or(TimeSpan{0, gpu.samples.empty() ? 0 : gpu.samples.back().time_ns});
}

}  // namespace perfwrap::model
