// serial-bottleneck: one producer, server or learner holds up the rest.

#include "analyzer/rules/stages.h"

namespace perfwrap::rules {
namespace {

Answer serial_bottleneck(const Situation& situation) {
  return judge_stage(situation, true);
}

}  // namespace

extern const Rule kSerialBottleneckRule{serial_bottleneck, kOfProgram, kPartOfAnyProgram};

}  // namespace perfwrap::rules
