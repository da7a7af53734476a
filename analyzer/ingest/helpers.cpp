#include "analyzer/ingest/helpers.h"

#include <climits>

#include "analyzer/ingest/thresholds.h"
#include "base/clock.h"
#include "base/weights.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// The lowest and the highest id of some threads.
struct ThreadRange {
  int first = INT_MAX, last = kNone;

  void add(const ThreadRange& other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
  [[nodiscard]] bool is_apart_from(const ThreadRange& other) const {
    return last != kNone && other.last != kNone && (last < other.first || other.last < first);
  }
};

struct Calls {
  double seconds = 0, asleep_s = 0;
  Weights callers;                     // by function; kNone for none of the user's
  std::map<int, ThreadRange> threads;  // by caller
  std::vector<ThreadRange> threads_by_path;
  double in_unshared_s = 0;  // in the functions that work for this one alone
  bool is_outermost = false;
  bool is_entry = false;  // threads were started to run it
  bool has_callees = false;

  // However little the other roles use it.
  [[nodiscard]] bool serves_several_roles() const {
    const int caller = largest(callers).first;
    const ThreadRange& own = threads.at(caller);
    return caller != kNone &&
           std::ranges::any_of(threads, [&](auto& each) { return each.second.is_apart_from(own); });
  }
  [[nodiscard]] bool is_shared() const {
    return largest(callers).second < (1 - kSlightShare) * seconds || serves_several_roles();
  }
};

// With what they call.
ById<PathId, double> sampled_seconds(const Recording& recording, const CallPaths& paths,
                                     bool only_asleep) {
  ById<PathId, double> seconds(paths.list.size());
  const auto add = [&](StackId stack, double amount_s) {
    if (stack != kNone && paths.of_stack[stack] != kNone)
      seconds[paths.of_stack[stack]] += amount_s;
  };
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
    const std::vector<CpuStack>& samples = recording.threads[thread].cpu_stacks;
    for (const CpuStack& sample : samples)
      add(sample.stack, only_asleep ? 0 : to_seconds(sample.cpu_ns));
    recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
      if (only_asleep ? seen.state == spool::State::Asleep
                      : seen.state != spool::State::Runnable || samples.empty())
        add(seen.fullest_stack(), round.weight_s);
    });
  }
  for (int path = count_of(seconds) - 1; path >= 0; --path) {
    if (paths.list[path].caller != kNone) seconds[paths.list[path].caller] += seconds[path];
  }
  return seconds;
}

// Those that were sampled on a CPU in each path, or in what it calls.
ById<PathId, ThreadRange> sampled_threads(const Recording& recording, const CallPaths& paths) {
  ById<PathId, ThreadRange> threads(paths.list.size());
  for (int thread = 0; thread < count_of(recording.threads); ++thread) {
    for (const CpuStack& sample : recording.threads[thread].cpu_stacks) {
      if (sample.stack != kNone && paths.of_stack[sample.stack] != kNone)
        threads[paths.of_stack[sample.stack]].add({thread, thread});
    }
  }
  for (int path = count_of(threads) - 1; path >= 0; --path) {
    if (paths.list[path].caller != kNone) threads[paths.list[path].caller].add(threads[path]);
  }
  return threads;
}

}  // namespace

void mark_helpers(const Recording& recording, const StackIndex& stacks, CallPaths& paths) {
  const ById<PathId, double> seconds = sampled_seconds(recording, paths, false);
  const ById<PathId, double> asleep_s = sampled_seconds(recording, paths, true);
  const ById<PathId, ThreadRange> threads = sampled_threads(recording, paths);
  const auto function_at = [&](PathId path) {
    return path != kNone ? int{stacks.function_of[paths.list[path].frame]} : kNone;
  };
  const auto own_caller = [&](const CallPath& path) {
    return path.caller != kNone && paths.list[path.caller].has_own ? paths.list[path.caller].owner
                                                                   : PathId();
  };
  // Straight from its thread's start, or from a lambda that does nothing else.
  const auto is_called_by_start = [&](PathId id) {
    const PathId above = own_caller(paths.list[id]);
    return above == kNone || (own_caller(paths.list[above]) == kNone &&
                              seconds[id] >= (1 - kSlightShare) * seconds[above] &&
                              !catalog::is_telling_function(
                                  recording.frames[paths.list[above].frame].place.function));
  };
  std::map<int, Calls> functions;
  for (PathId id = 0; id < count_of(paths.list); ++id) {
    const CallPath& path = paths.list[id];
    const int caller = function_at(own_caller(path));
    if (!path.is_own || path.owner != id || caller == function_at(id)) continue;
    Calls& calls = functions[function_at(id)];
    calls.seconds += seconds[id];
    calls.asleep_s += asleep_s[id];
    calls.callers[caller] += seconds[id];
    calls.threads[caller].add(threads[id]);
    calls.threads_by_path.push_back(threads[id]);
    calls.is_outermost = calls.is_outermost || caller == kNone;
    if (caller != kNone) functions.at(caller).has_callees = true;
    calls.is_entry =
        calls.is_entry || (threads[id].last != kNone && !recording.is_main(threads[id].last) &&
                           is_called_by_start(id));
  }
  for (const auto& [function, calls] : functions) {
    const auto& [caller, from_caller_s] = largest(calls.callers);
    if (caller != kNone && !calls.is_shared() && 2 * calls.asleep_s <= calls.seconds)
      functions.at(caller).in_unshared_s += from_caller_s;
  }
  const auto is_helper = [&](int function) {
    const Calls& calls = functions.at(function);
    const auto& [caller, from_caller_s] = largest(calls.callers);
    if (calls.is_shared()) return true;
    if (caller == kNone) return false;
    const SourcePlace& place = recording.frames[caller].place;
    const Calls& above = functions.at(caller);
    const double beside_s = above.seconds - above.in_unshared_s;
    const bool is_one_call =
        from_caller_s >= (1 - kSlightShare) * above.seconds ||
        (from_caller_s >= (1 - kSlightShare) * above.in_unshared_s && 2 * beside_s > from_caller_s);
    return !above.is_outermost && !place.function.starts_with('_') &&
           place.file != recording.frames[function].place.file &&
           (is_one_call || 2 * calls.asleep_s > calls.seconds);
  };
  ById<PathId, bool> is_of_several_roles(paths.list.size());
  // What a helper of several roles calls for all its callers alike does not tell them apart either.
  const auto serves_roles_alike = [&](PathId id, PathId above) {
    return is_of_several_roles[above] &&
           std::ranges::any_of(
               functions.at(function_at(id)).threads_by_path,
               [&](const ThreadRange& each) { return each.is_apart_from(threads[id]); });
  };
  for (PathId id = 0; id < count_of(paths.list); ++id) {
    CallPath& path = paths.list[id];
    const PathId above = own_caller(path);
    // The main thread may call that too, to take its share.
    const auto is_workers_loop = [&] {
      const Calls& calls = functions.at(function_at(id));
      return calls.is_entry && calls.has_callees && calls.callers.size() == 2;
    };
    if (path.is_own && path.owner == id && above != kNone && path.region != id &&
        !is_workers_loop() &&
        recording.frames[paths.list[above].frame].place.function != catalog::kTopLevel) {
      is_of_several_roles[id] =
          serves_roles_alike(id, above) || functions.at(function_at(id)).serves_several_roles();
      path.is_helper = is_of_several_roles[id] || is_helper(function_at(id));
    }
    path.culprit = path.has_own && (path.is_helper || path.owner != id)
                       ? paths.list[path.caller].culprit
                       : path.owner;
  }
}

}  // namespace perfwrap::model
