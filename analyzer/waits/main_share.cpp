#include "analyzer/waits/main_share.h"

#include "analyzer/roles/groups.h"
#include "base/clock.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

using Chain = std::vector<int>;  // of the user's named functions, the outermost first

Chain chain_of(const Measurements& model, StackId stack) {
  Chain chain;
  for (PathId at = model.paths.of_stack[stack]; at != kNone; at = model.paths.list[at].caller) {
    const CallPath& path = model.paths.list[at];
    if (!path.is_own || path.owner != at) continue;
    if (catalog::is_telling_function(model.recording.frames[path.frame].place.function))
      chain.push_back(model.stacks.function_of[path.frame]);
  }
  std::ranges::reverse(chain);
  return chain;
}

// Their shares of the threads' work. What is done outside `span` has none.
std::map<Chain, double> chains_of(const Measurements& model,
                                  const ById<ThreadId, std::vector<Sample>>& samples,
                                  const std::vector<int>& threads, TimeSpan span) {
  Weights stacks;
  double all_s = 0;
  for (const ThreadId thread : threads) {
    for (const Sample& sample : samples[thread]) {
      if (!sample.is_own_work()) continue;
      if (span.start_ns <= sample.time_ns && sample.time_ns <= span.end_ns)
        stacks[sample.stack] += sample.seconds;
      all_s += sample.seconds;
    }
  }
  std::map<Chain, double> chains;
  for (const auto& [stack, seconds] : stacks) chains[chain_of(model, stack)] += seconds / all_s;
  return chains;
}

// Those that wait outside that function hand work to each other, and only share a helper.
bool wait_outside(const Measurements& model, const std::vector<Sample>& samples,
                  const ThreadGraph& own, int function, TimeSpan span) {
  double outside_s = 0;
  for (const Sample& sample : samples) {
    const Wait* wait = sample.kind == Sample::kWaiting ? own.wait_at(sample.time_ns) : nullptr;
    if (wait != nullptr && wait->through != Through::Join &&
        std::ranges::count(chain_of(model, sample.stack), function) == 0)
      outside_s += sample.seconds;
  }
  return outside_s > kSlightShare * to_seconds(span.length_ns());
}

}  // namespace

bool takes_share_of(const Measurements& model, const ById<ThreadId, std::vector<Sample>>& samples,
                    const Graph& graph, ThreadId main, const std::vector<int>& threads) {
  const Member lives = member_of(model.recording, threads);
  const TimeSpan span{lives.start_ns, lives.end_ns};
  std::map<Chain, double> theirs = chains_of(model, samples, threads, span);
  if (theirs.empty() || largest(theirs).first.empty()) return false;
  const int entry = largest(theirs).first[0];
  for (const ThreadId thread : {main, ThreadId(threads[0])}) {
    if (wait_outside(model, samples[thread], graph.threads[thread], entry, span)) return false;
  }
  double inside = 0;
  double in_common = 0;
  for (const auto& [chain, share] : chains_of(model, samples, {main}, span)) {
    const Chain below(std::ranges::find(chain, entry), chain.end());
    if (below.empty()) continue;
    const double matched = std::min(share, theirs[below]);
    theirs[below] -= matched;
    in_common += matched;
    inside += share;
  }
  return 1 - inside < kLeastInCommon && in_common >= kLeastInCommon;
}

}  // namespace perfwrap::model
