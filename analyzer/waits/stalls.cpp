#include "analyzer/waits/stalls.h"

#include "analyzer/ingest/path_activity.h"
#include "base/clock.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// A function belongs to a stall if it runs at least so many times as much in the stalls as
// between them.
constexpr double kLeastContrast = 4;
constexpr int kLeastRecurrences = 2;

// The frames whose names would tell a user something, from the outermost in.
std::vector<FrameId> telling_frames(const Measurements& model, StackId stack) {
  std::vector<FrameId> frames;
  const PathId innermost = model.paths.of_stack[stack];
  for (PathId at = innermost; at != kNone; at = model.paths.list[at].caller) {
    const CallPath& path = model.paths.list[at];
    if (path.frame == kNone) continue;
    const Frame& frame = model.recording.frames[path.frame];
    const std::string& name = frame.place.function;
    const bool is_telling = path.is_own ? !name.empty() && !name.starts_with('<')
                            : frame.module == kNone
                                ? !name.starts_with('<') && !catalog::only_passes_on(name) &&
                                      !catalog::is_plumbing_file(frame.place.file)
                                : model.paths.list[innermost].python == kNone && path.has_own &&
                                      !name.empty() &&
                                      !is_in_c_library(model.recording, path.frame);
    if (is_telling) frames.push_back(path.frame);
  }
  std::ranges::reverse(frames);
  return frames;
}

class PhaseFinder {
 public:
  PhaseFinder(const Measurements& model, const StepCurve& curve)
      : model_(model), whole_(curve.span()), stalls_(curve.stalls()), in_stall_(stalls_.size()) {
    for (const TimeSpan& stall : stalls_) stalled_s_ += to_seconds(stall.length_ns());
  }

  [[nodiscard]] bool has_stalls() const {
    return count_of(stalls_) >= kLeastRecurrences &&
           stalled_s_ > kSlightShare * to_seconds(whole_.length_ns());
  }

  void add(const Sample& sample, bool is_leads) {
    if (sample.time_ns < whole_.start_ns || sample.time_ns > whole_.end_ns) return;
    const auto stall = first_after(stalls_, sample.time_ns);
    const bool is_inside = stall != stalls_.end() && stall->start_ns <= sample.time_ns;
    if (is_leads && !is_inside) leads_[sample.stack] += sample.seconds;
    if (sample.kind == Sample::kWaiting && (is_inside || !is_leads)) return;
    (is_inside ? inside_ : outside_)[sample.stack] += sample.seconds;
    if (is_inside) in_stall_[stall - stalls_.begin()][sample.stack] += sample.seconds;
  }

  std::vector<StepPhase> find() {
    const double stepping_s = std::max(to_seconds(whole_.length_ns()) - stalled_s_, 1e-9);
    Weights inside = by_function(inside_);
    Weights outside = by_function(outside_);
    std::map<int, FrameId> labels;  // by stack
    for (const auto& [stack, seconds] : inside_) {
      for (const FrameId frame : telling_frames(model_, stack)) {
        const int function = model_.stacks.function_of[frame];
        if (kLeastContrast * outside[function] / stepping_s >=
            std::min(inside[function] / stalled_s_, 1.0))
          continue;
        labels[stack] = frame;
        break;
      }
    }
    std::map<int, StepPhase> phases;
    std::map<int, Weights> lines;
    for (size_t at = 0; at < stalls_.size(); ++at) {
      Weights own;
      double all_s = 0;
      for (const auto& [stack, seconds] : in_stall_[at]) {
        all_s += seconds;
        if (!labels.contains(stack)) continue;
        own[model_.stacks.function_of[labels[stack]]] += seconds;
        lines[model_.stacks.function_of[labels[stack]]][labels[stack]] += seconds;
      }
      // One phase may follow another without a step between them.
      for (const auto& [function, seconds] : own) {
        StepPhase& phase = phases.try_emplace(function, StepPhase{function}).first->second;
        ++phase.count;
        phase.seconds += to_seconds(stalls_[at].length_ns()) * seconds / all_s;
      }
    }
    std::vector<StepPhase> list;
    for (auto& [function, phase] : phases) {
      phase.frame = largest(lines[function]).first;
      if (phase.count >= kLeastRecurrences &&
          phase.seconds > kSlightShare * to_seconds(whole_.length_ns()))
        list.push_back(phase);
    }
    std::ranges::stable_sort(list, std::greater(), &StepPhase::seconds);
    if (!list.empty()) add_stepping(list, stepping_s);
    return list;
  }

 private:
  [[nodiscard]] Weights by_function(const Weights& stacks) const {
    Weights functions;
    for (const auto& [stack, seconds] : stacks) {
      std::set<int> seen;
      for (const FrameId frame : telling_frames(model_, stack)) {
        if (const int function = model_.stacks.function_of[frame]; seen.insert(function).second)
          functions[function] += seconds;
      }
    }
    return functions;
  }

  // The outermost function that the lead is in for most of its steps, and that no stall's is below.
  // One that calls only some stalls will do.
  void add_stepping(std::vector<StepPhase>& list, double stepping_s) const {
    if (leads_.empty()) return;
    std::map<int, std::set<int>> stalls_below;
    for (const auto& [stack, seconds] : inside_) {
      std::vector<int> above;
      for (const FrameId frame : telling_frames(model_, stack)) {
        const FrameId function = model_.stacks.function_of[frame];
        if (std::ranges::count(list, function, &StepPhase::function) > 0) {
          for (const int each : above) stalls_below[each].insert(function);
          break;
        }
        above.push_back(function);
      }
    }
    Weights functions = by_function(leads_);
    double all_s = 0;
    for (const auto& [stack, seconds] : leads_) all_s += seconds;
    for (const FrameId frame : telling_frames(model_, largest(leads_).first)) {
      const FrameId function = model_.stacks.function_of[frame];
      if (stalls_below[function].size() == list.size() || 4 * functions[function] < 3 * all_s)
        continue;
      list.push_back({function, frame, false, count_of(stalls_) + 1, stepping_s});
      return;
    }
  }

  const Measurements& model_;
  TimeSpan whole_;
  std::vector<TimeSpan> stalls_;
  double stalled_s_ = 0;
  // By stack.
  Weights inside_, outside_, leads_;
  std::vector<Weights> in_stall_;
};

}  // namespace

std::vector<StepPhase> find_step_phases(const Measurements& model, const Roles& roles,
                                        const ById<ThreadId, std::vector<Sample>>& samples,
                                        const StepCurve& curve, ThreadId lead) {
  PhaseFinder finder(model, curve);
  if (!finder.has_stalls()) return {};
  for (ThreadId thread = 0; thread < count_of(samples); ++thread) {
    if (thread != lead && !roles.is_member[thread]) continue;
    for (const Sample& sample : samples[thread]) finder.add(sample, thread == lead);
  }
  return finder.find();
}

PathId library_stall_in(const Measurements& model, const std::vector<StepPhase>& phases,
                        StackId stack) {
  PathId found;
  for (PathId at = phases.empty() ? PathId() : model.paths.of_stack[stack]; at != kNone;
       at = model.paths.list[at].caller) {
    const CallPath& path = model.paths.list[at];
    if (path.frame == kNone || path.is_own || !path.has_own) continue;
    for (const StepPhase& phase : phases) {
      if (phase.is_stall && phase.function == model.stacks.function_of[path.frame]) found = at;
    }
  }
  return found;
}

}  // namespace perfwrap::model
