#include "preload/launch/run_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "preload/launch/child.h"
#include "privacy/private_file.h"
#include "schemas/environment.h"
#include "schemas/requests.h"
#include "schemas/spool_codec.h"

namespace perfwrap::launch {
namespace {

// An agent on another node sees its last process end within a quarter of a second. One that was
// killed never writes a last block, so this is also the delay after a crash.
constexpr int64_t kAgentsDeadlineNs = 1500 * kMillisecond;

// One small write takes this long only on a disk that has stalled.
constexpr int64_t kStallNs = 10 * kSecond;

std::string job_or_time() {
  if (const auto job = job_name()) return *job;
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

std::optional<std::string> job_name() {
  const auto number = [](const char* name) {
    const char* value = getenv(name);
    return parse_integer(value != nullptr ? value : "");
  };
  const auto array = number("SLURM_ARRAY_JOB_ID");
  const auto task = number("SLURM_ARRAY_TASK_ID");
  if (array && task) return std::to_string(*array) + "_" + std::to_string(*task);
  const auto job = number("SLURM_JOB_ID");
  return job ? std::optional(std::to_string(*job)) : std::nullopt;
}

std::string numbered_name(std::string name, int attempt) {
  if (attempt == 1) return name;
  name.resize(name.find_last_not_of('/') + 1);
  return name + "-" + std::to_string(attempt);
}

bool try_to_make(const std::string& name) {
  if (mkdir(name.c_str(), 0700) == 0) return true;
  if (errno == EEXIST) return false;
  throw Error("cannot create the folder " + printable(name) + ": " + strerror(errno) +
              "; choose another with -o");
}

void tell_of_other_name(const std::string& wanted, const std::string& taken) {
  fprintf(stderr, "perfwrap: %s exists already, so this run goes into %s\n",
          printable(wanted).c_str(), printable(taken).c_str());
}

int within_deadline(const std::function<int()>& work) {
  const pid_t worker = fork();
  if (worker < 0) return work();
  if (worker == 0) {
    for (const std::string& name : list_folder("/proc/self/fd"))
      ::close(static_cast<int>(parse_integer(name).value_or(0)));
    _exit(work());
  }
  int status = 0;
  if (wait_with_deadline(worker, kStallNs, &status))
    return WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
  kill(worker, SIGKILL);
  return ETIMEDOUT;
}

std::string make_folder(const std::string& wanted, const std::string& prefix, bool may_rename) {
  const std::string stem = wanted.empty() ? prefix + "-" + job_or_time() : wanted;
  for (int attempt = 1;; ++attempt) {
    std::string name = numbered_name(stem, attempt);
    if (try_to_make(name)) {
      if (attempt > 1 && !wanted.empty()) tell_of_other_name(wanted, name);
      return name;
    }
    if (!wanted.empty() && !may_rename) refuse_existing(name);
  }
}

RunFolder::RunFolder(const std::string& name, Making making)
    : name_(making == kMadeAlready ? name
                                   : make_folder(name, "perfwrap", making == kRenameIfTaken)),
      path_(std::filesystem::absolute(name_)),
      keep_(making == kMadeAlready) {
  if (making == kMadeAlready) return;
  if (mkdir((path_ + "/" + spool::kFolder).c_str(), 0700) != 0 ||
      !File(path_ + "/" + kRecordingMarker, O_WRONLY | O_CREAT | O_EXCL) || !open_for_requests()) {
    const int error = errno;
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    throw_unwritable(error);
  }
}

bool RunFolder::open_for_requests() const {
  return !!File(path_ + "/" + requests::kFile, O_WRONLY | O_CREAT | O_EXCL);
}

void RunFolder::close_for_requests() const {
  unlink((path_ + "/" + requests::kFile).c_str());
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  if (!keep_) std::filesystem::remove_all(path_, ignored);
}

spool::Launch RunFolder::keep_private(spool::Launch launch, const std::string& run_id) const {
  const Strings command = launch.command;
  const Placeholders placeholders(run_id);
  HiddenWords words;
  spool::Record record = std::move(launch);
  keep_harmless(record, hide_into(words, placeholders));
  // The job may well be meant to run under a tiny ulimit -f.
  if (!create_private_file(path_, command, words) && errno != EFBIG) throw_unwritable(errno);
  return std::get<spool::Launch>(std::move(record));
}

bool RunFolder::write(const spool::Record& record) const {
  spool::BlockWriter blocks;
  blocks.add(record);
  const std::string path = path_ + "/" + spool::kFolder + "/" + spool::kLaunchFile;
  const File file(path, O_WRONLY | O_CREAT | O_APPEND);
  return file && file.write(blocks.take());
}

int RunFolder::end(const spool::LaunchEnd& record) const {
  return within_deadline([&] {
    const int error = write(record) ? 0 : errno;
    unlink((path_ + "/" + kRecordingMarker).c_str());
    close_for_requests();
    return error;
  });
}

void RunFolder::throw_unwritable(int error) const {
  throw Error("cannot write in the folder " + printable(name_) + ": " + strerror(error));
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
