// Shares a machine's CPUs among the lanes that want them, as a fluid: all that share a seat go
// as fast as their weights say. An event costs the logarithm of their number, and a pass over the
// seats of its pool and their different weights.
#pragma once

#include <queue>

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

template <class T>
using MinHeap = std::priority_queue<T, std::vector<T>, std::greater<>>;

class Cpus {
 public:
  explicit Cpus(const Machine& machine);

  void start(double now_s, int lane, const Lane& shape, double cpu_s, double width, double weight);
  // So many more threads take their share of the CPUs, and get nothing done.
  void spin(double now_s, const Lane& shape, int threads);
  // Infinite if nothing runs.
  [[nodiscard]] double next_event_s();
  // Goes to that time. Returns the lane that is then done, or kNone if a quota ran out.
  int take_event();

 private:
  // Lanes that go equally fast.
  struct Group {
    double weight = 1;
    MinHeap<std::tuple<double, int, double>> running;  // the progress at its end, lane, width
    double progress_s = 0, rate = 0, threads = 0;
  };
  struct SeatState {
    std::vector<Group> groups;  // the heaviest first
    int pool = kNone, member = 0, spinners = 0;

    [[nodiscard]] double threads() const;
    void share_out(double cpus, double most_rate);
  };
  struct PoolState {
    double time_s = 0, speed = 0, budget_s = 0;
    std::vector<CpuPool::Demand> demands;
    int version = 0, next_seat = kNone, next_group = 0;
  };

  void catch_up(int pool, double now_s);
  void plan(int pool);

  const Machine& machine_;
  std::vector<SeatState> seats_;
  std::vector<PoolState> pools_;
  MinHeap<std::tuple<double, int, int>> events_;  // time, pool, version
};

}  // namespace perfwrap::model
