#include "preload/agent/site/site.h"

#include <sys/stat.h>

#include <algorithm>

#include "preload/agent/pace.h"
#include "preload/agent/proc.h"
#include "preload/rendezvous.h"

namespace perfwrap::agent {
namespace {

// A descriptor takes about 3 µs to look at. This many in a second are 0.15% of a CPU.
constexpr size_t kDescriptorsAWrite = 512, kMostDescriptors = 4096;
// A container is put together while its first processes run.
constexpr int64_t kFreshRootNs = 10 * kMillisecond, kFreshOwnRootNs = 10 * kSecond;
// A shorter job is over before NVML has started.
constexpr int64_t kGpuStartNs = 150 * kMillisecond;
constexpr size_t kMostRoots = 256, kMostRankTables = 8;

}  // namespace

Site::Site(Output& output, OwnPaths own)
    : output_(output), own_(std::move(own)), fabric_(output), sockets_(output), gpus_(output) {
  // Stands in for processes that end before they are seen.
  Process self{.pid = getpid()};
  locate(0, self);
}

std::optional<spool::RankTable> Site::on_exec(int64_t process, int pid, const Strings& settings) {
  Process& own = processes_.try_emplace(process, Process{pid}).first->second;
  own.is_located = false;
  const auto path = find_setting(settings, "RANK_TABLE_FILE");
  if (!path || (rank_tables_.size() >= kMostRankTables && !rank_tables_.contains(*path)))
    return std::nullopt;
  // A script may write the table after it has named it, so the workers' reading counts.
  spool::RankTable table = read_rank_table(pid, *path);
  spool::RankTable& known = rank_tables_[*path];
  // The process may be gone, and its view of the files with it.
  if (!table.problem.empty() && !root_id_of(pid)) {
    if (!path->starts_with('/')) return std::nullopt;
    table = read_rank_table(getpid(), *path);
  }
  if (known.fields() == table.fields()) return std::nullopt;
  return known = table;
}

void Site::on_sample(int64_t process, int pid, int64_t cpu_ns) {
  Process& own = processes_.try_emplace(process, Process{pid}).first->second;
  if (!own.is_busy && cpu_ns >= kBusyCpuNs) {
    own.is_busy = true;
    own.is_located = false;
  }
  if (!std::exchange(own.is_located, true)) locate(process, own);
}

void Site::locate(int64_t id, Process& process) {
  const auto key = root_id_of(process.pid);
  if (!key) return;
  if (roots_.size() >= kMostRoots) roots_.clear();
  Root& root = roots_[*key];
  const bool is_settled = root.around.is_apart == 0 && root.around.has_verbs_library != 0;
  if (root.read_ns == 0 ||
      now_ns() - root.read_ns > (is_settled ? kFreshOwnRootNs : kFreshRootNs)) {
    spool::Surroundings around = read_surroundings(process.pid, own_, fabric_.has_rdma());
    // A process that ended meanwhile would seem to see nothing.
    if (root_id_of(process.pid) != key) return;
    root.read_ns = now_ns();
    around.id = root.around.id;
    if (around.id == 0 || around.fields() != root.around.fields()) {
      around.id = ++last_surroundings_;
      output_.add(root.around = around);
    }
  }
  process.shm_device = root.around.shm_device;
  if (std::exchange(process.surroundings, root.around.id) == root.around.id) return;
  spool::ProcessNamespaces where{id, root.around.id};
  struct stat pids {};
  if (root.around.is_apart != 0 && stat(proc_path(process.pid, "ns/pid").c_str(), &pids) == 0 &&
      pids.st_ino != journal::own_pid_namespace()) {
    where.pid_namespace = static_cast<int64_t>(pids.st_ino);
    where.inner_pid = inner_id(proc_path(process.pid, "status"));
  }
  output_.add(where);
}

// A small /dev/shm fills up, kills its user and is empty again within a tenth of a second.
void Site::end_round() {
  int64_t last_device = 0;
  for (const auto& [id, process] : processes_) {
    if (process.shm_device == 0 || process.shm_device == last_device) continue;
    const int64_t bytes = shm_used_bytes(process.pid, process.shm_device);
    if (bytes < 0) continue;
    last_device = process.shm_device;
    const auto [peak, is_new] = shm_peaks_.try_emplace(process.shm_device, bytes);
    if (is_new || bytes > peak->second)
      output_.add(spool::ShmPeak{process.shm_device, peak->second = bytes});
  }
}

size_t Site::scan_descriptors(int64_t id, Process& process) {
  constexpr std::string_view kSocket = "socket:[", kDevices = "/dev/";
  const std::string folder = proc_path(process.pid, "fd/");
  std::vector<int> descriptors = list_ids(folder);
  descriptors.resize(std::min(descriptors.size(), kMostDescriptors));
  for (const int descriptor : descriptors) {
    const std::string link = folder + std::to_string(descriptor);
    const std::string target = read_link(link);
    if (target.starts_with(kSocket))
      sockets_.consider(id, link, strtoull(&target[kSocket.size()], nullptr, 10));
    if (!target.starts_with(kDevices)) continue;
    const std::string device = target.substr(kDevices.size());
    if (is_recorded_device(device) && process.devices.insert(device).second)
      output_.add(spool::OpenDevice{id, device});
  }
  return descriptors.size();
}

void Site::write(int64_t time_ns, bool is_last) {
  // Those that have waited longest first, and each less often as it gets old.
  std::multimap<int64_t, int64_t> due;
  for (const auto& [id, process] : processes_) {
    if (process.is_busy && process.files_due_ns <= time_ns) due.emplace(process.files_due_ns, id);
  }
  size_t descriptors = 0;
  for (auto at = due.begin(); at != due.end() && descriptors < kDescriptorsAWrite; ++at) {
    Process& process = processes_.at(at->second);
    descriptors += scan_descriptors(at->second, process);
    process.files_due_ns = time_ns + (time_ns - process.seen_ns) / 3;
  }
  sockets_.write(time_ns, is_last);
  fabric_.write(time_ns, is_last);
  if (!is_last && time_ns - start_ns_ >= kGpuStartNs) gpus_.start();
  const auto process_of = [&](int64_t pid) -> int64_t {
    for (const auto& [id, process] : processes_) {
      if (process.pid == pid) return id;
    }
    return 0;
  };
  gpus_.write(process_of, is_last);
}

}  // namespace perfwrap::agent
