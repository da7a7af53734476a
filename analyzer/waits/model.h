// Everything that the rules may look at.
#pragma once

#include "analyzer/ledger/measurements.h"
#include "analyzer/waits/delays.h"

namespace perfwrap::model {

struct Model : Measurements {
  using Measurements::Measurements;

  const Delays delays = find_delays(*this);
};

}  // namespace perfwrap::model
