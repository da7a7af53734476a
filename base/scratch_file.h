#pragma once

#include <unistd.h>

#include <fcntl.h>
#include <cstdlib>

#include "base/error.h"
#include "base/file.h"

namespace perfwrap {

// A private file on a local disk, if there is one. It loses its name as soon as it can, so that
// nothing is left behind when the analysis is killed.
class ScratchFile {
 public:
  // Throws Error if it cannot even be made in `last_resort`.
  explicit ScratchFile(const std::string& last_resort) {
    const char* chosen = getenv("TMPDIR");
    for (const std::string& folder :
         Strings{chosen != nullptr && *chosen != 0 ? chosen : "/tmp", "/tmp", last_resort}) {
      path_ = folder + "/.perfwrap-XXXXXX";
      if ((file_ = File(mkostemp(path_.data(), O_CLOEXEC)))) return;
    }
    throw Error("found no folder to build the report in; set TMPDIR");
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { release(); }

  [[nodiscard]] const std::string& path() const { return path_; }
  // Takes its name away.
  File release() {
    if (file_) unlink(path_.c_str());
    return std::exchange(file_, File());
  }

 private:
  std::string path_;
  File file_;
};

}  // namespace perfwrap
