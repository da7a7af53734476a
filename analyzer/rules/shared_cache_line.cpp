// shared-cache-line: threads on several CPUs write to one variable, or to neighbours in memory.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/waste.h"

namespace perfwrap::rules {
namespace {

Answer shared_cache_line(const Situation& situation) {
  const Model& model = situation.model;
  if (!has_parallel_threads(model)) return Clear{};
  if (model.recording.nodes[model.worker_nodes[0]].description.reads_code == 0)
    return CannotJudge{"the recorder did not read the job's instructions"};
  const auto waste = has_any(model, {Activity::SharedLine})
                         ? find_waste(situation, doing(model, {Activity::SharedLine}))
                         : std::nullopt;
  if (!waste) return clear_if_sampled(model);
  const std::vector<int> threads = heaviest(waste->picked.threads);
  Finding finding{
      .summary =
          spends_text(model, *waste) + " waiting for memory that other threads keep writing to.",
      .evidence =
          {"Threads were found at the same 64 bytes on different CPUs, which each write takes "
           "from the others. That is one shared counter, or neighbouring variables (false "
           "sharing)."},
      .basis = Basis::UpperBound,
      .fix = advice_on(model, subject_of(model, waste->role), Topic::OwnSums),
      .focus = {threads},
      .where = where_of(model, waste->role, waste->spot)};
  // The instructions next to it are slowed as well.
  return Found{model::scaled(waste->share, kLeftOfWaste), finding, std::nullopt, {1, 2}};
}

}  // namespace

extern const Rule kSharedCacheLineRule{shared_cache_line, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
