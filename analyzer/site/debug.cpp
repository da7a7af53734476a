#include "analyzer/site/debug.h"

#include <fmt/core.h>

#include "schemas/settings.h"

namespace perfwrap::site {
namespace {

struct Switch {
  std::string_view name;
  std::string_view values;  // that cost time, in lower case; empty for all that turn it on
  const char* effect;
};

constexpr auto kSwitches = std::to_array<Switch>({
    {"CUDA_LAUNCH_BLOCKING", "", "makes the CPU wait for every GPU kernel"},
    {"HIP_LAUNCH_BLOCKING", "", "makes the CPU wait for every GPU kernel"},
    {"ASCEND_LAUNCH_BLOCKING", "", "makes the CPU wait for every NPU operator"},
    {"PYTORCH_NO_CUDA_MEMORY_CACHING", "",
     "makes PyTorch ask the driver for every tensor's memory"},
    {"TORCH_DISTRIBUTED_DEBUG", "detail", "adds a check across all ranks to every collective"},
    {"NCCL_DEBUG", "trace", "makes NCCL log every call"},
    {"UCX_LOG_LEVEL", "debug trace req data async func poll", "makes UCX log in detail"},
    {"JAX_DISABLE_JIT", "", "runs JAX without its compiler"},
    {"JAX_DEBUG_NANS", "", "makes JAX check every result"},
    {"NUMBA_DISABLE_JIT", "", "runs Numba's functions as plain Python"},
    {"NUMBA_ENABLE_CUDASIM", "", "simulates the GPU in Python"},
    {"MKL_VERBOSE", "", "makes MKL log every call"},
    {"ONEDNN_VERBOSE", "1 2 all profile", "makes oneDNN log every call"},
    {"PYTHONTRACEMALLOC", "", "makes Python trace every allocation"},
    {"PYTHONDEVMODE", "", "makes Python check every allocation"},
    {"PYTHONMALLOC", "debug malloc_debug pymalloc_debug", "makes Python check every allocation"},
    {"ASCEND_GLOBAL_LOG_LEVEL", "0", "makes Ascend's runtime log in detail"},
    {"PROFILING_MODE", "", "turns on Ascend's profiler"},
    {"AICPU_PROFILING_MODE", "", "turns on the profiler of Ascend's AI CPU"},
    {"DUMP_GE_GRAPH", "", "writes every graph to a file at each stage of compiling"},
    {"OP_NO_REUSE_MEM", "", "keeps operators from reusing memory"},
});
static_assert(std::all_of(kSwitches.begin(), kSwitches.end(), [](const Switch& each) {
  return std::count(kDebugSettings.begin(), kDebugSettings.end(), each.name) == 1;
}));

}  // namespace

Risks debug_risks(const Strings& settings) {
  const auto value_of = [&](std::string_view name) {
    return find_setting(settings, name).value_or("");
  };
  Risks risks;
  for (const Switch& each : kSwitches) {
    const std::string value = value_of(each.name);
    const std::vector<std::string_view> costly = split(each.values, ' ');
    if (costly.empty() ? !is_turned_on(value)
                       : std::count(costly.begin(), costly.end(), lower_case(value)) == 0)
      continue;
    risks.push_back(
        {"debug-left-on",
         fmt::format("{}={} {}.", each.name, value, each.effect),
         {},
         launch_fix("Unless you are debugging, remove it:", fmt::format("unset {}", each.name))});
  }
  // Newer versions take JSON, with the two points inside it.
  const std::string options = value_of("PROFILING_OPTIONS");
  const auto has_point = [&](const char* name) {
    return !value_of(name).empty() || contains(options, lower_case(name));
  };
  std::string packed = options;
  std::erase(packed, ' ');
  if (contains(packed, "training_trace") && !contains(packed, R"(training_trace":"off)") &&
      !(has_point("FP_POINT") && has_point("BP_POINT"))) {
    risks.push_back(
        {"debug-left-on",
         "PROFILING_OPTIONS asks for training_trace without FP_POINT and BP_POINT, so the trace "
         "cannot tell where a step starts and ends.",
         {},
         launch_fix("Set FP_POINT to the first operator of the forward pass and BP_POINT to "
                    "the last of the backward pass, or take training_trace out.")});
  }
  return risks;
}

}  // namespace perfwrap::site
