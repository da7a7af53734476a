// text-output: formatting and writing logs or dumps.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/waste.h"

namespace perfwrap::rules {
namespace {

// A function that usually formats is there to write, and all of it goes when the job writes less.
PathTest with_writers(const Model& model, const PathTest& formats) {
  const auto each_own_function = [&model](PathId path, auto visit) {
    for (; path != kNone; path = model.paths.list[path].caller) {
      if (model.paths.list[path].is_own)
        visit(model.stacks.function_of[model.paths.list[path].frame]);
    }
  };
  Weights lead_s;
  Weights outermost;
  for (const std::vector<model::Sample>& samples : model.samples) {
    for (const model::Sample& sample : samples) {
      const PathId path = model.paths.of_stack[sample.stack];
      int last = kNone;
      each_own_function(path, [&](int function) {
        lead_s[last = function] += ((formats(path) ? 1 : 0) - model::kUsualShare) * sample.seconds;
      });
      outermost[last] = 1;
    }
  }
  // Nor is that true of a function that has all the rest of the program below it.
  double all_s = 0;
  for (const auto& [function, unused] : outermost) all_s += lead_s[function];
  if (all_s > 0) return formats;
  return [each_own_function, formats, lead_s = std::move(lead_s)](PathId path) {
    bool writes = formats(path);
    each_own_function(path, [&](int function) {
      writes = writes || (lead_s.contains(function) && lead_s.at(function) > 0);
    });
    return writes;
  };
}

Answer text_output(const Situation& situation) {
  const Model& model = situation.model;
  if (!has_any(model, {Activity::Formatting})) return clear_if_sampled(model);
  const auto waste = find_waste(
      situation,
      with_writers(model, with_whole_calls(model, doing(model, {Activity::Formatting}))));
  if (!waste) return clear_if_sampled(model);
  double bytes = 0;
  for (const Thread& thread : model.recording.threads)
    bytes += static_cast<double>(thread.io.value_or(spool::ThreadIo{}).written_bytes);
  Finding finding{.summary = spends_text(model, *waste) + " formatting and writing text.",
                  .evidence = {phrase("The job wrote {} in all.", bytes_text(bytes))},
                  .basis = Basis::UpperBound,
                  .fix = advice_on(model, subject_of(model, waste->role), Topic::LessText),
                  .focus = {heaviest(waste->picked.threads)},
                  .where = where_of(model, waste->role, waste->spot)};
  // Gathering what is written takes time too.
  return Found{model::scaled(waste->share, 0), finding, std::nullopt, {1, 1.4}};
}

}  // namespace

extern const Rule kTextOutputRule{text_output, kOfProgram, kFaultOfProgram};

}  // namespace perfwrap::rules
