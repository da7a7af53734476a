// slowing-down: steps take longer as the run goes on.

#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "base/clock.h"
#include "base/median.h"

namespace perfwrap::rules {
namespace {

// The steps are cut into so many equal parts. Of a steady job's, the later of two is the slower in
// half of the pairs, and in this share about once in a thousand runs.
constexpr int kParts = 12, kPartsOfEnd = 3;
constexpr double kLeastRisingShare = 0.85;
// Two runs of one job can differ by less.
constexpr double kLeastSlowing = 1.25;

struct SomeSteps : TimeSpan {
  double steps = 0;
  [[nodiscard]] double step_s() const { return to_seconds(length_ns()) / steps; }
};

SomeSteps parts_of(const model::StepCurve& curve, int first, int count) {
  const double steps = curve.steps() / kParts;
  return {{curve.time_of(first * steps), curve.time_of((first + count) * steps)}, count * steps};
}

bool keeps_rising(const std::vector<double>& values) {
  double rising = 0;
  for (size_t later = 1; later < values.size(); ++later) {
    for (size_t earlier = 0; earlier < later; ++earlier)
      rising += values[later] > values[earlier] ? 1 : 0;
  }
  return 2 * rising >= kLeastRisingShare * count_of(values) * (count_of(values) - 1);
}

// Of one step, by stack.
Weights work_in(const Model& model, const model::JobRole& role, const SomeSteps& stretch) {
  Weights stacks;
  for (const ThreadId thread : role.members) {
    // A thread's stacks begin some time after its work has, and so may stand for later steps.
    const Thread& own = model.recording.threads[thread];
    const int64_t unseen_ns =
        !own.cpu_stacks.empty() && own.start_ns() < stretch.start_ns
            ? std::clamp<int64_t>(own.cpu_stacks[0].time_ns - stretch.start_ns, 0,
                                  stretch.length_ns())
            : 0;
    const TimeSpan seen{stretch.start_ns + unseen_ns, stretch.end_ns + unseen_ns};
    const double steps = std::max(model.steps->curve.steps_in(seen), 1.0);
    for (const model::Sample& sample : model.samples[thread]) {
      if (sample.kind != model::Sample::kWaiting && sample.time_ns >= seen.start_ns &&
          sample.time_ns < seen.end_ns)
        stacks[sample.stack] += sample.seconds / steps / role.size();
    }
  }
  return stacks;
}

struct Growth {
  RoleId role;
  int function = kNone;
  double early_s = 0, late_s = 0;  // in one step
  Weights stacks{};
};

Growth find_growth(const Model& model, const SomeSteps& early, const SomeSteps& late) {
  Growth most;
  for (RoleId role = 0; role < count_of(model.roles.list); ++role) {
    if (model.is_in_background(role)) continue;
    std::map<int, Growth> functions;
    for (const auto& [stack, seconds] : work_in(model, model.roles.list[role], early))
      functions[model::culprit_of(model, stack)].early_s += seconds;
    for (const auto& [stack, seconds] : work_in(model, model.roles.list[role], late)) {
      Growth& own = functions[model::culprit_of(model, stack)];
      own.late_s += own.stacks[stack] = seconds;
    }
    for (auto& [function, own] : functions) {
      if (own.late_s - own.early_s > most.late_s - most.early_s)
        most = {role, function, own.early_s, own.late_s, std::move(own.stacks)};
    }
  }
  return most;
}

// The process whose memory has grown most, if that went on all along.
std::optional<Text> memory_text(const Model& model, const model::StepCurve& curve) {
  std::optional<Text> text;
  double most_bytes = 0;
  for (const Process& process : model.recording.processes) {
    std::vector<double> bytes;
    for (int part = 0; part < kParts; ++part) {
      const int64_t time_ns = parts_of(curve, part, 1).end_ns;
      const auto after =
          std::ranges::upper_bound(process.samples, time_ns, {}, &spool::ProcessSample::time_ns);
      if (after != process.samples.begin() &&
          (bytes.empty() || after[-1].time_ns > parts_of(curve, part, 1).start_ns))
        bytes.push_back(static_cast<double>(after[-1].memory_bytes));
    }
    if (count_of(bytes) < kPartsOfEnd || process.threads.empty() || !keeps_rising(bytes) ||
        bytes.back() < kLeastSlowing * bytes.front() || bytes.back() - bytes.front() <= most_bytes)
      continue;
    most_bytes = bytes.back() - bytes.front();
    text = phrase("The memory of {} grew from {} to {} meanwhile.",
                  role_text(model, model.roles.of[process.threads[0]]), bytes_text(bytes.front()),
                  bytes_text(bytes.back()));
  }
  return text;
}

void add_waiters(const Model& model, RoleId role, Finding& finding) {
  for (RoleId other = 0; other < count_of(model.roles.list); ++other) {
    const double share =
        model.waiting.caused_s(model.roles, other, role) / model.roles.list[other].alive_s;
    if (other == role || !(share > kFaultOfProgram)) continue;
    finding.evidence.push_back(phrase("{} for it {} of the time.", role_does(model, other, "wait"),
                                      percent_text(std::min(share, 1.0), 1)));
    return;
  }
}

// The function takes as long in every step as it did in the first.
model::Change without_growth(const Situation& situation, const Growth& growth, double first_s) {
  const Model& model = situation.model;
  const model::Share in_it = model::in_stacks(situation.trace, [&](StackId stack) {
    return model::culprit_of(model, stack) == growth.function;
  });
  // It is taken to grow evenly with the steps.
  const double slope_s = (growth.late_s - growth.early_s) / (1 - 1.0 * kPartsOfEnd / kParts);
  const model::Share grown = [&model, first_s, slope_s](const model::Lane&,
                                                        const model::Step& step) {
    const model::StepCurve& curve = model.steps->curve;
    const double grown_s = slope_s * curve.steps_in({INT64_MIN, step.start_ns}) / curve.steps();
    return grown_s > 0 ? grown_s / (first_s + grown_s) : 0;
  };
  return model::scaled(model::of_role(model, growth.role) * in_it * grown, 0);
}

Answer slowing_down(const Situation& situation) {
  const Model& model = situation.model;
  if (!model.steps || model.steps->curve.steps() < 2 * kParts) return Clear{};
  const model::StepCurve& curve = model.steps->curve;
  std::vector<double> steps_s;
  steps_s.reserve(kParts);
  for (int part = 0; part < kParts; ++part) steps_s.push_back(parts_of(curve, part, 1).step_s());
  const SomeSteps early = parts_of(curve, 0, kPartsOfEnd);
  const SomeSteps late = parts_of(curve, kParts - kPartsOfEnd, kPartsOfEnd);
  if (model.steps->shift || !keeps_rising(steps_s) ||
      late.step_s() < kLeastSlowing * early.step_s())
    return Clear{};

  const Growth growth = find_growth(model, early, late);
  // On a machine that gets slower, all functions grow alike.
  const bool is_at_fault = 2 * (growth.late_s - growth.early_s) > late.step_s() - early.step_s();
  const auto spot = is_at_fault ? model::hottest_in_stacks(model, growth.stacks) : std::nullopt;
  const std::optional<Text> memory = memory_text(model, curve);
  Finding finding{
      .summary = phrase("Steps take longer as the run goes on: {} at first, and {} at the end{}.",
                        duration_text(steps_s.front()), duration_text(steps_s.back()),
                        spot ? ". What grows is " + hot_spot_text(*spot) : ""),
      .basis = Basis::Modelled,
      .fix = {"Look for a list, a table or a file that each step adds to and then reads through. "
              "Keep a running total instead, or only the latest entries."},
      .where = where_of(model, is_at_fault ? growth.role : RoleId(), spot)};
  if (is_at_fault) {
    finding.evidence.push_back(
        phrase("It took {} of a step in the first quarter of the steps, and {} in the last.",
               duration_text(growth.early_s), duration_text(growth.late_s)));
    add_waiters(model, growth.role, finding);
  } else {
    finding.evidence.emplace_back(
        "No one function accounts for that. The machine may have become slower or busier.");
  }
  if (memory) finding.evidence.push_back(*memory);
  if (!is_at_fault) return Found{.note = finding};
  finding.evidence.emplace_back("A longer run loses a larger share.");
  finding.focus.threads = model.roles.list[growth.role].members;
  const double first_s = std::max(
      growth.early_s - (growth.late_s - growth.early_s) * kPartsOfEnd / (kParts - kPartsOfEnd) / 2,
      0.0);
  return Found{without_growth(situation, growth, first_s), finding, finding, {0.7, 1.3}};
}

}  // namespace

extern const Rule kSlowingDownRule{slowing_down, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
