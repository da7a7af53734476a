// The launches that follow each other in a script, each as a recording of its own. Those that
// overlap share CPUs and may wait for each other, so they are one.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

struct Launch {
  ProcessId first;  // an srun or mpirun, or another command of the script
  int commands = 1;
  TimeSpan span;
  std::vector<ProcessId> processes;  // in order
};

// In order of time. None unless there are several, and they are most of the run.
std::vector<Launch> find_launches(const Recording& recording);

struct LaunchRecording {
  Recording recording;  // whose clock starts with the launch
  ById<ThreadId, ThreadId> thread_in_whole;
};
LaunchRecording cut_out(const Recording& whole, const Launch& launch);

}  // namespace perfwrap::model
