// Makes waits and edges of the MPI calls, while those are matched. Of a job with many it keeps
// those in bursts that are spread over the run.
#pragma once

#include "analyzer/waits/graph.h"

namespace perfwrap::model {

// One in each period, for that share of it. Their places there differ by the golden ratio, so that
// they cannot lock on to a job's own cycle. The first is at its period's end, clear of the job's
// start.
std::vector<TimeSpan> spread_bursts(int64_t wall_ns, int64_t period_ns, double share);

class MpiEdges : public MatchListener {
 public:
  // `also` hears of each call and fold, unless it is null.
  MpiEdges(const Recording& recording, MatchListener* also);

  [[nodiscard]] std::string orders() const override {
    return also_ != nullptr ? also_->orders() : "";
  }
  void on_progress(int64_t time_ns) override {
    if (also_ != nullptr) also_->on_progress(time_ns);
  }
  void on_call(const MatchedCall& call) override;
  void on_fold(int stream, int64_t start_ns, int64_t end_ns, int64_t calls, int64_t inside_ns,
               bool are_polls) override;
  void on_message(const Arrival& send, const Arrival& receive) override;
  void on_collective(const CallTraits& traits, std::span<const Arrival> arrivals,
                     int root) override;

  [[nodiscard]] std::vector<TimeSpan> bursts() const { return joined(bursts_); }
  // All that it and the rest of its crew have heard of, to which the other waits are added.
  Graph take();

 private:
  [[nodiscard]] bool keeps(int64_t start_ns, int64_t end_ns) const;

  MatchListener* also_;
  Crew* crew_;
  std::vector<ThreadId> of_stream_;
  ById<ProcessId, ThreadId> of_process_;  // the thread that makes most of its calls
  int64_t period_ns_;
  std::vector<TimeSpan> bursts_;  // by period
  Graph graph_;
};

}  // namespace perfwrap::model
