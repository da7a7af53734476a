// The languages and frameworks in whose words a fix can be given, and the signs of each.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "catalog/python.h"

namespace perfwrap::catalog {

enum class Software : uint8_t {
  Any,
  Python,
  Matlab,
  Octave,
  Java,
  Lammps,
  OpenMp,
  R,
  StableBaselines,
  StableBaselinesEvaluation,
  StableBaselinesInTurn,
  Gymnasium,
  Ddp,
  Torch,
  DataLoader,
  Joblib,
  Dask,
  Ray,
  Executor,
  ProcessPool,
  Manager,
  Asyncio,
  AsyncioLoop,
  Subprocess,
  Mujoco,
};

struct Sign {
  enum Place : uint8_t {
    kExecutable,  // the start of its name
    kArgument,
    kSetting,
    kPythonFile,   // a part of the path of a function that was sampled
    kFileAtFault,  // the same, for most of the time that a finding is about
  };
  Software software;
  Place place;
  std::string_view text;
};

// OpenMP is known by its threads.
inline constexpr auto kSigns = std::to_array<Sign>({
    {Software::Python, Sign::kExecutable, "python"},
    {Software::Matlab, Sign::kArgument, "-dmlworker"},
    {Software::Octave, Sign::kExecutable, "octave"},
    {Software::Java, Sign::kExecutable, "java"},
    {Software::Lammps, Sign::kExecutable, "lmp"},
    {Software::StableBaselines, Sign::kPythonFile, "/stable_baselines3/"},
    {Software::StableBaselinesEvaluation, Sign::kFileAtFault,
     "/stable_baselines3/common/evaluation.py"},
    {Software::StableBaselinesInTurn, Sign::kFileAtFault, "/vec_env/dummy_vec_env.py"},

    {Software::R, Sign::kArgument, "--no-echo"},
    {Software::Ddp, Sign::kPythonFile, "/torch/nn/parallel/distributed.py"},
    {Software::Dask, Sign::kPythonFile, "-packages/distributed/"},
    {Software::Gymnasium, Sign::kPythonFile, "/gymnasium/vector/"},
    {Software::Torch, Sign::kPythonFile, "/torch/"},
    {Software::DataLoader, Sign::kPythonFile, "/torch/utils/data/"},
    {Software::Joblib, Sign::kPythonFile, "/joblib/"},
    {Software::Dask, Sign::kPythonFile, "/dask/"},
    {Software::Ray, Sign::kPythonFile, "/ray/"},
    {Software::Executor, Sign::kPythonFile, "/concurrent/futures/"},
    {Software::ProcessPool, Sign::kPythonFile, "/multiprocessing/pool.py"},
    {Software::Manager, Sign::kPythonFile, "/multiprocessing/managers.py"},
    {Software::Asyncio, Sign::kFileAtFault, kEventLoopFile},
    {Software::AsyncioLoop, Sign::kFileAtFault, "/asyncio/base_events.py"},
    {Software::Subprocess, Sign::kFileAtFault, "/subprocess.py"},
    {Software::Mujoco, Sign::kSetting, "MUJOCO_GL"},
    {Software::Mujoco, Sign::kSetting, "PYOPENGL_PLATFORM"},
    {Software::Mujoco, Sign::kExecutable, "python"},
});

}  // namespace perfwrap::catalog
