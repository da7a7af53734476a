// A rule looks at the model and answers found, clear, or could not judge. It does not price its
// finding: it names the change that its fix makes, and the replay says what that is worth.
// docs/contributing/adding-a-rule.md shows one.
#pragma once

#include <variant>

#include "analyzer/predict/placement_changes.h"
#include "analyzer/predict/program_changes.h"
#include "analyzer/rules/situation.h"
#include "base/figures.h"

namespace perfwrap::rules {

struct Clear {};
struct CannotJudge {
  std::string reason;
};
// Without a change, a finding is a failure, which has no price.
struct Found {
  model::Change change;
  std::optional<Finding> finding;  // if the fix is worth enough
  std::optional<Finding> note;     // otherwise
  model::Doubt doubt;
  bool too_small = false;  // to be worth fixing, whatever its share of the run
  // What to rank it by, if the change is far more than its fix is likely to bring about.
  std::optional<double> likely_gain;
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
  kReplay = 64,      // that comes close to the run
  kOfProgram = kQueueTimes | kMpiCalls | kReplay,
};

// Of the run, that a finding must cost. Every parallel program has a serial part, a start and some
// hand-overs, so those must cost more than a fault does before they are worth anyone's time.
inline constexpr double kFaultOfLaunch = 0.05, kFaultOfProgram = 1 - 1 / model::kWorthwhileGain,
                        kPartOfAnyProgram = 0.25;

// A rule's file defines one, named for it: `extern const Rule kSlowIoRule{...}` for slow-io. Its
// name, its page and its place in the order come from the list in CMakeLists.txt.
struct Rule {
  Answer (*judge)(const Situation&);
  int needs = kSomeWork;
  double least_share = kFaultOfLaunch;
  enum Loss : uint8_t {
    kInProgram,
    kInPlacement,  // the job does the same, elsewhere
    kNoLoss        // its fix only makes use of what stood idle
  } loss = kInProgram;
};

}  // namespace perfwrap::rules
