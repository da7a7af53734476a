// A rule looks at the model and answers found, clear, or could not judge. It does not price its
// finding: it names the change that its fix makes, and the what-if model says what that is worth.
// docs/adding-a-rule.md shows one.
#pragma once

#include <variant>

#include "analyzer/rules/situation.h"
#include "base/figures.h"

namespace perfwrap::rules {

struct Clear {};
struct CannotJudge {
  std::string reason;
};
// With neither a change nor a saving, a finding is a failure, which has no price.
struct Found {
  std::optional<model::Change> change;  // to where the job runs
  std::optional<Finding> finding;       // if the fix is worth enough
  std::optional<Finding> note;          // otherwise
  std::optional<model::Saving> saving;  // by a change to the program
  bool too_short = false;               // to be worth fixing, whatever its share of the run
  double transfer_left = 1;             // of the time that the ranks spend moving data
};
using Answer = std::variant<Clear, CannotJudge, Found>;

// What a rule needs of the recording. Without that it is listed as not judged.
enum Need : uint8_t {
  kSomeWork = 0,          // workers, and time to measure them
  kAnyRun = 1,            // it may find something without those, but cannot clear the run
  kEvenQuickFailure = 2,  // a run that failed need not be long enough to measure
  kQueueTimes = 4,
  kWholeLife = 8,    // so not of a job that was attached to
  kMpiCalls = 16,    // likewise, if it has ranks
  kEndsTheJob = 32,  // after its finding, no later rule judges a run that failed
};

// A rule's file defines one, named for it: `extern const Rule kSlowIoRule{...}` for slow-io. Its
// name, its page and its place in the order come from the list in CMakeLists.txt.
struct Rule {
  Answer (*judge)(const Situation&);
  int needs = kSomeWork;
  // Of the run, that a finding must cost. Every parallel program has some imbalance, a serial part
  // and a start, so those must cost more than a fault does before they are worth anyone's time.
  double least_share = 0.05;
};

}  // namespace perfwrap::rules
