// The trace of a part of the run in which waits were timed.
#pragma once

#include "analyzer/predict/team_work.h"

namespace perfwrap::model {

PartTrace trace_burst(const Model& model, const Part& burst, const TeamWorks& teams, Mixer& mixer);

}  // namespace perfwrap::model
