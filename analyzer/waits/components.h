// Sets of indices that are joined one pair at a time.
#pragma once

#include <numeric>
#include <vector>

namespace perfwrap::model {

class Components {
 public:
  explicit Components(size_t count) : above_(count) { std::iota(above_.begin(), above_.end(), 0); }

  // The same for all of one set.
  int of(int index) {
    while (above_[index] != index) index = above_[index] = above_[above_[index]];
    return index;
  }
  void join(int first, int second) { above_[of(second)] = of(first); }

 private:
  std::vector<int> above_;
};

}  // namespace perfwrap::model
