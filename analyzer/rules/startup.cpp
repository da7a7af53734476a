// startup: imports or pool start take a large part of the run.

#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/rule.h"
#include "base/clock.h"
#include "catalog/python.h"

namespace perfwrap::rules {
namespace {

using model::kInStart;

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

Answer startup(const Situation& situation) {
  const Model& model = situation.model;
  if (is_negligible(model, kInStart)) return Clear{};
  if (model.recording.has_failed())
    return CannotJudge{"the job failed, so it may have ended early"};
  const model::Team& team = model.delays.worst_team(kInStart);
  const double start_s = model.delays.total_s(kInStart);
  std::map<std::string, double> imports;
  for (const auto& [stack, seconds] : team.stacks[kInStart]) {
    if (model.stacks.facts[stack].importing) imports[imported_by(model, stack)] += seconds;
  }
  imports.erase("");
  Finding finding{
      .summary = phrase("Starting takes {}, which is {} of the run.", duration_text(start_s),
                        percent_text(start_s, model.wall_s())),
      .basis = Basis::UpperBound,
      .fix = {"Do more work in each run, so that starting weighs less. If the real runs are longer "
              "than this one, it does already."}};
  if (!imports.empty() && 4 * largest(imports).second > start_s) {
    const auto& [name, seconds] = largest(imports);
    finding.evidence.push_back(
        phrase("Importing {} took {}.", name, duration_text(std::min(seconds, start_s))));
    finding.fix.advice += " Or import only what is needed, where it is needed.";
  } else if (const auto spot = hot_spot_of(model, team, kInStart); spot && 2 * spot->share > 1) {
    finding.evidence.push_back(phrase("Meanwhile the job was mostly in {}.", hot_spot_text(*spot)));
  }
  const int64_t begin_ns =
      team.of_ranks ? model.mpi.ranks.at(team.members[0].process).start_ns : team.start_ns;
  if (team.members.size() > 1 || finding.evidence.empty()) {
    finding.evidence.push_back(phrase("{} after {}.",
                                      team.of_ranks ? "MPI was ready" : "The first worker started",
                                      duration_text(to_seconds(begin_ns))));
  }
  return Found{.finding = finding,
               .saving = saving_of(model, kInStart, 0.5, 1),
               .too_short = start_s < kLeastStartS};
}

}  // namespace

extern const Rule kStartupRule{startup, kWholeLife, 0.3};

}  // namespace perfwrap::rules
