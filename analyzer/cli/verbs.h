// What each verb does, once main.cpp has read the command line. Each throws Error or returns its
// exit status.
#pragma once

#include "analyzer/cli/output.h"
#include "analyzer/compare/compare.h"
#include "preload/launch/launch.h"

namespace perfwrap::cli {

inline constexpr size_t kLargestScriptBytes = 4 << 20;  // Slurm's own default limit

// Does not return once the command has started: it ends as the command did.
int run(const launch::Request& request, bool quiet);
// Throws the advice for a command that starts with sbatch.
[[noreturn]] void advise_on_sbatch(const Strings& command);

struct AttachOptions {
  std::string pid, seconds = "10", folder;
};
int attach(const AttachOptions& options, const Output& output);
// Without a script, of this node.
int run_check(const std::string& script, const Output& output);

// Also of a sweep's folder.
int report(const std::string& run, const Output& output);

// The numbers are as typed.
struct CompareOptions {
  Strings runs;
  std::optional<std::string> work, baseline_seconds, baseline_workers;
};
int compare(const CompareOptions& options, const Output& output);

// From "NA,NB".
compare::Work parse_work(const std::string& text);

struct ViewOptions {
  Strings runs;
  std::string screenshot, tab, theme;
  std::optional<std::string> zoom, size, scale, work;
};
// Does not return once the viewer has started.
int view(const ViewOptions& options);
bool has_viewer();

struct VerifyOptions {
  std::string run, against, new_folder;
  std::string finding = "1";
  bool yes = false;
};
int verify(const VerifyOptions& options, const Output& output);

struct SweepOptions {
  std::string workers, repeats = "1";
  bool quiet = false;
  launch::Request request;  // its folder is the sweep's, and its command has placeholders
};
int sweep(const SweepOptions& options, const Output& output);

// An empty name lists the rules.
int explain(const std::string& rule);
int query(const std::string& run, const std::string& sql, const std::string& format);

}  // namespace perfwrap::cli
