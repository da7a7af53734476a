// Between bursts calls are only counted. This turns those counts into steps, by the number of calls
// in the rounds that were timed.
#pragma once

#include <functional>

#include "analyzer/waits/beats.h"
#include "analyzer/waits/step_curve.h"

namespace perfwrap::model {

// Of other threads, in case the calls of the one that leads differ too much from round to round.
using MoreTrails = std::function<std::vector<Trail>()>;

// Empty if too many of the steps are in doubt.
StepCurve count_steps(const Trail& trail, const Beats& beats, const MoreTrails& others);

}  // namespace perfwrap::model
