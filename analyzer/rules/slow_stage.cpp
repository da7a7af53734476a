// slow-stage: a role of several members holds up the rest.

#include "analyzer/rules/stages.h"

namespace perfwrap::rules {
namespace {

Answer slow_stage(const Situation& situation) {
  return judge_stage(situation, false);
}

}  // namespace

extern const Rule kSlowStageRule{slow_stage, kOfProgram, kPartOfAnyProgram};

}  // namespace perfwrap::rules
