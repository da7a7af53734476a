#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "analyzer/ingest/limits.h"

namespace perfwrap::ingest {

// Running totals, thinned evenly so that memory stays bounded however long the run. The last is
// kept.
template <class Sample>
class Series {
 public:
  void add(Sample sample, size_t most = kMostSamples) {
    constexpr int64_t kLatestNs = int64_t{1} << 60;
    sample.time_ns = std::clamp(sample.time_ns,
                                samples_.empty() ? -kLatestNs : samples_.back().time_ns, kLatestNs);
    const size_t size = samples_.size();
    if (size >= 2 && sample.time_ns - samples_[size - 2].time_ns < spacing_ns_) samples_.pop_back();
    samples_.push_back(std::move(sample));
    thin(most);
  }

  void thin(size_t most) {
    if (samples_.size() < most) return;
    spacing_ns_ =
        (samples_.back().time_ns - samples_.front().time_ns) / static_cast<int64_t>(most / 4) + 1;
    for (Sample& each : std::exchange(samples_, {})) add(std::move(each), most);
  }

  [[nodiscard]] size_t size() const { return samples_.size(); }
  [[nodiscard]] bool empty() const { return samples_.empty(); }
  [[nodiscard]] const std::vector<Sample>& all() const { return samples_; }

  std::vector<Sample> take(int64_t offset_ns) {
    for (Sample& sample : samples_) sample.time_ns += offset_ns;
    samples_.shrink_to_fit();
    return std::move(samples_);
  }

 private:
  std::vector<Sample> samples_;
  int64_t spacing_ns_ = 0;
};

// For what holds until the next, such as a mask. Once there are `most`, every other one is dropped,
// but never the first or the last. Returns how many were.
template <class Change>
int64_t add_change(std::vector<Change>& changes, Change next, size_t most = kMostSamples) {
  const size_t before = changes.size();
  if (before >= most) {
    for (size_t i = 1; i < before / 2; ++i) changes[i] = std::move(changes[2 * i]);
    changes.resize(before / 2);
  }
  changes.push_back(std::move(next));
  return static_cast<int64_t>(before + 1 - changes.size());
}

}  // namespace perfwrap::ingest
