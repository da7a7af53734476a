#include "analyzer/waits/device_load.h"

#include "base/clock.h"

namespace perfwrap::model {
namespace {

// In a container the job's own processes are strangers too, but they come after the first sample.
bool works_for_others(const Gpu& gpu) {
  return !gpu.samples.empty() &&
         std::ranges::count(gpu.samples, 0, &spool::GpuSample::strangers) == 0 &&
         static_cast<double>(gpu.samples[0].busy_percent) > 100 * kSlightShare;
}

// By window. A collective's kernel spins on the GPU until the last rank has come, and that counts
// as load.
std::vector<double> waiting_for_ranks_s(const Measurements& model, const Graph& graph,
                                        const std::vector<Part>& parts,
                                        const std::vector<int>& users) {
  const Windows& windows = model.ledger.windows;
  std::vector<double> seconds(windows.count);
  for (const Part& part : parts) {
    double waited_s = 0;
    TimeSpan seen{INT64_MAX, INT64_MIN};
    for (const ProcessId process : users) {
      for (const ThreadId thread : model.recording.processes[process].threads) {
        const std::vector<Wait>& waits = graph.threads[thread].waits;
        for (auto wait = first_after(waits, part.start_ns);
             wait != waits.end() && wait->start_ns < part.end_ns; ++wait) {
          if (wait->through != Through::Device || wait->kind != Wait::kWoken) continue;
          waited_s += part.weight * to_seconds(wait->length_ns());
          seen = {std::min(seen.start_ns, wait->start_ns), std::max(seen.end_ns, wait->end_ns)};
        }
      }
    }
    if (waited_s <= 0) continue;
    windows.spread(part.place_of(seen.start_ns), part.place_of(seen.end_ns - 1),
                   [&](int at, double share) { seconds[at] += share * waited_s; });
  }
  return seconds;
}

}  // namespace

std::vector<DeviceLoad> find_device_loads(const Measurements& model,
                                          const std::vector<std::vector<DeviceUse>>& devices,
                                          const Graph& graph, const std::vector<Part>& parts) {
  std::map<std::pair<int, std::string>, DeviceLoad> gpus;  // by node and number
  for (ProcessId process = 0; process < count_of(devices); ++process) {
    for (const DeviceUse& device : devices[process]) {
      if (device.gpu == nullptr || works_for_others(*device.gpu)) continue;
      DeviceLoad& own = gpus[{model.recording.processes[process].node, device.number}];
      own.device = device;
      own.users.push_back(process);
    }
  }
  const Windows& windows = model.ledger.windows;
  std::vector<std::pair<double, const DeviceLoad*>> busiest(windows.count);
  for (const auto& [key, own] : gpus) {
    const std::vector<double> waiting_s = waiting_for_ranks_s(model, graph, parts, own.users);
    for (int at = 0; at < windows.count; ++at) {
      const double share =
          busy_share(*own.device.gpu, windows.start_ns(at), windows.start_ns(at + 1)).value_or(0) -
          waiting_s[at] / windows.length_s;
      if (share > std::max(busiest[at].first, kSlightShare)) busiest[at] = {share, &own};
    }
  }
  std::vector<DeviceLoad> loads;
  for (int at = 0; at < windows.count; ++at) {
    const auto [share, gpu] = busiest[at];
    if (gpu == nullptr) continue;
    if (loads.empty() || loads.back().end_window != at ||
        loads.back().is_saturated() != (share >= kUsualShare))
      loads.push_back({at, at, 0, gpu->device, gpu->users});
    DeviceLoad& load = loads.back();
    ++load.end_window;
    load.busy_share += (share - load.busy_share) / load.windows();
  }
  return loads;
}

}  // namespace perfwrap::model
