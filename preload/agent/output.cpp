#include "preload/agent/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "common/clock.h"
#include "common/file.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
// The agent's memory counts against the job's limit.
constexpr size_t kMaxWaitingBytes = 64 << 20;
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

Output::Output(std::string path, std::string marker) {
  std::thread(write_forever, std::move(path), std::move(marker), queue_).detach();
}

void Output::add(const spool::Record& record) {
  blocks_.add(record);
  if (blocks_.size() > kBlockBytes) enqueue(blocks_.take());
}

void Output::flush(const spool::Checkpoint& checkpoint) {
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

int64_t Output::lost_blocks() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->lost_blocks;
}

void Output::write_forever(const std::string& path, const std::string& marker,
                           const std::shared_ptr<Queue>& queue) {
  std::unique_lock lock(queue->mutex);
  for (int64_t looked_ns = now_ns();;) {
    queue->changed.wait(lock, [&] { return !queue->blocks.empty(); });
    const std::string& blocks = queue->blocks.front();
    lock.unlock();
    const bool written = append(path, blocks);
    if (!marker.empty() && now_ns() - looked_ns > kMarkerIntervalNs) {
      looked_ns = now_ns();
      queue->marker_is_gone = !path_exists(marker) && errno == ENOENT;
    }
    lock.lock();
    queue->failing = !written;
    if (written) {
      queue->waiting_bytes -= blocks.size();
      queue->blocks.pop_front();
    }
    queue->changed.notify_all();
    // Much is written only once, so a block waits for the disk to recover. A new one is a new
    // attempt.
    if (!written) queue->changed.wait(lock, [&] { return !queue->failing; });
  }
}

}  // namespace perfwrap::agent
