#include "analyzer/stacks/hot_spots.h"

#include <set>

#include "analyzer/stacks/profile.h"
#include "analyzer/stacks/samples.h"
#include "base/clock.h"
#include "base/figures.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

struct Function {
  double seconds = 0, own_s = 0, depth = 0;  // the depth is weighted by the seconds
  Weights lines, callees;                    // by frame
};

int heaviest(const Weights& weights) {
  return largest(weights).first;
}

int function_at(const Measurements& model, PathId path) {
  return model.stacks.function_of[model.paths.list[path].frame];
}

// Without any of the user's functions, Python's libraries count.
void add_path(const Measurements& model, PathId innermost, double seconds,
              std::map<int, Function>& functions) {
  const auto& paths = model.paths.list;
  std::vector<PathId> counted;  // from the innermost out
  PathId helper;
  for (PathId at = innermost; at != kNone; at = paths[at].caller) {
    if (paths[at].frame == kNone) continue;
    const Frame& frame = model.recording.frames[paths[at].frame];
    const bool is_named = frame.module == kNone ? catalog::is_named_function(frame.place.function)
                                                : !frame.place.function.empty();
    if (paths[at].is_helper && counted.empty()) helper = at;
    if (is_named && !paths[at].is_helper &&
        (paths[innermost].has_own ? paths[at].is_own : frame.module == kNone))
      counted.push_back(at);
  }
  std::set<int> seen;
  for (size_t i = 0; i < counted.size(); ++i) {
    if (!seen.insert(function_at(model, counted[i])).second) continue;
    Function& function = functions[function_at(model, counted[i])];
    function.seconds += seconds;
    function.depth += seconds * static_cast<double>(counted.size() - i);
    function.lines[paths[counted[i]].frame] += seconds;
    if (i > 0) continue;
    function.own_s += seconds;
    if (const PathId callee = helper != kNone ? helper : paths[innermost].entry; callee != kNone)
      function.callees[function_at(model, callee)] += seconds;
  }
}

// A function that has nearly all of its caller's time, such as a wrapper, is looked through.
std::vector<std::pair<std::string, double>> parts_below(const Measurements& model,
                                                        const Weights& stacks, int callee) {
  constexpr double kNearlyAll = 0.85, kLeastPart = 0.15;
  const Recording& recording = model.recording;
  std::vector<std::pair<std::vector<int>, double>> paths;  // from the innermost function outwards
  double total_s = 0;
  for (const auto& [stack, seconds] : stacks) {
    std::vector<int> path;
    PathId at = model.paths.of_stack[stack];
    for (; at != kNone; at = model.paths.list[at].caller) {
      const FrameId frame = model.paths.list[at].frame;
      if (frame != kNone && function_at(model, at) == callee) break;
      if (frame != kNone && recording.frames[frame].module == kNone)
        path.push_back(function_at(model, at));
    }
    if (at == kNone) continue;
    paths.emplace_back(std::move(path), seconds);
    total_s += seconds;
  }
  Weights below;
  do {
    const int followed = below.empty() ? kNone : heaviest(below);
    below.clear();
    for (auto& [path, seconds] : paths) {
      if (followed != kNone)
        path.resize(!path.empty() && path.back() == followed ? path.size() - 1 : 0);
      if (!path.empty()) below[path.back()] += seconds;
    }
  } while (!below.empty() && largest(below).second > kNearlyAll * total_s);
  std::vector<std::pair<std::string, double>> parts;
  for (; !below.empty() && largest(below).second > kLeastPart * total_s;
       below.erase(heaviest(below)))
    parts.emplace_back(entry_name(recording, heaviest(below)), largest(below).second / total_s);
  return parts;
}

// Of the CPU time that is work. Each thread counts with its weight.
std::optional<HotSpot> hottest_on_cpu(const Measurements& model, const Weights& threads) {
  const Recording& recording = model.recording;
  FunctionTimes functions(model);
  double total = 0;
  for (const auto& [thread, weight] : threads) {
    std::vector<PathTime> times = path_times(model, thread);
    std::erase_if(times, [](const PathTime& time) {
      return time.kind != TimeKind::Cpu || time.path == kNone;
    });
    double thread_s = 0;
    for (const PathTime& time : times) thread_s += time.seconds;
    for (const PathTime& time : times) {
      if (model.paths.list[time.path].activity == Activity::Spinning) continue;
      functions.add(time.path, weight * time.seconds / thread_s, time.samples);
      total += weight * time.seconds / thread_s;
    }
  }
  const std::vector<FunctionTime> sorted = functions.sorted();
  if (sorted.empty() || total <= 0) return std::nullopt;
  const Frame& frame = recording.frames[sorted[0].frame];
  return HotSpot{frame.place, frame.module != kNone ? recording.modules[frame.module].path : "",
                 sorted[0].entry, sorted[0].seconds / total};
}

// The Python stacks in which a thread was at work, with the seconds that they stand for.
Weights working_stacks(const Measurements& model, ThreadId thread) {
  const Recording& recording = model.recording;
  Weights stacks;
  // A round also finds a thread that is only queued, so samples of its CPU time are better.
  for (const CpuStack& sample : recording.threads[thread].cpu_stacks) {
    const PathId path = sample.stack != kNone ? model.paths.of_stack[sample.stack] : PathId();
    if (path != kNone && model.paths.list[path].python != kNone && !model.paths.list[path].in_mpi)
      stacks[sample.stack] += to_seconds(sample.cpu_ns);
  }
  if (!stacks.empty()) return stacks;
  recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
    if (seen.stack != kNone && seen.state == spool::State::Runnable && !seen.has(spool::kInMpiCall))
      stacks[seen.stack] += round.weight_s;
  });
  return stacks;
}

}  // namespace

std::optional<HotSpot> hottest_in_stacks(const Measurements& model, const Weights& stacks) {
  std::map<int, Function> functions;
  double total_s = 0;
  for (const auto& [stack, seconds] : stacks) {
    add_path(model, model.paths.of_stack[stack], seconds, functions);
    total_s += seconds;
  }
  if (functions.empty() || total_s <= 0) return std::nullopt;
  const auto rank = [&](const auto& entry) {
    const Function& each = entry.second;
    const bool has_half = 2 * each.seconds > total_s;
    return std::pair(has_half, has_half ? each.depth / each.seconds : each.own_s);
  };
  const Function& best = std::ranges::max_element(functions, {}, rank)->second;
  const Frame& frame = model.recording.frames[heaviest(best.lines)];
  HotSpot spot{frame.place, frame.module != kNone ? model.recording.modules[frame.module].path : "",
               "", best.seconds / total_s};
  if (!best.callees.empty() && 2 * largest(best.callees).second > best.seconds) {
    spot.callee = entry_name(model.recording, heaviest(best.callees));
    spot.parts = parts_below(model, stacks, heaviest(best.callees));
  }
  return spot;
}

std::optional<HotSpot> most_excessive(const Measurements& model, const Weights& more,
                                      const Weights& less) {
  Weights functions;
  double excess_s = 0;
  for (const auto& [stacks, sign] : {std::pair{&more, 1}, {&less, -1}}) {
    for (const auto& [stack, seconds] : *stacks) {
      functions[culprit_of(model, stack)] += sign * seconds;
      excess_s += sign * seconds;
    }
  }
  if (excess_s <= 0 || 3 * largest(functions).second < excess_s) return std::nullopt;
  const auto [function, own_s] = largest(functions);
  Weights stacks = more;
  std::erase_if(stacks, [&, wanted = function](const auto& each) {
    return culprit_of(model, each.first) != wanted;
  });
  auto spot = hottest_in_stacks(model, stacks);
  if (spot) spot->share = std::min(own_s / excess_s, 1.0);
  return spot;
}

bool works_in(const Measurements& model, ThreadId thread, std::string_view path_part) {
  const Recording& recording = model.recording;
  Weights stacks = working_stacks(model, thread);
  for (const StateSample& seen : recording.threads[thread].state_samples) {
    if (seen.stack != kNone && seen.state == spool::State::Asleep) ++stacks[seen.stack];
  }
  std::erase_if(stacks, [&](const auto& each) { return model.stacks.facts[each.first].importing; });
  return share_through(model, stacks, [&](const Frame& frame) {
           return contains(frame.place.file, path_part);
         }) > 0;
}

bool has_frame(const Measurements& model, StackId stack,
               const std::function<bool(const Frame&)>& is_such) {
  bool found = false;
  each_frame(model, stack,
             [&](FrameId frame) { found = found || is_such(model.recording.frames[frame]); });
  return found;
}

double share_through(const Measurements& model, const Weights& stacks,
                     const std::function<bool(const Frame&)>& is_such) {
  double all_s = 0;
  double through_s = 0;
  for (const auto& [stack, seconds] : stacks) {
    all_s += seconds;
    through_s += has_frame(model, stack, is_such) ? seconds : 0;
  }
  return all_s > 0 ? through_s / all_s : 0;
}

std::optional<HotSpot> hottest_of(const Measurements& model, const Weights& threads,
                                  const Weights& stacks) {
  if (auto spot = hottest_in_stacks(model, stacks)) return spot;
  Weights all;
  for (const auto& [thread, weight] : threads) {
    for (const auto& [stack, seconds] : working_stacks(model, thread)) {
      if (!model.stacks.facts[stack].importing) all[stack] += seconds;
    }
  }
  if (auto spot = hottest_in_stacks(model, all)) return spot;
  // The interpreter's own functions would tell a Python programmer nothing.
  auto spot = hottest_on_cpu(model, threads);
  return spot && !catalog::is_interpreter_file(spot->module) ? spot : std::nullopt;
}

Text hot_spot_text(const HotSpot& spot) {
  const SourcePlace& place = spot.place;
  if (place.function.empty()) return phrase("unnamed code of {}", base_name(spot.module));
  Text where = place.file.empty() ? Text(base_name(spot.module)) : as_file_name(place.file);
  if (place.line > 0) where += phrase(":{}", place.line);
  const std::string name = without_parameters(place.function);
  const Text callee = spot.callee.empty() ? Text() : phrase(", calling `{}`", spot.callee);
  if (where.empty()) return phrase("`{}`{}", name, callee);
  return name == catalog::kTopLevel ? phrase("the top level of {}{}", where, callee)
                                    : phrase("`{}` ({}){}", name, where, callee);
}

}  // namespace perfwrap::model
