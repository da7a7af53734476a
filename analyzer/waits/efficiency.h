// The POP figures of a team, over the time in which it worked together.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

struct Efficiency {
  double span_s = 0;
  // Useful time is a rank's time outside MPI, and the time in which a pool's member had work.
  double load_balance = 0;   // its mean over its largest
  double communication = 0;  // its largest over the span
  // Queued time counts as useful in the other two. This is the share of it that was on a CPU.
  std::optional<double> cpu_availability;
  // Of the time on a CPU outside MPI and spinning. Nothing without samples.
  std::optional<double> computing;
  // For ranks, the two factors of `communication`: what is left with an instant network, and the
  // rest.
  std::optional<double> serialisation, transfer;
};

// Nothing for a team of one, or one that did nothing.
std::optional<Efficiency> measure_efficiency(const Model& model, const Team& team);

}  // namespace perfwrap::model
