// shared-device: workers crowd one GPU or NPU while others idle.
#include <cmath>
#include <set>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/rule.h"
#include "analyzer/site/devices.h"
#include "analyzer/site/risk.h"
#include "catalog/system.h"

namespace perfwrap::rules {
namespace {

struct DeviceCrowd {
  model::DeviceUse device;
  std::vector<const model::Worker*> workers;
};

// The one that most workers have for their only device, and how many devices its node's workers
// use.
std::pair<DeviceCrowd, int> largest_crowd(const Model& model) {
  const auto& devices = model.devices;
  // A container numbers its own devices from 0.
  std::map<std::tuple<int, Strings, std::string>, DeviceCrowd> crowds;
  std::map<int, std::set<std::string>> used;  // by node
  for (const model::Worker& worker : model.workers.list) {
    const site::Site site(model.recording, worker.process);
    for (const model::DeviceUse& each : devices[worker.process])
      used[site.process.node].insert(each.name());
    if (worker.kind == model::WorkerKind::Thread || devices[worker.process].size() != 1) continue;
    const model::DeviceUse& device = devices[worker.process][0];
    // A pool that was forked from one rank inherits its settings, and need not use its device.
    const int parent = site.process.parent;
    if (device.source == "settings" && device.kind == "NPU" &&
        (!site.process.setting(catalog::kAscendRank) ||
         (site.process.forked_only && parent != kNone)))
      continue;
    const bool is_local = device.source == "settings";
    DeviceCrowd& crowd =
        crowds[{site.process.node, is_local ? site.around.seen.devices : Strings(),
                device.name() + (is_local ? site.setting(catalog::kVisibleNpus) : "")}];
    crowd.device = device;
    crowd.workers.push_back(&worker);
  }
  std::pair<DeviceCrowd, int> largest;
  for (const auto& [key, crowd] : crowds) {
    if (crowd.workers.size() > largest.first.workers.size())
      largest = {crowd, count_of(used[std::get<0>(key)])};
  }
  return largest;
}

// As the job was started, before its own scripts chose among them. Nothing is all.
std::optional<int> gpus_given(const Recording& recording, const Process& worker) {
  const Process* first = &worker;
  while (first->parent != kNone) first = &recording.processes[first->parent];
  const auto list = find_setting(first->programs.front().settings, catalog::kVisibleGpus);
  return list ? std::optional(count_of(split(*list, ','))) : std::nullopt;
}

// Nothing if it cannot be told.
std::optional<int> count_spare(const Model& model, const DeviceCrowd& crowd, int used) {
  const site::Site site(model.recording, crowd.workers[0]->process);
  if (crowd.device.kind == "NPU") {
    const int there = site.count_devices(catalog::kAscendDevice);
    return there > 0 ? std::optional(there - used) : std::nullopt;
  }
  int spare = site.node.gpus.empty() ? site.count_devices(catalog::kNvidiaDevice) - used : 0;
  for (const auto& [index, gpu] : site.node.gpus) {
    const bool is_unused = std::ranges::all_of(
        gpu.samples, [](const spool::GpuSample& each) { return each.processes.empty(); });
    // A desktop keeps a context on its card, so only its load tells. A MIG instance has no load.
    const bool is_idle =
        gpu.description.is_instance != 0
            ? std::ranges::all_of(gpu.samples,
                                  [](const spool::GpuSample& each) { return each.strangers == 0; })
            : model::busy_share(gpu, 0, model.recording.wall_ns).value_or(1) < model::kSlightShare;
    if (is_unused && &gpu != crowd.device.gpu && is_idle) ++spare;
  }
  return std::min(spare, gpus_given(model.recording, site.process).value_or(INT32_MAX) - used);
}

Fix spreading_fix(const Model& model, const DeviceCrowd& crowd, int devices) {
  const Process& process = model.recording.processes[crowd.workers[0]->process];
  if (crowd.device.kind == "NPU") {
    return launch_fix(
        "Where the script sets each worker's RANK_ID, also set ASCEND_DEVICE_ID: 0 for the first "
        "worker of a server, 1 for the second, and so on.");
  }
  for (const auto& [sign, variable] : catalog::kLocalRanks) {
    // A task's children inherit its number.
    if (!process.setting(sign) || (sign == catalog::kSlurmTask && process.parent != kNone))
      continue;
    Fix fix = advice_on(model, {crowd.workers[0]->process}, Topic::OwnGpu, variable);
    if (!fix.advice.empty()) return fix;
  }
  return {
      phrase("Have each worker choose another of the {} GPUs before it first uses one, or "
             "start each with another CUDA_VISIBLE_DEVICES.",
             devices)};
}

model::Change spread_over_devices(const Model& model, const DeviceCrowd& crowd, int spare,
                                  const std::vector<int>& threads) {
  const int workers = count_of(crowd.workers);
  const int most_on_one = (workers + spare) / (spare + 1);
  const Windows& windows = model.ledger.windows;
  std::vector<double> busy;
  busy.reserve(windows.count);
  for (int at = 0; at < windows.count; ++at)
    busy.push_back(
        model::busy_share(*crowd.device.gpu, windows.start_ns(at), windows.start_ns(at + 1))
            .value_or(0));
  // A worker spins or sleeps while it waits for its GPU, so all its time may be that wait.
  const double left = static_cast<double>(most_on_one) / workers;
  const model::Change change = model::scaled(
      (model::in_threads(threads) + model::unexplained()) *
          model::by_window(model, [busy](ThreadId, int window) { return busy[window]; }),
      left);
  return model::with_devices_at(left, change);
}

Answer shared_device(const Situation& situation) {
  const Model& model = situation.model;
  const auto [crowd, used] = largest_crowd(model);
  if (crowd.workers.size() < 2) return Clear{};
  const std::optional<int> spare = count_spare(model, crowd, used);
  if (spare && *spare <= 0) return Clear{};
  const Process& first = model.recording.processes[crowd.workers[0]->process];
  const bool is_measured = crowd.device.gpu != nullptr;
  Finding finding{
      .summary = phrase(
          "{} {} {}{}.", model::workers_text(model.workers, count_of(crowd.workers)),
          crowd.device.source == "settings" ? "are set to use" : "share", crowd.device.name(),
          !spare ? ""
                 : phrase(" while {} {}", count_text(*spare, "other " + crowd.device.kind),
                          !is_measured  ? "could be used"
                          : *spare == 1 ? "sits idle"
                                        : "sit idle")),
      .fix = spreading_fix(model, crowd, spare.value_or(0) + used)};
  Strings names;
  for (const model::Worker* worker : crowd.workers) {
    names.push_back(worker->name);
    finding.focus.threads.insert(finding.focus.threads.end(), worker->threads.begin(),
                                 worker->threads.end());
  }
  finding.evidence.push_back(phrase("They are {}, on {}.", list_text(names, 4),
                                    as_host(model.recording.nodes[first.node].description.host)));
  if (crowd.device.kind == "NPU" && !first.setting(catalog::kAscendDeviceIds))
    finding.evidence.emplace_back(
        "They set neither ASCEND_DEVICE_ID nor DEVICE_ID, and 0 is the default.");
  const TimeSpan used_in = is_measured ? model::span_of_use(*crowd.device.gpu) : TimeSpan();
  const auto busy = is_measured
                        ? model::busy_share(*crowd.device.gpu, used_in.start_ns, used_in.end_ns)
                        : std::nullopt;
  if (busy)
    finding.evidence.push_back(
        phrase("Once in use, it was busy {} of the time.", percent_text(*busy, 1)));
  Found found{.note = finding};
  if (!spare || busy.value_or(0) < model::kUsualShare) return found;
  finding.basis = Basis::UpperBound;
  found.finding = finding;
  found.change = spread_over_devices(model, crowd, *spare, finding.focus.threads);
  return found;
}

}  // namespace

extern const Rule kSharedDeviceRule{shared_device, kAnyRun};

}  // namespace perfwrap::rules
