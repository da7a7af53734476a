#include "cli/rerun.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "catalog/settings.h"
#include "catalog/tasks.h"
#include "privacy/private_file.h"
#include "privacy/secrets.h"

namespace perfwrap::cli {
namespace {

bool is_variable_name(const std::string& name) {
  return !name.empty() && isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(
             name, [](unsigned char c) { return c == '_' || (c < 0x80 && isalnum(c) != 0); });
}

// Bytes that are not UTF-8 are stored so, and the command would get that text in their place.
bool has_escaped_byte(const std::string& text) {
  return fnmatch(R"(*\x[89a-f][0-9a-f]*)", text.c_str(), FNM_NOESCAPE) == 0;
}

// The system would see only what comes before it.
bool has_nul(const std::string& text) {
  return text.find('\0') != std::string::npos;
}

}  // namespace

Rerun::Rerun(const db::Report::Run& run, const Fix& fix)
    : command_(fix.command.value_or(run.command)), set_(fix.env) {
  // The user's choices of threads and binding are to be as they were, apart from the fix.
  for (const std::string_view each : kUserSettings) {
    const std::string name(each);
    if (set_.contains(name)) continue;
    if (const auto recorded = find_setting(run.settings, name)) {
      set_[name] = *recorded;
    } else if (getenv(name.c_str()) != nullptr) {
      unset_.push_back(name);
    }
  }
  const bool has_bad_setting = std::ranges::any_of(
      set_, [](const auto& each) { return !is_variable_name(each.first) || has_nul(each.second); });
  if (command_.empty() || std::ranges::any_of(command_, has_nul) || has_bad_setting ||
      has_nul(run.directory))
    throw Error("the report is damaged: its fix is no command that can be run");

  if (catalog::is_batch_script(run.command) || catalog::task_among_several(run.settings)) {
    throw Error(
        "only Slurm or the launcher can start this job again, so nothing was run. Apply "
        "the fix, record it as before, and give that run to --against");
  }
  const auto refuse = [&](const std::string& why) {
    throw Error(why + ", and give that run to --against:\n  " + printable(line()));
  };
  const std::string whole = line_to_run(set_, command_).plain();
  if (contains(whole, kHidden)) {
    refuse(std::string("the exact command is only in the RUN folder's ") + kPrivateFile +
           ", which is missing, incomplete or not yours to read, so nothing was run. Fill in the "
           "hidden words, record this yourself");
  }
  if (contains(whole, kMasked))
    refuse(
        "an argument looked like a secret and was not stored, so nothing was run. Put it back, "
        "record this yourself");
  if (std::ranges::any_of(command_, has_escaped_byte))
    refuse(
        "an argument may not have been UTF-8, and is not stored as it was, so nothing was run. "
        "Record this yourself");

  std::error_code error;
  if (!run.directory.starts_with('/') || !std::filesystem::is_directory(run.directory, error) ||
      access(run.directory.c_str(), X_OK) != 0) {
    warnings_.push_back("The job's folder, " + shell_quote(run.directory) +
                        ", is not here, so the command starts in this one.");
  } else if (!std::filesystem::equivalent(run.directory, ".", error)) {
    directory_ = run.directory;
  }
  if (find_setting(run.settings, "SLURM_JOB_ID") && getenv("SLURM_JOB_ID") == nullptr) {
    warnings_.emplace_back(
        "The first run was inside a Slurm job, and this is not. For the same CPUs, call perfwrap "
        "verify --yes from a batch script with the same request.");
  }
}

std::string Rerun::line() const {
  std::string line = directory_.empty() ? "" : "cd " + shell_quote(directory_) + " && ";
  if (!unset_.empty()) line += "unset " + join(unset_, " ") + " && ";
  return line + line_to_run(set_, command_).plain();
}

launch::Outcome Rerun::record(launch::Request request) const {
  for (const std::string& name : unset_) unsetenv(name.c_str());
  for (const auto& [name, value] : set_) setenv(name.c_str(), value.c_str(), 1);
  request.command = command_;
  request.directory = directory_;
  return launch::record(request);
}

}  // namespace perfwrap::cli
