// What the rules on activities share: time on a CPU that looks like work and is none.
#pragma once

#include "analyzer/rules/rule.h"

namespace perfwrap::rules {

using PathTest = std::function<bool(PathId)>;

// Of the time of an instruction or a call that threads fight over, about so much is its own work.
inline constexpr double kLeftOfWaste = 0.02;

struct Waste {
  model::Share share;
  model::Picked picked;  // with only the stacks that passed the test
  RoleId role;
  std::optional<model::HotSpot> spot;

  // Of its sampled time.
  [[nodiscard]] double share_in(const Model& model, const PathTest& test) const;
};

// Whether the ledger has more than a trace of these. It spares most runs the search.
bool has_any(const Model& model, std::initializer_list<Activity> activities);
PathTest doing(const Model& model, std::initializer_list<Activity> activities);
// Also passes the whole of each call of a library that spends most of its time so.
PathTest with_whole_calls(const Model& model, const PathTest& test);

// Nothing if it is slight.
std::optional<Waste> find_waste(const Situation& situation, const PathTest& test);

// "`step` (env.c:9), calling `malloc`, spends 40% of the threads' time", or the role does.
Text spends_text(const Model& model, const Waste& waste);
// Whether some process keeps more than one CPU busy.
bool has_parallel_threads(const Model& model);
// What a rule that needs native samples answers if it has found nothing.
Answer clear_if_sampled(const Model& model);
// For a change to a team whose regions have too few samples.
Answer clear_unless_it_gains(const Situation& situation, const model::Change& change);

}  // namespace perfwrap::rules
