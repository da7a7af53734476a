#include "preload/agent/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "base/file.h"

namespace perfwrap::agent {
namespace {

constexpr int64_t kBlockBytes = 1 << 20, kSmallestBlockBytes = 4096;
// The agent's memory counts against the job's limit.
constexpr size_t kMaxWaitingBytes = 64 << 20;
constexpr int64_t kMostHeldBytes = 4 << 20, kLeastHeldBytes = 32 << 10;
// It lives on shared storage.
constexpr int64_t kMarkerIntervalNs = 5 * kSecond;

// All or nothing. The file is closed each time, since NFS shows the data to other nodes, and
// reports a full quota, only then.
bool append(const std::string& path, const std::string& blocks) {
  File file(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW);
  const off_t size = file ? lseek(file.fd(), 0, SEEK_END) : -1;
  if (size < 0) return false;
  if (file.write(blocks) && file.close()) return true;
  [[maybe_unused]] const int undone = truncate(path.c_str(), size);
  return false;
}

}  // namespace

// All that touches the RUN folder.
class Output::Writer {
 public:
  std::string path, marker;
  int64_t budget_bytes;
  std::shared_ptr<Queue> queue;

  void operator()() {
    const bool is_wanted = (marker.empty() || path_exists(marker)) && may_start();
    queue->is_over = !is_wanted;
    std::unique_lock lock(queue->mutex);
    for (;;) {
      // Much is written only once, so a block waits for the disk to recover. A new one is a new
      // attempt.
      const bool has_work =
          queue->changed.wait_for(lock, std::chrono::nanoseconds(kMarkerIntervalNs),
                                  [&] { return !queue->blocks.empty() && !queue->failing; });
      const std::string* blocks = has_work ? &queue->blocks.front() : nullptr;
      lock.unlock();
      const bool is_done = has_work && (!is_wanted || write(*blocks));
      if (is_wanted) check_marker();
      requests::Requests asked = read_requests();
      lock.lock();
      // An order that is half written leaves the one before.
      if (!asked.order) asked.order = std::move(queue->requests.order);
      queue->requests = std::move(asked);
      if (has_work) queue->failing = !is_done;
      if (is_done) {
        queue->waiting_bytes -= blocks->size();
        queue->blocks.pop_front();
      }
      queue->changed.notify_all();
    }
  }

  int64_t written_bytes = 0, next_count_bytes = 0, looked_ns = now_ns();

 private:
  // An empty file tells the analyzer that this agent's part is missing.
  bool may_start() {
    count_others();
    return queue->agents == 1 || queue->others_bytes < budget_bytes || !append(path, "");
  }

  bool write(const std::string& blocks) {
    if (!append(path, blocks)) return false;
    written_bytes += std::ssize(blocks);
    if (written_bytes >= next_count_bytes) count_others();
    return true;
  }

  // Each agent counts again after a small part of its share, so a large job asks its file server
  // only now and then.
  void count_others() {
    constexpr int64_t kCountsPerShare = 16;
    int64_t bytes = 0;
    int64_t agents = 1;
    std::error_code error;
    const std::filesystem::path own(path);
    for (const std::string& name : list_folder(own.parent_path())) {
      const auto size = std::filesystem::file_size(own.parent_path() / name, error);
      if (error || name == own.filename() || !name.ends_with(spool::kExtension)) continue;
      bytes += static_cast<int64_t>(size);
      if (name != spool::kLaunchFile) ++agents;
    }
    queue->others_bytes = bytes;
    queue->agents = agents;
    next_count_bytes =
        written_bytes + (budget_bytes - bytes - written_bytes) / agents / kCountsPerShare;
  }

  [[nodiscard]] requests::Requests read_requests() const {
    const File file =
        requests::open(std::filesystem::path(path).parent_path().parent_path(), O_RDONLY);
    return file ? requests::read(file) : requests::Requests{};
  }

  void check_marker() {
    if (marker.empty() || now_ns() - looked_ns < kMarkerIntervalNs) return;
    looked_ns = now_ns();
    queue->is_over = !path_exists(marker) && errno == ENOENT;
  }
};

Output::Output(std::string path, std::string marker, int64_t budget_bytes)
    : budget_bytes_(budget_bytes) {
  std::thread(Writer{std::move(path), std::move(marker), budget_bytes, queue_}).detach();
}

bool Output::has_room(int64_t bytes) {
  is_full_ = is_full_ || bytes >= timeline_bytes_left();
  return !is_full_;
}

void Output::add(const spool::Record& record) {
  if (!has_room()) return held_.add(record);
  held_.note_written(record);
  blocks_.add(record);
  // Only compression shows how much room they take.
  if (std::ssize(blocks_) > std::clamp(timeline_bytes_left(), kSmallestBlockBytes, kBlockBytes))
    enqueue(blocks_.take());
}

void Output::note_end(Task task, int64_t lived_ns) {
  const int64_t room =
      std::clamp(left_bytes() / queue_->agents / 2, kLeastHeldBytes, kMostHeldBytes);
  // Half is kept for those that lived long, which a crowd of short ones must not displace.
  if (held_.bytes() > (lived_ns < kSecond ? room / 2 : room)) held_.drop(task);
}

void Output::flush(const spool::Checkpoint& checkpoint, bool is_needed) {
  if (is_full_ && !is_needed && held_.bytes() > left_bytes() / queue_->agents / 2) return;
  for (const spool::Record& record : held_.take()) blocks_.add(record);
  // Only the last has a block of its own, by which the launcher knows it from the file's end.
  std::string payload;
  spool::append_record(payload, checkpoint);
  if (checkpoint.last == 0) blocks_.add(checkpoint);
  enqueue(blocks_.take() +
          (checkpoint.last != 0 ? spool::make_block(payload, spool::Packing::None) : ""));
}

void Output::enqueue(std::string blocks) {
  const std::lock_guard lock(queue_->mutex);
  queue_->failing = false;
  queue_->changed.notify_all();
  if (queue_->waiting_bytes > kMaxWaitingBytes) {
    ++queue_->lost_blocks;
    return;
  }
  bytes_ += static_cast<int64_t>(blocks.size());
  queue_->waiting_bytes += blocks.size();
  queue_->blocks.push_back(std::move(blocks));
}

void Output::wait_until_written(int64_t timeout_ns) {
  std::unique_lock lock(queue_->mutex);
  queue_->changed.wait_for(lock, std::chrono::nanoseconds(timeout_ns),
                           [this] { return queue_->waiting_bytes == 0 || queue_->failing; });
}

requests::Requests Output::requests() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->requests;
}

int64_t Output::lost_blocks() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->lost_blocks;
}

}  // namespace perfwrap::agent
