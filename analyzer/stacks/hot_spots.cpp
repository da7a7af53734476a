#include "analyzer/stacks/hot_spots.h"

#include <set>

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

void add_stack(const Measurements& model, StackId stack, double seconds,
               std::map<int, Function>& functions) {
  const Recording& recording = model.recording;
  const StackFacts& facts = model.stacks.facts[stack];
  std::set<int> seen;
  int callee = kNone;
  for (int depth = facts.depth; depth > 0; --depth, stack = recording.stacks[stack].caller) {
    const FrameId frame = recording.stacks[stack].frame;
    const SourcePlace& place = recording.frames[frame].place;
    const bool is_users = !catalog::is_library_file(place.file);
    if (catalog::is_named_function(place.function) && (is_users || facts.user_frame == kNone) &&
        seen.insert(model.stacks.function_of[frame]).second) {
      Function& function = functions[model.stacks.function_of[frame]];
      function.seconds += seconds;
      function.own_s += seen.size() == 1 ? seconds : 0;
      function.depth += seconds * depth;
      function.lines[frame] += seconds;
      if (callee != kNone && seen.size() == 1)
        function.callees[model.stacks.function_of[callee]] += seconds;
    }
    callee = is_users || !catalog::is_named_function(place.function) ? kNone : frame;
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
    int at = stack;
    for (; at != kNone && model.stacks.function_of[recording.stacks[at].frame] != callee;
         at = recording.stacks[at].caller)
      path.push_back(model.stacks.function_of[recording.stacks[at].frame]);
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
    parts.emplace_back(recording.frames[heaviest(below)].place.function,
                       largest(below).second / total_s);
  return parts;
}

std::optional<HotSpot> hottest_natively(const Measurements& model, const Weights& threads) {
  const Recording& recording = model.recording;
  std::map<int, Weights> by_function;
  Weights seconds;
  double total_s = 0;
  for (const auto& [index, weight] : threads) {
    const Thread& thread = recording.threads[index];
    double count = 0;
    for (const NativeSpan& span : thread.native) count += count_of(span.frames);
    for (const NativeSpan& span : thread.native) {
      for (const FrameId frame : span.frames) {
        const catalog::NativeCode code =
            frame != kNone ? recording.native_code_at(frame) : catalog::NativeCode::Work;
        if (code != catalog::NativeCode::Work && code != catalog::NativeCode::Unreadable) continue;
        total_s += weight / count;
        if (frame == kNone) continue;
        seconds[model.stacks.function_of[frame]] += weight / count;
        by_function[model.stacks.function_of[frame]][frame] += weight / count;
      }
    }
  }
  if (seconds.empty() || total_s <= 0) return std::nullopt;
  const int function = heaviest(seconds);
  const Frame& frame = recording.frames[heaviest(by_function[function])];
  return HotSpot{frame.place, frame.module != kNone ? recording.modules[frame.module].path : "", "",
                 seconds[function] / total_s};
}

// The stacks in which a thread was at work, with the seconds that they stand for.
Weights working_stacks(const Measurements& model, ThreadId thread) {
  Weights stacks;
  model.recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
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
    add_stack(model, stack, seconds, functions);
    total_s += seconds;
  }
  if (functions.empty() || total_s <= 0) return std::nullopt;
  const auto rank = [&](const auto& entry) {
    const Function& each = entry.second;
    const bool has_half = 2 * each.seconds > total_s;
    return std::pair(has_half, has_half ? each.depth / each.seconds : each.own_s);
  };
  const Function& best = std::ranges::max_element(functions, {}, rank)->second;
  HotSpot spot{model.recording.frames[heaviest(best.lines)].place, "", "", best.seconds / total_s};
  if (!best.callees.empty() && 2 * largest(best.callees).second > best.seconds) {
    spot.callee = model.recording.frames[heaviest(best.callees)].place.function;
    spot.parts = parts_below(model, stacks, heaviest(best.callees));
  }
  return spot;
}

bool works_in(const Measurements& model, ThreadId thread, std::string_view path_part) {
  const Recording& recording = model.recording;
  for (const auto& [stack, seconds] : working_stacks(model, thread)) {
    int at = stack;
    const StackFacts& facts = model.stacks.facts[stack];
    for (int depth = facts.importing ? 0 : facts.depth; depth > 0;
         --depth, at = recording.stacks[at].caller) {
      if (contains(recording.frames[recording.stacks[at].frame].place.file, path_part)) return true;
    }
  }
  return false;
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
  auto spot = hottest_natively(model, threads);
  return spot && !catalog::is_interpreter_file(spot->module) ? spot : std::nullopt;
}

Text hot_spot_text(const HotSpot& spot) {
  const SourcePlace& place = spot.place;
  if (place.function.empty()) return phrase("unnamed code of {}", base_name(spot.module));
  Text where = place.file.empty() ? Text(base_name(spot.module)) : as_file_name(place.file);
  if (place.line > 0) where += phrase(":{}", place.line);
  const std::string name = without_parameters(place.function);
  const Text callee = spot.callee.empty() ? Text() : phrase(", calling `{}`", spot.callee);
  return name == catalog::kTopLevel ? phrase("the top level of {}{}", where, callee)
                                    : phrase("`{}` ({}){}", name, where, callee);
}

}  // namespace perfwrap::model
