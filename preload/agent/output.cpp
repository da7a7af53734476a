#include "preload/agent/output.h"

#include <fcntl.h>

#include <thread>

#include "common/file.h"
#include "common/spool_codec.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kBlockBytes = 1 << 20;
// The agent's memory counts against the job's limit.
constexpr size_t kMaxWaitingBytes = 64 << 20;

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
  if (queue_->waiting_bytes > kMaxWaitingBytes) {
    ++queue_->lost_blocks;
    return;
  }
  bytes_ += static_cast<int64_t>(blocks.size());
  queue_->waiting_bytes += blocks.size();
  queue_->blocks.push_back(std::move(blocks));
  queue_->changed.notify_all();
}

void Output::wait_until_written(int64_t timeout_ns) {
  std::unique_lock lock(queue_->mutex);
  queue_->changed.wait_for(lock, std::chrono::nanoseconds(timeout_ns),
                           [this] { return queue_->waiting_bytes == 0; });
}

int64_t Output::lost_blocks() const {
  const std::lock_guard lock(queue_->mutex);
  return queue_->lost_blocks;
}

void Output::write_forever(const std::string& path, const std::shared_ptr<Queue>& queue) {
  std::unique_lock lock(queue->mutex);
  for (;;) {
    queue->changed.wait(lock, [&] { return !queue->blocks.empty(); });
    const std::string blocks = std::move(queue->blocks.front());
    queue->blocks.pop_front();
    lock.unlock();
    // Other nodes see what was written to NFS only once the file is closed.
    const bool written = File(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW).write(blocks);
    lock.lock();
    if (!written) ++queue->lost_blocks;
    queue->waiting_bytes -= blocks.size();
    queue->changed.notify_all();
  }
}

}  // namespace perfwrap::agent
