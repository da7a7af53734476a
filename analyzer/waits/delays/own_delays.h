// What a team's members lose while they are at work themselves: storage, the GIL, imports, warming
// up after a restart, and handing over tasks.
#pragma once

#include "analyzer/waits/delays/member_time.h"

namespace perfwrap::model {

class OwnDelays {
 public:
  // Adds them to the costs.
  explicit OwnDelays(TeamWindows& part);

  // kInStart or kInRestart if the member was only getting ready then.
  [[nodiscard]] std::optional<Delay> starting(ThreadId thread, const StateSample& sample) const;
  // The share of a member's or a feeder's CPU time that went to handing over.
  [[nodiscard]] double dispatch_share(ThreadId thread) const;
  // And the share that went to the forks of a pool that restarts.
  [[nodiscard]] double forking_share(ThreadId thread) const;
  [[nodiscard]] const std::vector<int>& feeders() const { return feeders_; }
  // Adds the kernel's work for storage. It comes last, when paging has been told from other waits.
  void add_storage_work() const;

 private:
  void find_warm_up();
  void add_starts();
  void add_dispatch();
  void add_waits();

  TeamWindows& part_;
  const Model& model_;
  std::vector<int> feeders_;
  std::map<int, Delay> start_of_;  // by thread: whether its life is a first or a later one
  std::map<int, bool> warms_up_;   // by frame of the entry function
  std::map<int, double> dispatch_shares_, forking_s_;  // by thread
};

}  // namespace perfwrap::model
