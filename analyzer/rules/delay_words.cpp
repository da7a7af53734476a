#include "analyzer/rules/delay_words.h"

#include <fmt/core.h>

#include "analyzer/model/programs.h"
#include "analyzer/model/words.h"

namespace perfwrap::rules {

bool is_negligible(const Model& model, model::Delay delay) {
  constexpr double kLeastShare = 0.01;
  return model.delays.total_s(delay) < kLeastShare * model.wall_s();
}

model::Saving saving_of(const Model& model, model::Delay delay, double cautious, double hopeful,
                        double share) {
  model::Saving saving{{}, cautious, hopeful};
  for (const auto& costs : model.delays.windows)
    saving.windows.push_back({share * costs[delay].wall_s, share * costs[delay].cpu_s});
  return saving;
}

std::string share_of_run(const Model& model, model::Delay delay) {
  return percent_text(std::min(model.delays.total_s(delay), model.wall_s()), model.wall_s()) +
         " of the time";
}

std::string team_text(const model::Team& team) {
  if (team.members.size() == 1) return team.members[0].name;
  return "your " + count_text(count_of(team.members), team.of_ranks     ? "rank"
                                                      : team.of_threads ? "worker thread"
                                                                        : "worker");
}

std::string team_does(const model::Team& team, std::string_view verb) {
  return fmt::format("{} {}{}", capitalised(team_text(team)), verb,
                     team.members.size() == 1 ? "s" : "");
}

std::optional<model::HotSpot> hot_spot_of(const Model& model, const model::Team& team,
                                          model::Delay delay) {
  return model::hottest_of(model, team.threads[delay], team.stacks[delay]);
}

bool runs_python(const Model& model, const model::Team& team) {
  return model::is_python(model.recording.processes[team.members[0].process].program());
}

bool runs_matlab(const Model& model, const model::Team& team) {
  return model::is_matlab_worker(model.recording.processes[team.members[0].process].program());
}

bool uses_library(const Model& model, std::string_view path_part) {
  const auto& frames = model.recording.frames;
  return std::any_of(frames.begin(), frames.end(), [&](const Frame& frame) {
    return frame.place.function != "<module>" && contains(frame.place.file, path_part);
  });
}

}  // namespace perfwrap::rules
