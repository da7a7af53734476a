#include "analyzer/rules/delay_words.h"

#include "base/figures.h"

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

Text share_of_run(const Model& model, model::Delay delay) {
  return phrase("{} of the run", percent_text(std::min(model.delays.total_s(delay), model.wall_s()),
                                              model.wall_s()));
}

Text team_text(const model::Team& team) {
  if (team.members.size() == 1) return team.members[0].name;
  return "your " + count_text(count_of(team.members), team.of_ranks     ? "rank"
                                                      : team.of_threads ? "worker thread"
                                                                        : "worker");
}

Text team_does(const model::Team& team, std::string_view verb) {
  return phrase("{} {}{}", capitalised(team_text(team).plain()), verb,
                team.members.size() == 1 ? "s" : "");
}

std::optional<model::HotSpot> hot_spot_of(const Model& model, const model::Team& team,
                                          model::Delay delay) {
  return model::hottest_of(model, team.threads[delay], team.stacks[delay]);
}

}  // namespace perfwrap::rules
