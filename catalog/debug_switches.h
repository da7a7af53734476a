// Variables that turn on checks, traces or dumps, and what each then does.
#pragma once

#include <algorithm>

#include "catalog/settings.h"

namespace perfwrap::catalog {

struct DebugSwitch {
  std::string_view name;
  std::string_view values;  // that cost time, in lower case; empty for all that turn it on
  const char* effect;
};

inline constexpr auto kDebugSwitches = std::to_array<DebugSwitch>({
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
static_assert(std::ranges::all_of(kDebugSwitches, [](const DebugSwitch& each) {
  return std::ranges::count(kDebugSettings, each.name) == 1;
}));

}  // namespace perfwrap::catalog
