// The trace of a part of the run that only the ledger knows. First a coordinator does what it did
// while its workers rested, then all threads do the rest side by side. What that leaves of the
// part's length is a wait that no change shortens, unless the ledger names it.
#pragma once

#include "analyzer/predict/team_work.h"

namespace perfwrap::model {

PartTrace trace_ledger(const Model& model, const Part& part, const TeamWorks& teams, Mixer& mixer);

}  // namespace perfwrap::model
