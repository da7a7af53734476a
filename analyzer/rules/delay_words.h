// What the rules on the program's own delays share.
#pragma once

#include "analyzer/rules/rule.h"
#include "analyzer/stacks/hot_spots.h"

namespace perfwrap::rules {

// Less than this is the noise of a few samples.
bool is_negligible(const Model& model, model::Delay delay);

// Of this share of the delay.
model::Saving saving_of(const Model& model, model::Delay delay, double cautious, double hopeful,
                        double share = 1);

// "95% of the run"
Text share_of_run(const Model& model, model::Delay delay);

// "your 4 workers", "your 8 ranks", or the name of a team's only member.
Text team_text(const model::Team& team);
// The same to start a sentence, with the verb's ending to match: "Your 4 workers wait".
Text team_does(const model::Team& team, std::string_view verb);

// Where those who were at work during the delay spent their time.
std::optional<model::HotSpot> hot_spot_of(const Model& model, const model::Team& team,
                                          model::Delay delay);

}  // namespace perfwrap::rules
