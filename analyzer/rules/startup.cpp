// startup: imports, compiling just in time or pool start take a large part of the run.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "catalog/python.h"

namespace perfwrap::rules {
namespace {

// Nobody gains from a start that is shorter than this already.
constexpr double kLeastStartS = 1;

// The module whose import the user's own code asked for.
std::string imported_by(const Model& model, StackId stack) {
  const Recording& recording = model.recording;
  std::string name;
  for (int depth = model.stacks.facts[stack].depth; depth > 0;
       --depth, stack = recording.stacks[stack].caller) {
    const SourcePlace& place = recording.frames[recording.stacks[stack].frame].place;
    if (place.function != catalog::kTopLevel || !model.stacks.facts[stack].importing ||
        place.file.starts_with('<'))
      continue;
    if (!catalog::is_library_file(place.file) && !name.empty()) break;
    name = catalog::import_name_of(place.file);
  }
  return name;
}

bool compiles_among_steps(const Situation& situation) {
  const Model& model = situation.model;
  if (!model.steps) return false;
  double lead_s = 0;
  for (const std::vector<model::Sample>& samples : model.samples) {
    for (const model::Sample& sample : samples) {
      if (model.stacks.facts[sample.stack].compiling)
        lead_s += sample.time_ns > model.steps->steady.start_ns ? sample.seconds : -sample.seconds;
    }
  }
  return lead_s > 0;
}

Answer startup(const Situation& situation) {
  const Model& model = situation.model;
  const model::Share share = model::starting(situation.trace);
  const model::Picked picked = model::pick(situation.trace, share);
  if (situation.is_slight(picked)) return Clear{};
  if (model.recording.has_failed())
    return CannotJudge{"the job failed, so it may have ended early"};
  const model::Change at_once = model::scaled(share, 0);
  const double start_s = situation.saved_s_by(at_once);
  std::map<std::string, double> imports;
  Weights compiling;
  double compiling_s =
      model::pick(situation.trace, model::compiling_for_others(situation.trace)).seconds;
  for (const auto& [stack, seconds] : picked.stacks) {
    if (model.stacks.facts[stack].compiling) {
      compiling[stack] = seconds;
      compiling_s += seconds;
    } else if (model.stacks.facts[stack].importing)
      imports[imported_by(model, stack)] += seconds;
  }
  imports.erase("");
  Finding finding{
      .summary = phrase("Starting takes {}, which is {} of the run.", duration_text(start_s),
                        percent_text(start_s, model.wall_s())),
      .basis = Basis::UpperBound,
      .fix = {"Do more work in each run, so that starting weighs less. If the real runs are longer "
              "than this one, it does already."}};
  std::optional<model::HotSpot> spot;
  if (2 * compiling_s > picked.seconds) {
    spot = model::hottest_in_stacks(model, compiling);
    finding.evidence.push_back(phrase("Compiling just in time took {}{}.",
                                      duration_text(start_s * compiling_s / picked.seconds),
                                      spot ? ", in " + hot_spot_text(*spot) : ""));
    if (compiles_among_steps(situation)) {
      finding.summary =
          phrase("Starting, and compiling again and again, take {}, which is {} of the run.",
                 duration_text(start_s), percent_text(start_s, model.wall_s()));
      finding.evidence.emplace_back("Most of that came after the first step.");
      finding.fix = advice_on(model, {}, Topic::Recompiling);
    }
    finding.fix = after(finding.fix.advice, advice_on(model, {}, Topic::KeepCompiled));
  } else if (!imports.empty() && 4 * largest(imports).second > picked.seconds) {
    const auto& [name, seconds] = largest(imports);
    finding.evidence.push_back(
        phrase("Importing {} took {}.", name, duration_text(start_s * seconds / picked.seconds)));
    finding.fix.advice += " Or import only what is needed, where it is needed.";
  } else {
    finding.evidence.emplace_back(
        model.mpi.ranks.empty()
            ? "That is the time to launch its processes and import their modules."
            : "That is the time until MPI is ready in each rank.");
  }
  finding.where = where_of(model, main_role(model, picked.threads), spot);
  return Found{.change = at_once, .finding = finding, .too_small = start_s < kLeastStartS};
}

}  // namespace

extern const Rule kStartupRule{startup, kWholeLife | kReplay, kPartOfAnyProgram};

}  // namespace perfwrap::rules
