#include "preload/launch/task_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "preload/launch/recording.h"
#include "schemas/environment.h"

namespace perfwrap::launch {
namespace {

constexpr const char *kTasks = "tasks", *kTicket = "ticket";
// For a few small writes on another node to show here.
constexpr int64_t kTicketDeadlineNs = 10 * kSecond;
// A folder that stays empty for so long was not just made for another job.
constexpr int64_t kUnclaimedNs = kSecond;
// A launcher starts its tasks within this.
constexpr int64_t kStartingNs = 2 * kSecond;
constexpr std::chrono::milliseconds kPause(20);

bool write_new(const std::string& path, std::string_view text) {
  File file(path, O_WRONLY | O_CREAT | O_EXCL);
  return file && file.write(text) && file.close();
}

}  // namespace

TaskFolder::TaskFolder(const std::string& wanted, catalog::Task task,
                       const std::function<spool::Launch()>& describe)
    : task_(std::move(task)) {
  // The tasks would not agree on a time.
  const std::string stem = !wanted.empty() ? wanted : "perfwrap-" + job_name().value_or("ranks");
  for (int attempt = 1;; ++attempt) {
    const std::string name = numbered_name(stem, attempt);
    const bool is_new = try_to_make(name);
    folder_.emplace(name, RunFolder::kMadeAlready);
    const Found there = find_ticket(is_new);
    if (there == Found::NoRun) {
      found(describe);
      if (attempt > 1 && !wanted.empty()) tell_of_other_name(wanted, name);
    }
    if (there == Found::NoRun || (there == Found::OwnTicket && enter())) return;
  }
}

std::string TaskFolder::tasks_path(std::string_view name) const {
  return folder_->path() + "/" + kTasks + "/" + std::string(name);
}

std::string TaskFolder::marker_path(std::string_view name) const {
  return folder_->path() + "/" + kRecordingMarker + "/" + std::string(name);
}

// The ticket comes last, and whole. After a failure the folder is empty again, so that the others
// do not wait for one.
void TaskFolder::found(const std::function<spool::Launch()>& describe) try {
  run_id_ = random_id();
  start_epoch_ns_ = now_ns(CLOCK_REALTIME);
  if (mkdir((folder_->path() + "/" + spool::kFolder).c_str(), S_IRWXU) != 0 ||
      !folder_->open_for_requests() || !enter())
    folder_->throw_unwritable(errno);
  spool::Launch launch = folder_->keep_private(describe(), run_id_);
  launch.start_epoch_ns = start_epoch_ns_;
  launch.tasks = task_.count;
  const std::string draft = tasks_path("draft");
  if (!folder_->write(launch) ||
      !write_new(draft, join({task_.launch, run_id_, std::to_string(start_epoch_ns_)}, "\n")) ||
      rename(draft.c_str(), tasks_path(kTicket).c_str()) != 0)
    folder_->throw_unwritable(errno);
} catch (const Error&) {
  std::error_code error;
  for (const std::string& name : list_folder(folder_->path())) {
    if (name != kTasks) std::filesystem::remove_all(folder_->path() + "/" + name, error);
  }
  std::filesystem::remove_all(tasks_path(), error);
  throw;
}

// With NoRun, this task alone has claimed the folder. NFS remembers that a name was missing, until
// its folder is listed.
TaskFolder::Found TaskFolder::find_ticket(bool has_made_folder) {
  for (const int64_t start_ns = now_ns(); now_ns() < start_ns + kTicketDeadlineNs;) {
    const Strings names = list_folder(folder_->path());
    if (std::ranges::count(names, kTasks) == 0 &&
        (!names.empty() ||
         (!has_made_folder && access((folder_->path() + "/.").c_str(), W_OK) != 0)))
      break;
    if (names.empty() && (has_made_folder || now_ns() > start_ns + kUnclaimedNs)) {
      if (mkdir(tasks_path().c_str(), S_IRWXU) == 0) return Found::NoRun;
      if (errno != EEXIST) folder_->throw_unwritable(errno);
    }
    if (const auto ticket = read_file(tasks_path(kTicket))) {
      const std::vector<std::string_view> lines = lines_of(*ticket);
      if (lines.size() < 3 || lines[0] != task_.launch) break;
      run_id_ = lines[1];
      start_epoch_ns_ = parse_integer(lines[2]).value_or(0);
      return Found::OwnTicket;
    }
    std::this_thread::sleep_for(kPause);
    list_folder(tasks_path());
  }
  return Found::Other;
}

// False if this rank has been here before.
bool TaskFolder::enter() const {
  const std::string rank = std::to_string(task_.rank);
  if (!write_new(tasks_path(rank), "")) {
    if (errno == EEXIST) return false;
    folder_->throw_unwritable(errno);
  }
  // A task that has ended may remove the folder between these two.
  do {
    if (mkdir(marker_path().c_str(), S_IRWXU) != 0 && errno != EEXIST) break;
    if (write_new(marker_path(rank), "")) return true;
  } while (errno == ENOENT);
  folder_->throw_unwritable(errno);
}

int TaskFolder::leave(spool::LaunchEnd own) const {
  const auto joined = [&] {
    Strings ranks = list_folder(tasks_path());
    std::erase(ranks, kTicket);
    return ranks;
  };
  return within_deadline([&] {
    const std::string rank = std::to_string(task_.rank);
    const int64_t wall_ns = std::max(own.wall_ns, now_ns(CLOCK_REALTIME) - start_epoch_ns_);
    // A command that is over at once would end the run before the others have joined.
    for (const int64_t end_ns = now_ns() + kStartingNs - wall_ns;
         own.exit_status == 0 && now_ns() < end_ns && std::ssize(joined()) < task_.count;)
      std::this_thread::sleep_for(kPause);
    // On a full disk the last task will tell.
    if (own.exit_status != 0)
      std::ignore = File(tasks_path(rank), O_WRONLY).write(std::to_string(own.exit_status));
    unlink(marker_path(rank).c_str());
    if (rmdir(marker_path().c_str()) != 0) return ENOTEMPTY;
    folder_->close_for_requests();
    spool::LaunchEnd end = own;
    end.wall_ns = wall_ns;
    for (const std::string& each : joined()) {
      ++end.tasks;
      end.exit_status = std::max(
          end.exit_status, parse_integer(read_file(tasks_path(each)).value_or("")).value_or(0));
    }
    return folder_->write(end) ? 0 : errno;
  });
}

}  // namespace perfwrap::launch
