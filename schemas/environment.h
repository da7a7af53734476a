// What the launcher tells the shim and the agents through the job's environment.
#pragma once

#include <string_view>

namespace perfwrap {

inline constexpr const char* kRunVariable = "PERFWRAP_RUN";  // absolute path of the RUN folder
inline constexpr const char* kIdVariable = "PERFWRAP_ID";    // random, names the tmpfs files
inline constexpr const char* kCountersVariable = "PERFWRAP_COUNTERS";
inline constexpr const char* kStacksVariable = "PERFWRAP_STACKS";  // as given to --stacks
// When the run began, in ns since the epoch, from which all nodes time their bursts. It is empty
// with --waits none.
inline constexpr const char* kWaitsVariable = "PERFWRAP_WAITS";
inline constexpr const char* kMarksVariable =
    "PERFWRAP_MARKS";  // the file that takes lines of marks
inline constexpr const char* kMaxSizeVariable = "PERFWRAP_MAX_SIZE";
// LD_LIBRARY_PATH as perfwrap found it. MATLAB and conda change theirs, which would break the
// agent.
inline constexpr const char* kLibraryPathVariable = "PERFWRAP_LIBRARY_PATH";
// Two numbers about the launcher: the identity of its journal, and its seccomp filters.
inline constexpr const char* kOriginVariable = "PERFWRAP_ORIGIN";

constexpr bool wants_stacks(std::string_view choice, std::string_view kind) {
  return choice == "all" || choice == kind;
}
// Whether the agent needs the right to read the job's memory.
constexpr bool reads_memory(std::string_view choice) {
  return choice != "none";
}

// Exists in the RUN folder while the command runs. No agent starts, or stays, without it.
inline constexpr const char* kRecordingMarker = "recording";

}  // namespace perfwrap
