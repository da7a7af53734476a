// Pools that prepare input ahead of one consumer, as a DataLoader's workers do. Here the usual
// roles are reversed: workers with time to spare are healthy, and it is the consumer that must not
// wait.
#pragma once

#include "analyzer/waits/model.h"

namespace perfwrap::model {

// Whether the team works ahead of this thread.
bool works_ahead(const Model& model, const Team& team, int consumer);

struct Prefetch {
  const Team* team = nullptr;
  Weights threads, stacks;  // of its members, while they were at work
  bool mostly_sleeps = false;
  std::vector<Cost> waits;  // of the consumer, by window
  double waited_s = 0;
};
// If the main team is such a pool.
std::optional<Prefetch> find_prefetch(const Model& model);

}  // namespace perfwrap::model
