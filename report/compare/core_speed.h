// How much of a difference in useful CPU time is down to the cores.
#pragma once

#include "report/compare/compare.h"

namespace perfwrap::compare {

class CoreSpeed {
 public:
  // The useful CPU times are for the same work, as far as that is known.
  CoreSpeed(const db::Report& a, const db::Report& b, double a_cpu_s, double b_cpu_s);

  // The part of B's further CPU time that the probe, the CPU model, shared cores or counters
  // explain.
  [[nodiscard]] double explained_s() const { return explained_s_; }
  // Whether counters show that both runs did about the same number of instructions.
  [[nodiscard]] bool instructions_agree() const;
  // For `cpu_s` of further CPU time, spread over `cpus`.
  [[nodiscard]] Cause cause(double cpu_s, double cpus) const;

 private:
  // Each is a factor on B's CPU time.
  struct Counters {
    double instructions = 1, ipc = 1, clock = 1;
  };

  [[nodiscard]] double counted_s(double factor) const;
  [[nodiscard]] Strings reasons(double cpu_s) const;

  const db::Report &a_, &b_;
  double a_cpu_s_, b_cpu_s_;
  std::optional<double> probe_ratio_;  // B's time over A's
  bool models_differ_;
  double more_sharing_;  // in B's share of CPU time that ran beside a busy hyperthread
  std::optional<Counters> counters_;
  double explained_s_ = 0;
};

}  // namespace perfwrap::compare
