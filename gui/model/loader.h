// Makes what a frame lacks, on a thread of its own. Each frame asks again for all that it needs,
// and work that the last frame did not ask for is given up. One thread calls the public functions.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "gui/model/cache.h"

namespace perfwrap::gui {

// Long work calls check() now and then, which throws if nobody wants the result any more.
class Stop {
 public:
  struct Stopped {};
  void check() const {
    if (asked_.load(std::memory_order_relaxed)) throw Stopped{};
  }
  void set(bool asked) { asked_ = asked; }

 private:
  std::atomic<bool> asked_ = false;
};

class Loader {
 public:
  // `wake` is called from the loader's thread when there is something new to draw.
  Loader(size_t budget_bytes, std::function<void()> wake);
  ~Loader();

  // Null until make(stop) has run. Cheaper work goes first.
  template <class Make>
  auto get(const Key& key, size_t cost, Make make) {
    auto found = cache_.find<std::invoke_result_t<Make, const Stop&>>(key);
    if (!found) asked_.push_back({key, cost, [this, key, make] { cache_.put(key, make(stop_)); }});
    return found;
  }
  // Without asking for it.
  template <class T>
  std::shared_ptr<const T> peek(const Key& key) {
    return cache_.find<T>(key);
  }

  // Returns whether the frame had all that it asked for, but for what has failed.
  bool end_frame();
  // Why some work failed, if any did. It is not tried again.
  [[nodiscard]] std::string failure() const;

 private:
  struct Job {
    Key key;
    size_t cost = 0;
    std::function<void()> run;
  };
  void work();

  Cache cache_;
  std::function<void()> wake_;
  std::vector<Job> asked_;  // by the frame under way
  Stop stop_;

  mutable std::mutex mutex_;  // for the rest
  std::condition_variable changed_;
  std::vector<Job> queue_;  // the next one last
  std::optional<Key> running_;
  std::set<Key> failed_;
  std::string failure_;
  bool ending_ = false;
  std::thread thread_;
};

// Holds on to a panel's last answer while the next is made, so that it does not flicker.
template <class T>
class Latest {
 public:
  const T* update(std::shared_ptr<const T> fresh) {
    is_fresh_ = fresh != nullptr;
    if (fresh) value_ = std::move(fresh);
    return value_.get();
  }
  [[nodiscard]] bool is_fresh() const { return is_fresh_; }

 private:
  std::shared_ptr<const T> value_;
  bool is_fresh_ = false;
};

}  // namespace perfwrap::gui
