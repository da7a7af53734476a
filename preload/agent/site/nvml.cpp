#include "preload/agent/site/nvml.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "schemas/spool_codec.h"

namespace perfwrap::agent {
namespace {

// The part of NVML's interface that is used, as its reference manual gives it.
using NvmlDevice = void*;
struct NvmlUse {
  unsigned gpu, memory;
};
struct NvmlMemory {
  uint64_t total, free, used;
};
// An entry of a list of processes starts with the pid. Some drivers of the series 535 write longer
// ones under the same function's name.
constexpr size_t kEntryBytes = 24, kLongerEntryBytes = 32;
constexpr int kNvmlSuccess = 0, kNvmlNoDriver = 9, kNvmlNoFunction = 13;

class Nvml {
 public:
  explicit Nvml(void* library) : library_(library) {}

  template <class... Arguments>
  [[nodiscard]] int call(const std::string& name, Arguments... arguments) const {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name.c_str()));
    return function != nullptr ? function(arguments...) : kNvmlNoFunction;
  }

  [[nodiscard]] std::string error_text(int code) const {
    const auto words = reinterpret_cast<const char* (*)(int)>(dlsym(library_, "nvmlErrorString"));
    const char* text = words != nullptr ? words(code) : nullptr;
    return text != nullptr ? text : "error " + std::to_string(code);
  }

  [[nodiscard]] spool::Gpu describe(unsigned index, NvmlDevice device) const {
    const auto text = [&](const char* name) {
      std::array<char, 96> buffer{};
      return call(name, device, buffer.data(), unsigned{buffer.size()}) == kNvmlSuccess
                 ? bounded_text(buffer)
                 : "";
    };
    spool::Gpu gpu{
        .index = index, .name = text("nvmlDeviceGetName"), .uuid = text("nvmlDeviceGetUUID")};
    if (unsigned minor = 0; call("nvmlDeviceGetMinorNumber", device, &minor) == kNvmlSuccess)
      gpu.minor = minor;
    if (const auto memory = memory_of(device))
      gpu.memory_bytes = static_cast<int64_t>(memory->total);
    return gpu;
  }

  [[nodiscard]] spool::GpuSample sample(unsigned index, NvmlDevice device) const {
    spool::GpuSample sample{.index = index, .time_ns = now_ns()};
    if (NvmlUse use{}; call("nvmlDeviceGetUtilizationRates", device, &use) == kNvmlSuccess)
      sample.busy_percent = use.gpu;
    if (const auto memory = memory_of(device))
      sample.memory_bytes = static_cast<int64_t>(memory->used);
    if (add_pids(sample.processes, "nvmlDeviceGetComputeRunningProcesses", device))
      sample.strangers = 0;
    add_pids(sample.processes, "nvmlDeviceGetGraphicsRunningProcesses", device);
    return sample;
  }

  // None unless MIG has divided the GPU. Its own handle then tells nothing of its users.
  [[nodiscard]] std::vector<NvmlDevice> instances_of(NvmlDevice device) const {
    constexpr unsigned kMostInstances = 64;
    std::vector<NvmlDevice> instances;
    unsigned is_on = 0;
    unsigned pending = 0;
    unsigned places = 0;
    if (call("nvmlDeviceGetMigMode", device, &is_on, &pending) != kNvmlSuccess || is_on == 0 ||
        call("nvmlDeviceGetMaxMigDeviceCount", device, &places) != kNvmlSuccess)
      return instances;
    for (unsigned place = 0; place < std::min(places, kMostInstances); ++place) {
      NvmlDevice instance = nullptr;
      if (call("nvmlDeviceGetMigDeviceHandleByIndex", device, place, &instance) == kNvmlSuccess)
        instances.push_back(instance);
    }
    return instances;
  }

 private:
  [[nodiscard]] std::optional<NvmlMemory> memory_of(NvmlDevice device) const {
    NvmlMemory memory{};
    return call("nvmlDeviceGetMemoryInfo", device, &memory) == kNvmlSuccess ? std::optional(memory)
                                                                            : std::nullopt;
  }

  // Returns whether the driver told.
  bool add_pids(spool::Numbers& pids, const std::string& name, NvmlDevice device) const {
    constexpr unsigned kMostProcesses = 256;
    constexpr unsigned kUnwritten = 0xa5a5a5a5;
    for (const char* version : {"_v3", "_v2"}) {
      std::vector<unsigned> list(kMostProcesses * kLongerEntryBytes / sizeof(unsigned), kUnwritten);
      unsigned count = kMostProcesses;
      if (call(name + version, device, &count, list.data()) != kNvmlSuccess) continue;
      count = std::min(count, kMostProcesses);
      const bool is_longer =
          std::any_of(list.data() + count * kEntryBytes / sizeof(unsigned),
                      list.data() + list.size(), [](unsigned word) { return word != kUnwritten; });
      const size_t stride = (is_longer ? kLongerEntryBytes : kEntryBytes) / sizeof(unsigned);
      for (size_t at = 0; at < count; ++at) {
        if (std::ranges::count(pids, list[at * stride]) == 0) pids.push_back(list[at * stride]);
      }
      return true;
    }
    return false;
  }

  void* library_;
};

bool send_records(int socket, std::string payload) {
  spool::append_record(payload, spool::Checkpoint{now_ns(), now_ns(CLOCK_PROCESS_CPUTIME_ID)});
  const std::string block = spool::make_block(payload, spool::Packing::None);
  return send(socket, block.data(), block.size(), MSG_NOSIGNAL) >= 0;
}

}  // namespace

int report_gpus(int socket) {
  constexpr int kIntervalMs = 500;
  constexpr unsigned kMostGpus = 64;
  std::string payload;
  const auto give_up = [&](const std::string& why) {
    if (!why.empty()) spool::append_record(payload, spool::Obstacle{spool::kGpuGap, why});
    send_records(socket, payload);
    return kOwnFailure;
  };
  void* library = dlopen(kNvmlLibrary, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return give_up("NVML cannot be loaded");
  const Nvml nvml(library);
  unsigned count = 0;
  int code = nvml.call("nvmlInit_v2");
  if (code == kNvmlSuccess) code = nvml.call("nvmlDeviceGetCount_v2", &count);
  // Nodes without a GPU often have the library from their cluster's image.
  if (code != kNvmlSuccess)
    return give_up(code == kNvmlNoDriver ? "" : "NVML says: " + nvml.error_text(code));
  std::vector<std::pair<unsigned, NvmlDevice>> devices;
  unsigned next_index = count;
  for (unsigned index = 0; index < std::min(count, kMostGpus); ++index) {
    NvmlDevice device = nullptr;
    if (nvml.call("nvmlDeviceGetHandleByIndex_v2", index, &device) != kNvmlSuccess) continue;
    const std::vector<NvmlDevice> instances = nvml.instances_of(device);
    if (instances.empty()) {
      devices.emplace_back(index, device);
      spool::append_record(payload, nvml.describe(index, device));
    }
    for (NvmlDevice instance : instances) {
      spool::Gpu gpu = nvml.describe(devices.emplace_back(next_index++, instance).first, instance);
      gpu.is_instance = 1;
      spool::append_record(payload, gpu);
    }
  }
  if (next_index > count)
    spool::append_record(payload,
                         spool::Obstacle{"the load of MIG instances", "NVML does not measure it"});
  for (pollfd closing{socket, POLLIN, 0};; payload.clear()) {
    for (const auto& [index, device] : devices)
      spool::append_record(payload, nvml.sample(index, device));
    if (!send_records(socket, payload) || devices.empty() || poll(&closing, 1, kIntervalMs) > 0)
      return 0;
  }
}

}  // namespace perfwrap::agent
