// Runs that were analysed as a user's are, in a folder that ends with the tests.
#pragma once

#include <filesystem>

#include "gui/model/run.h"
#include "tests/bench/made_up_job.h"

namespace perfwrap {

// Enough calls for summaries at several levels, and enough workers for its nodes to start folded.
inline constexpr MadeUpJob kBusyJob{2, 3, 20, 150'000}, kWideJob{5, 12, 10, 3'000};

class StoredRuns {
 public:
  StoredRuns(const StoredRuns&) = delete;
  StoredRuns& operator=(const StoredRuns&) = delete;
  ~StoredRuns() { std::filesystem::remove_all(folder_); }

  static std::string path_for(const std::string& name) {
    static const StoredRuns runs;
    return runs.folder_ + "/" + name;
  }
  static std::string made_up(const MadeUpJob& job) {
    std::string path = path_for("ranks-" + std::to_string(job.ranks()));
    if (!std::filesystem::exists(path)) job.write(path);
    return path;
  }
  // One of tests/fixtures/recordings/guests.
  static std::string guest(const std::string& name) {
    std::string path = path_for(name);
    if (!std::filesystem::exists(path)) {
      std::filesystem::copy(PERFWRAP_FIXTURES "/recordings/guests/" + name, path,
                            std::filesystem::copy_options::recursive);
    }
    return path;
  }

 private:
  StoredRuns() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("no temporary folder");
  }

  std::string folder_ = std::filesystem::temp_directory_path() / "perfwrap-unit.XXXXXX";
};

}  // namespace perfwrap
