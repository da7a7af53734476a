#include "preload/agent/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "common/file.h"
#include "common/spool_codec.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
// The agent's memory counts against the job's limit.
constexpr size_t kMaxWaitingBytes = 64 << 20;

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

Output::Output(std::string path) {
  std::thread(write_forever, std::move(path), queue_).detach();
}

void Output::add(const spool::Record& record) {
  spool::append_record(std::holds_alternative<spool::MpiCalls>(record) ? packed_records_ : records_,
                       record);
  if (records_.size() + packed_records_.size() > kBlockBytes) enqueue(take_blocks());
}

void Output::flush(const spool::Checkpoint& checkpoint) {
  std::string payload;
  spool::append_record(payload, checkpoint);
  enqueue(take_blocks() + spool::make_block(payload, spool::Packing::None));
}

std::string Output::take_blocks() {
  std::string blocks;
  if (!records_.empty()) blocks += spool::make_block(records_, spool::Packing::Zstd);
  if (!packed_records_.empty()) blocks += spool::make_block(packed_records_, spool::Packing::None);
  records_.clear();
  packed_records_.clear();
  return blocks;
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

void Output::write_forever(const std::string& path, const std::shared_ptr<Queue>& queue) {
  std::unique_lock lock(queue->mutex);
  for (;;) {
    queue->changed.wait(lock, [&] { return !queue->blocks.empty(); });
    const std::string& blocks = queue->blocks.front();
    lock.unlock();
    const bool written = append(path, blocks);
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
