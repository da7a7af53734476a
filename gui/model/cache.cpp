#include "gui/model/cache.h"

namespace perfwrap::gui {

std::shared_ptr<const void> Cache::find_any(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = places_.find(key);
  if (found == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found->second);
  found->second->frame = frame_;
  return found->second->value;
}

void Cache::end_frame() {
  const std::lock_guard lock(mutex_);
  kept_frame_ = frame_++;
}

void Cache::put_any(const Key& key, std::shared_ptr<const void> value, size_t bytes) {
  constexpr size_t kEntryBytes = 256;
  std::list<Entry> dropped;  // freed after the lock, which the window waits for
  const std::lock_guard lock(mutex_);
  if (places_.contains(key)) return;
  entries_.push_front({key, std::move(value), bytes + kEntryBytes, frame_});
  places_[key] = entries_.begin();
  bytes_ += entries_.front().bytes;
  while (bytes_ > budget_bytes_ && entries_.size() > 1 && entries_.back().frame < kept_frame_) {
    bytes_ -= entries_.back().bytes;
    places_.erase(entries_.back().key);
    dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
  }
}

}  // namespace perfwrap::gui
