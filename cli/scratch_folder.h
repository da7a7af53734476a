#pragma once

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace perfwrap::cli {

// A private, hidden folder that ends with this object.
class ScratchFolder {
 public:
  // In the first of `parents` that takes it. If none does it is false, and errno says why.
  explicit ScratchFolder(const Strings& parents) {
    for (const std::string& parent : parents) {
      path_ = parent + "/.perfwrap-XXXXXX";
      if (mkdtemp(path_.data()) != nullptr) return;
    }
    path_.clear();
  }
  ScratchFolder(ScratchFolder&& other) noexcept : path_(std::exchange(other.path_, "")) {}
  ScratchFolder& operator=(ScratchFolder&&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    if (*this) std::filesystem::remove_all(path_, ignored);
  }

  explicit operator bool() const { return !path_.empty(); }
  [[nodiscard]] std::string file(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

inline ScratchFolder temporary_folder() {
  const char* chosen = getenv("TMPDIR");
  ScratchFolder folder({chosen != nullptr && *chosen != 0 ? chosen : "/tmp", "/tmp", "."});
  if (!folder) throw Error("found no folder to work in; set TMPDIR");
  return folder;
}

}  // namespace perfwrap::cli
