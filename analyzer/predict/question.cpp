#include "analyzer/predict/question.h"

#include "analyzer/predict/placement_changes.h"
#include "analyzer/predict/program_changes.h"
#include "analyzer/predict/scaling.h"
#include "analyzer/predict/thread_clocks.h"
#include "analyzer/stacks/hot_spots.h"
#include "base/clock.h"
#include "base/figures.h"

namespace perfwrap::model {
namespace {

// Beyond this, costs that are too small to see in this run come to matter.
constexpr double kFarGain = 4;

// With its class or namespace, and without.
Strings names_of(const Frame& frame) {
  const std::string name = without_parameters(frame.place.function);
  const std::string bare = name.substr(name.rfind(':') + 1);
  return {frame.class_name.empty() ? name : frame.qualified_name(), bare};
}

// A phase holds for the thread that marked it, or for its process if that is all that is known.
Share in_phase(const Model& model, int name) {
  std::map<std::pair<int, int>, Curve> curves;  // of the seconds inside, by process and thread
  std::map<std::pair<int, int>, double> totals_s;
  for (const PhaseSpan& span : model.recording.marks.spans) {
    if (span.name != name) continue;
    const std::pair key(span.marker.process, span.marker.thread);
    double& total_s = totals_s[key];
    // Those that were left out lie before it.
    curves[key].add(to_seconds(span.start_ns),
                    total_s += to_seconds(span.total_ns - (span.end_ns - span.start_ns)));
    curves[key].add(to_seconds(span.end_ns), total_s += to_seconds(span.end_ns - span.start_ns));
  }
  return at_work() * [&model, curves](const Lane& lane, const Step& step) {
    const int process = model.recording.threads[lane.thread].process;
    for (const std::pair<int, int>& key : std::initializer_list<std::pair<int, int>>{
             {process, lane.thread}, {process, kNone}, {kNone, kNone}}) {
      const auto found = curves.find(key);
      if (found == curves.end() || step.length_ns() <= 0) continue;
      const double inside_s =
          found->second.at(to_seconds(step.end_ns)) - found->second.at(to_seconds(step.start_ns));
      return std::min(inside_s / to_seconds(step.length_ns()), 1.0);
    }
    return 0.0;
  };
}

class Predictor {
 public:
  explicit Predictor(const Baseline& baseline)
      : baseline_(baseline), model_(*baseline.trace.model), trace_(baseline.trace) {}

  Prediction answer(const Question& question) {
    std::vector<Change> unknown_waits;
    for (const auto& [name, factor] : question.faster) {
      const Share share = share_named(name);
      const Share unknown = unknown_waits_beside(trace_, share);
      if (pick(trace_, unknown).seconds > 0) unknown_waits.push_back(scaled(unknown, 1 / factor));
      scaled(share, 1 / factor)(trace_);
      result_.changes.push_back(fmt::format("`{}` {} as fast", name, factor_text(factor)));
    }
    for (const auto& [name, members] : question.members) resize(role_named(name), members);
    if (question.cpus) set_cpus(*question.cpus);
    doubt_spinners();
    result_.wall_s = replay(trace_).wall_s;
    // The replay keeps the recorded order of events, which a faster job need not.
    if (question.members.empty() && !question.cpus &&
        std::ranges::all_of(question.faster, [](const auto& each) { return each.second >= 1; }))
      result_.wall_s = std::min(result_.wall_s, baseline_.outcome.wall_s);
    result_.speedup = baseline_.speedup(baseline_.outcome.wall_s, result_.wall_s, doubt_);
    doubt_unknown_waits(unknown_waits);
    if (Paces paces = find_paces(trace_); !paces.empty()) result_.pace = std::move(paces[0]);
    add_general_caveats();
    return std::move(result_);
  }

 private:
  [[nodiscard]] RoleId role_named(const std::string& name) const {
    const auto& roles = model_.roles.list;
    const auto found =
        name.empty() ? std::ranges::max_element(
                           roles, {},
                           [](const JobRole& role) { return std::pair(role.size(), role.busy_s); })
                     : std::ranges::find(roles, name, &JobRole::name);
    return found != roles.end() ? static_cast<int>(found - roles.begin()) : kNone;
  }

  Share share_named(const std::string& name) {
    std::vector<bool> matches;
    for (const Frame& frame : model_.recording.frames)
      matches.push_back(std::ranges::count(names_of(frame), name) > 0);
    const auto has_it = [&](StackId stack) {
      bool found = false;
      each_frame(model_, stack, [&](FrameId frame) { found = found || matches[frame]; });
      return found;
    };
    Share function = in_stacks(trace_, has_it);
    const Strings& phases = model_.recording.marks.phase_names;
    if (const auto phase = std::ranges::find(phases, name); phase != phases.end())
      return in_phase(model_, static_cast<int>(phase - phases.begin()));
    const RoleId role = role_named(name);
    if (role != kNone &&
        (model_.roles.list[role].place.function.empty() || pick(trace_, function).seconds <= 0))
      return of_role(model_, role);
    int64_t samples = 0;
    for (const std::vector<Sample>& own : model_.samples)
      samples += std::ranges::count_if(own, has_it, &Sample::stack);
    if (samples < kCountableSamples) {
      result_.caveats.push_back(
          fmt::format("`{}` was seen in only {}. A longer run would show it better.", name,
                      count_text(static_cast<double>(samples), "sample")));
      doubt_ = {std::min(doubt_.least, 0.5), 1.5};
    }
    return function;
  }

  void resize(RoleId role, int members) {
    const JobRole& own = model_.roles.list[role];
    result_.changes.push_back(
        fmt::format("{} of `{}` instead of {}", members, own.name, own.size()));
    if (members == own.size()) return;
    if (must_divide_to_resize(trace_, role)) {
      result_.caveats.push_back(fmt::format(
          "It assumes that the same work of `{}` can be divided evenly among {}, at no cost. One "
          "run cannot show that.",
          own.name, members));
      doubt_.least = std::min(doubt_.least, 0.6);
    }
    resized(role, members)(trace_);
  }

  void set_cpus(int cpus) {
    result_.changes.push_back(count_text(cpus, "CPU") +
                              (model_.worker_nodes.size() > 1 ? " on each node" : ""));
    if (cpus > cpus_per_node(model_)) {
      result_.caveats.push_back(
          fmt::format("The run had {}. More share memory and caches, which it cannot show.",
                      count_text(cpus_per_node(model_), "CPU")));
      doubt_.least = std::min(doubt_.least, 0.75);
    } else if (cpus < cpus_per_node(model_) &&
               model_.workers_account().in[kInMpi] + model_.workers_account().in[kSpinning] > 0) {
      result_.caveats.emplace_back(
          "Threads that spin while they wait lose more on fewer CPUs than this run can show.");
      doubt_.least = 0;
    }
    with_cpus(cpus)(trace_);
  }

  // Samples show only roughly when their waits ended, and not what came without one.
  void doubt_spinners() {
    const double spared_s = replay_with(baseline_.trace, without_spinning_outside_teams()).wall_s;
    if (baseline_.outcome.wall_s < kWorthwhileGain * spared_s) return;
    result_.caveats.emplace_back(
        "Threads that spin take CPU time from the work. Any change alters how long they spin, "
        "which this run shows only roughly.");
    doubt_ = {std::min(doubt_.least, 0.7), std::max(doubt_.most, 1.4)};
  }

  // The replay keeps their length. The changes shorten them along with the work.
  void doubt_unknown_waits(const std::vector<Change>& changes) {
    if (changes.empty()) return;
    Trace awaited = trace_;
    for (const Change& change : changes) change(awaited);
    const double wall_s = replay(awaited).wall_s;
    if (result_.wall_s < kWorthwhileGain * wall_s) return;
    result_.speedup.high = baseline_.speedup(baseline_.outcome.wall_s, wall_s, doubt_).high;
    result_.caveats.emplace_back(
        "Another thread waits for something outside the job, or in a way that perfwrap cannot "
        "follow. The top of the range holds if it waits for this.");
  }

  void add_general_caveats() {
    Strings& caveats = result_.caveats;
    if (result_.speedup.expected > kFarGain) {
      caveats.emplace_back(
          "So large a gain lies outside what this run can show: costs that are too small to see "
          "now will matter then.");
    }
    if (!baseline_.is_faithful()) {
      caveats.push_back(fmt::format("Replayed unchanged, the run is off by {}, so this is a guess.",
                                    percent_text(std::abs(baseline_.miss()), 1)));
    } else if (2 * model_.timed_share() < 1) {
      caveats.emplace_back(
          "Who waited for whom was not recorded for most of the run, so the waiting is taken to "
          "stay "
          "as it is.");
    }
  }

  const Baseline& baseline_;
  const Model& model_;
  Trace trace_;
  Prediction result_;
  Doubt doubt_;
};

}  // namespace

Strings role_names(const Model& model) {
  Strings names;
  for (const JobRole& role : model.roles.list) names.push_back(role.name);
  return names;
}

Strings faster_names(const Trace& trace) {
  const Model& model = *trace.model;
  std::set<int> frames;
  for (const Mix& mix : *trace.mixes) {
    for (const auto& [stack, share] : mix)
      each_frame(model, stack, [&](FrameId frame) { frames.insert(frame); });
  }
  std::set<std::string> names(model.recording.marks.phase_names.begin(),
                              model.recording.marks.phase_names.end());
  for (const JobRole& role : model.roles.list) names.insert(role.name);
  for (const int frame : frames) {
    for (const std::string& name : names_of(model.recording.frames[frame])) names.insert(name);
  }
  names.erase("");
  return {names.begin(), names.end()};
}

Prediction predict(const Baseline& baseline, const Question& question) {
  return Predictor(baseline).answer(question);
}

}  // namespace perfwrap::model
