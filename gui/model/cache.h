// Keeps values of any type up to a size, and drops those that went unused for longest. Thread-safe.
#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace perfwrap::gui {

// Each topic has values of one type.
enum class Topic : uint8_t {
  Stretches,
  Chunk,
  Visits,
  Tile,
  CpuTile,
  Calls,
  Marks,
  Summary,
  LaneSummary,
  Flame,
  Tracks,
  Loads,
  Mask,
  Matrix,
  Search
};

struct Key {
  Topic topic = Topic::Tile;
  std::array<int64_t, 4> numbers{};
  auto operator<=>(const Key& other) const = default;  // NOLINT(modernize-use-nullptr)
};

template <class T>
size_t bytes_of(const T& value) {
  if constexpr (requires { value.bytes(); }) {
    return value.bytes();
  } else if constexpr (requires { value.capacity(); }) {
    size_t bytes = value.capacity() * sizeof(typename T::value_type);
    if constexpr (requires { value[0].heap_bytes(); }) {
      for (const auto& each : value) bytes += each.heap_bytes();
    }
    return bytes;
  } else {
    return sizeof(value);
  }
}

class Cache {
 public:
  explicit Cache(size_t budget_bytes) : budget_bytes_(budget_bytes) {}

  // Null if it is not there.
  template <class T>
  std::shared_ptr<const T> find(const Key& key) {
    return std::static_pointer_cast<const T>(find_any(key));
  }
  // The newest value stays, however large.
  template <class T>
  std::shared_ptr<const T> put(const Key& key, T value) {
    auto shared = std::make_shared<const T>(std::move(value));
    put_any(key, shared, bytes_of(*shared));
    return shared;
  }
  template <class Make>
  auto find_or(const Key& key, Make make) {
    const auto found = find<decltype(make())>(key);
    return found ? found : put(key, make());
  }
  // What the frame used stays through the next one, beyond the size if need be. A large screen
  // would else load its tiles for ever.
  void end_frame();

 private:
  struct Entry {
    Key key;
    std::shared_ptr<const void> value;
    size_t bytes = 0;
    int64_t frame = 0;  // in which it was last used
  };
  std::shared_ptr<const void> find_any(const Key& key);
  void put_any(const Key& key, std::shared_ptr<const void> value, size_t bytes);

  std::mutex mutex_;
  size_t budget_bytes_, bytes_ = 0;
  int64_t frame_ = 0, kept_frame_ = INT64_MAX;
  std::list<Entry> entries_;  // the last used first
  std::map<Key, std::list<Entry>::iterator> places_;
};

}  // namespace perfwrap::gui
