#include "cli/gather.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/clock.h"
#include "base/figures.h"
#include "base/file.h"
#include "catalog/tasks.h"
#include "check/output.h"
#include "preload/launch/environment.h"

namespace perfwrap::cli {
namespace {

// For the slowest node to start, and for NFS to show what it wrote.
constexpr int64_t kTimeoutNs = 15 * kSecond;

std::optional<int64_t> number_in(const char* variable) {
  const char* value = getenv(variable);
  return value != nullptr ? parse_integer(value) : std::nullopt;
}

bool is_in_step() {
  return catalog::slurm_step_of(launch::Environment::current().entries()) &&
         number_in("SLURM_JOB_ID") && number_in("SLURM_NODEID");
}

template <class Done>
void poll_until(Done done) {
  for (const int64_t end_ns = now_ns() + kTimeoutNs; !done() && now_ns() < end_ns;)
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

// Whoever removes a result's file prints it.
void collect(check::Result& result, const std::string& folder, int64_t missing) {
  poll_until([&] {
    for (const std::string& name : list_folder(folder)) {
      const std::string path = fmt::format("{}/{}", folder, name);
      const auto other = name.ends_with(".json")
                             ? render::check_from_json(read_file(path).value_or(""))
                             : std::nullopt;
      if (!other || unlink(path.c_str()) != 0) continue;
      result.merge(*other);
      --missing;
    }
    return missing <= 0;
  });
  if (missing > 0) {
    result.not_checked.push_back(fmt::format(
        "{}, which may print for themselves (they are slow, or do not share this folder)",
        count_text(static_cast<double>(missing), "other node")));
  }
}

// Returns whether the first node took it.
bool hand_over(const check::Result& result, const std::string& folder, int64_t node) {
  const std::string draft = fmt::format("{}/{}", folder, node);
  const std::string name = fmt::format("{}.json", node);
  const std::string path = draft + ".json";
  File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  if (!file.write(render::check_json(result)) || !file.close() ||
      rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
    return false;
  }
  poll_until([&] { return std::ranges::count(list_folder(folder), name) == 0; });
  return unlink(path.c_str()) != 0;
}

}  // namespace

bool is_spare_task() {
  return is_in_step() && number_in("SLURM_LOCALID").value_or(0) != 0;
}

std::optional<check::Result> gather(check::Result own) {
  const int64_t nodes = is_in_step() ? number_in("SLURM_STEP_NUM_NODES").value_or(1) : 1;
  if (nodes <= 1) return own;
  const std::string folder =
      fmt::format(".perfwrap-check-{}-{}", number_in("SLURM_JOB_ID").value_or(0),
                  number_in("SLURM_STEP_ID").value_or(0));
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) return own;
  // Someone else could have made it, and would then write our fixes.
  struct stat info {};
  if (lstat(folder.c_str(), &info) != 0 || !S_ISDIR(info.st_mode) || info.st_uid != geteuid())
    return own;
  const int64_t node = number_in("SLURM_NODEID").value_or(0);
  if (node != 0 && hand_over(own, folder, node)) return std::nullopt;
  if (node == 0) collect(own, folder, nodes - 1);
  rmdir(folder.c_str());
  return own;
}

}  // namespace perfwrap::cli
