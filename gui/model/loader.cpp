#include "gui/model/loader.h"

#include <algorithm>

#include "base/clock.h"

namespace perfwrap::gui {
namespace {

// A frame for every result would take the CPU from the loading.
constexpr int64_t kWakeIntervalNs = 150 * kMillisecond;

}  // namespace

Loader::Loader(size_t budget_bytes, std::function<void()> wake)
    : cache_(budget_bytes), wake_(std::move(wake)), thread_([this] { work(); }) {}

Loader::~Loader() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
    stop_.set(true);
  }
  changed_.notify_one();
  thread_.join();
}

bool Loader::end_frame() {
  cache_.end_frame();
  std::ranges::stable_sort(asked_, {}, &Job::cost);
  std::ranges::reverse(asked_);
  bool is_complete = false;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(asked_, [&](const Job& job) { return failed_.contains(job.key); });
    is_complete = asked_.empty();
    if (running_) {
      const auto same = std::ranges::find(asked_, *running_, &Job::key);
      // Much cheaper work does not wait behind it either.
      constexpr size_t kMuchCheaper = 16;
      if (same == asked_.end() || same->cost > kMuchCheaper * asked_.back().cost) stop_.set(true);
    }
    queue_.swap(asked_);
  }
  asked_.clear();
  if (!is_complete) changed_.notify_one();
  return is_complete;
}

std::string Loader::failure() const {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Loader::work() {
  std::unique_lock lock(mutex_);
  for (int64_t woke_ns = now_ns();;) {
    if (queue_.empty()) {
      changed_.wait(lock, [&] { return ending_ || !queue_.empty(); });
      woke_ns = now_ns();
    }
    if (ending_) return;
    const Job job = std::move(queue_.back());
    queue_.pop_back();
    running_ = job.key;
    stop_.set(false);
    lock.unlock();
    std::optional<std::string> failure;
    try {
      if (!cache_.find<void>(job.key)) job.run();
    } catch (const Stop::Stopped&) {
      // A frame that wants it after all has queued it again.
    } catch (const std::exception& error) {
      failure = error.what();
    }
    lock.lock();
    running_.reset();
    if (failure) {
      failed_.insert(job.key);
      failure_ = *failure;
    }
    if (!queue_.empty() && now_ns() - woke_ns < kWakeIntervalNs) continue;
    woke_ns = now_ns();
    wake_();
  }
}

}  // namespace perfwrap::gui
