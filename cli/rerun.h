// A recorded job with one fix applied. The recording may be a stranger's, so nothing in it is
// trusted: line() shows all that record() will do, and no shell is involved.
#pragma once

#include "preload/launch/launch.h"
#include "report/db/report.h"

namespace perfwrap::cli {

class Rerun {
 public:
  // Throws Error if the recording's command or settings are none that could be run.
  Rerun(const db::Report::Run& run, const Fix& fix);

  // As it would be typed into a shell.
  [[nodiscard]] std::string line() const;
  // How this place differs from the recorded one.
  [[nodiscard]] const Strings& warnings() const { return warnings_; }
  // Changes this process's environment.
  [[nodiscard]] launch::Outcome record(launch::Request request) const;

 private:
  Strings command_;
  std::string directory_;  // empty: this one
  std::map<std::string, std::string> set_;
  Strings unset_, warnings_;
};

}  // namespace perfwrap::cli
