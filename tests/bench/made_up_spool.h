// What the made-up jobs share.
#pragma once

#include <filesystem>
#include <fstream>

#include "base/clock.h"
#include "schemas/spool_codec.h"

namespace perfwrap::made_up {

inline constexpr int64_t kEpochNs = 1'800'000'000 * kSecond;

// From 0 to 1, and the same for the same arguments.
inline double noise(int64_t a, int64_t b) {
  uint64_t bits = (a + 1) * 0x9e3779b97f4a7c15ULL ^ (b + 1) * 0xc2b2ae3d27d4eb4fULL;
  bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9ULL;
  return static_cast<double>(bits >> 40) / (1 << 24);
}

class SpoolWriter {
 public:
  SpoolWriter(const std::string& run_folder, const std::string& name) {
    const std::filesystem::path folder = std::filesystem::path(run_folder) / spool::kFolder;
    std::filesystem::create_directories(folder);
    file_.open(folder / name, std::ios::binary);
  }
  void add(const spool::Record& record) { blocks_.add(record); }
  void flush() { file_ << blocks_.take(); }

 private:
  std::ofstream file_;
  spool::BlockWriter blocks_;
};

inline void write_launch(const std::string& run_folder, const spool::Strings& command,
                         int64_t wall_ns, int64_t max_size_bytes) {
  SpoolWriter launch(run_folder, spool::kLaunchFile);
  launch.add(spool::Launch{.version = "made up",
                           .host = "node000",
                           .command = command,
                           .start_epoch_ns = kEpochNs,
                           .max_size_bytes = max_size_bytes});
  launch.add(spool::LaunchEnd{wall_ns});
  launch.flush();
}

}  // namespace perfwrap::made_up
