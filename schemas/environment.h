// What the launcher tells the shim and the agents through the job's environment.
#pragma once

#include <string_view>

namespace perfwrap {

inline constexpr const char* kVariablePrefix = "PERFWRAP_";  // of all of these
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

// "OPTIONS:PATH": a Slurm task that has this and the shim runs `PATH --deferred OPTIONS COMMAND...`
// in place of its command.
inline constexpr const char* kStartVariable = "PERFWRAP_START";
inline constexpr const char* kDeferredOption = "--deferred";

// In Apptainer's container: the journal's path there, and the pid of the runtime.
inline constexpr const char* kJournalVariable = "PERFWRAP_JOURNAL";
inline constexpr const char* kRuntimeVariable = "PERFWRAP_RUNTIME";
// Where perfwrap's lib folder and the folder of the journals are bound.
inline constexpr const char* kContainedLibraries = "/.perfwrap/lib";
inline constexpr const char* kContainedJournals = "/.perfwrap/journals";

// gcc's AddressSanitizer aborts unless it is loaded first. That matters only to libraries that
// replace malloc, which the shim does not.
inline constexpr const char* kAsanOption = "verify_asan_link_order=0";

constexpr bool wants_stacks(std::string_view choice, std::string_view kind) {
  return choice == "all" || choice == kind;
}
// Whether the agent needs the right to read the job's memory.
constexpr bool reads_memory(std::string_view choice) {
  return choice != "none";
}

// Exists in the RUN folder while the command runs. No agent starts, or stays, without it. It is a
// file, or a folder with one for each task.
inline constexpr const char* kRecordingMarker = "recording";

}  // namespace perfwrap
