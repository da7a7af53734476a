// The one model that turns changes into wall time. docs/model.md explains it at length.
//
// In each window the job needs at least as long as its busiest thread, and as any set of threads
// needs on the CPU time open to that set. A change lowers this bound, and the window shrinks by as
// much. The rest of the window (sleep, dependencies) stays, and no window gains more than its
// threads queued. A change to the program then takes its share of what is left, down to the time
// that the remaining work needs on all the CPUs.
#pragma once

#include <bitset>
#include <memory>

#include "analyzer/waits/model.h"

namespace perfwrap::model {

// In the order in which they are applied: root causes before their symptoms.
enum class Change : uint8_t {
  LiftQuota,
  WidenMasks,
  RemoveOthers,
  OneThreadEach,
  FewerWorkers,
  WholeCores,
  MoreWorkers,
  Count
};

// What a change to the program itself would remove from each window.
struct Saving {
  std::vector<Cost> windows;
  double cautious = 1, hopeful = 1;  // how much of that comes true, under the other two assumptions
};

class Changes {
 public:
  [[nodiscard]] Changes with(Change change) const {
    Changes more = *this;
    more.bits_.set(static_cast<size_t>(change));
    return more;
  }
  [[nodiscard]] Changes with(Saving saving) const {
    Changes more = *this;
    more.savings_.push_back(std::make_shared<const Saving>(std::move(saving)));
    return more;
  }
  [[nodiscard]] const auto& savings() const { return savings_; }
  [[nodiscard]] bool has(Change change) const { return bits_.test(static_cast<size_t>(change)); }

 private:
  std::bitset<static_cast<size_t>(Change::Count)> bits_;
  std::vector<std::shared_ptr<const Saving>> savings_;
};

// The run's wall time after the changes, under three sets of assumptions.
struct Prediction {
  double cautious_s = 0, expected_s = 0, hopeful_s = 0;
  std::vector<double> windows_s;  // the parts of expected_s
};

Prediction predict(const Model& model, const Changes& changes);

}  // namespace perfwrap::model
