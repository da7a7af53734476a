#include "preload/launch/run_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <thread>

#include "common/clock.h"
#include "common/error.h"
#include "common/file.h"
#include "common/spool_codec.h"
#include "schemas/settings.h"

namespace perfwrap::launch {
namespace {

// An agent on another node sees its last process end within a quarter of a second. One that was
// killed never writes a last block, so this is also the delay after a crash.
constexpr int64_t kAgentsDeadlineNs = 1500 * kMillisecond;

std::string job_or_time() {
  const char* job = getenv("SLURM_JOB_ID");
  if (job != nullptr && parse_integer(job)) return job;
  const time_t now = time(nullptr);
  tm local{};
  std::array<char, 40> name{};
  strftime(name.data(), name.size(), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
  return name.data();
}

bool has_last_block(const std::string& path) {
  constexpr size_t kTailBytes = 64;  // holds a checkpoint's block
  const Mapping file(File(path, O_RDONLY), false);
  bool last = false;
  spool::read_blocks(file.bytes().substr(file.size() - std::min(file.size(), kTailBytes)),
                     [&](spool::Record&& record) {
                       const auto* checkpoint = std::get_if<spool::Checkpoint>(&record);
                       last = checkpoint != nullptr && checkpoint->last != 0;
                     });
  return last;
}

}  // namespace

void refuse_existing(const std::string& name) {
  throw Error(printable(name) + " already exists; choose a new name with -o, or remove it");
}

std::string make_folder(const std::string& wanted, const std::string& prefix) {
  const std::string stem = wanted.empty() ? prefix + "-" + job_or_time() : wanted;
  for (int attempt = 1;; ++attempt) {
    std::string name = attempt == 1 ? stem : stem + "-" + std::to_string(attempt);
    if (mkdir(name.c_str(), 0700) == 0) return name;
    if (errno != EEXIST) {
      throw Error("cannot create the folder " + printable(name) + ": " + strerror(errno) +
                  "; choose another with -o");
    }
    if (!wanted.empty()) refuse_existing(name);
  }
}

RunFolder::RunFolder(const std::string& name)
    : name_(make_folder(name, "perfwrap")), path_(std::filesystem::absolute(name_)) {
  if (mkdir((path_ + "/" + spool::kFolder).c_str(), 0700) != 0 ||
      !File(path_ + "/" + kRecordingMarker, O_WRONLY | O_CREAT | O_EXCL)) {
    const std::string reason = strerror(errno);
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    throw Error("cannot write in the folder " + printable(name_) + ": " + reason);
  }
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  if (!keep_) std::filesystem::remove_all(path_, ignored);
}

bool RunFolder::write(const spool::Record& record) const {
  std::string payload;
  spool::append_record(payload, record);
  const std::string path = path_ + "/" + spool::kFolder + "/" + spool::kLaunchFile;
  const File file(path, O_WRONLY | O_CREAT | O_APPEND);
  return file && file.write(spool::make_block(payload, spool::Packing::None));
}

void RunFolder::close() const {
  unlink((path_ + "/" + kRecordingMarker).c_str());
}

void RunFolder::wait_for_agents() const {
  const std::string folder = path_ + "/" + spool::kFolder + "/";
  Strings waiting = list_folder(folder);
  std::erase(waiting, spool::kLaunchFile);
  for (const int64_t deadline_ns = now_ns() + kAgentsDeadlineNs; now_ns() < deadline_ns;) {
    std::erase_if(waiting, [&](const std::string& name) { return has_last_block(folder + name); });
    if (waiting.empty()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace perfwrap::launch
