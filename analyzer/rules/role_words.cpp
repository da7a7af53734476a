#include "analyzer/rules/role_words.h"

#include "base/clock.h"
#include "base/figures.h"
#include "catalog/python.h"

namespace perfwrap::rules {

Text role_text(const Model& model, RoleId role) {
  if (role == kNone) return "the job";
  const model::JobRole& own = model.roles.list[role];
  const ThreadId first = own.members[0];
  const char* noun = !model.recording.is_main(first)          ? "threads"
                     : model.recording.process_of(first).rank ? "ranks"
                                                              : "workers";
  if (!own.place.function.empty()) {
    return own.size() > 1 ? phrase("the {} `{}` {}", own.size(), own.name, noun)
                          : phrase("`{}`", own.name);
  }
  if (own.size() > 1) return phrase("the {} {}", own.size(), own.name);
  if (own.is_team) return phrase("the {}", own.name.substr(0, own.name.rfind('s')));
  if (model.recording.process_of(first).rank) return own.name;
  const Process& process = model.recording.process_of(first);
  if (own.name != program_name(process.program())) return phrase("the {}", own.name);
  return process.threads.size() > 1 ? phrase("the main thread of {}", own.name)
                                    : phrase("the {} process", own.name);
}

namespace {

Text with_capital(Text text) {
  std::string& first = text.pieces[0].text;
  if (first.starts_with("the ") || first.starts_with("rank "))
    first[0] = static_cast<char>(std::toupper(first[0]));
  return text;
}

}  // namespace

Text role_does(const Model& model, RoleId role, std::string_view verb) {
  return phrase("{} {}{}", with_capital(role_text(model, role)), verb,
                role == kNone || model.roles.list[role].size() == 1 ? "s" : "");
}

Text fault_text(const Model& model, RoleId role, const std::optional<model::HotSpot>& spot) {
  if (!spot) return role_text(model, role);
  return hot_spot_text(*spot) + (spot->callee.empty() ? "" : ",");
}

Where where_of(const Model& model, RoleId role, const std::optional<model::HotSpot>& spot) {
  Where where{role != kNone ? model.roles.list[role].name : ""};
  if (!spot) return where;
  return {where.role, without_parameters(spot->place.function), spot->place.file, spot->place.line};
}

RoleId main_role(const Model& model, const Weights& threads) {
  Weights roles;
  for (const auto& [thread, seconds] : threads) {
    if (const RoleId role = model.roles.of[thread]; role != kNone)
      roles[role] += seconds / model.roles.list[role].size();
  }
  return roles.empty() ? kNone : largest(roles).first;
}

Text share_of_time(const Model& model, RoleId role, const Weights& threads) {
  double own_s = 0;
  for (const auto& [thread, seconds] : threads)
    own_s += model.roles.of[thread] == role ? seconds : 0;
  const double whole_s = model.wall_s() * (role != kNone ? model.roles.list[role].size() : 1);
  return phrase("{} of the run", percent_text(std::min(own_s, whole_s), whole_s));
}

std::optional<model::HotSpot> waiting_spot(
    const Model& model, const std::function<bool(const model::RoleEdge&)>& picks) {
  const auto edge = std::ranges::find_if(model.waiting.edges, picks);
  auto spot = edge != model.waiting.edges.end() ? model::hottest_in_stacks(model, edge->stacks)
                                                : std::nullopt;
  if (spot) spot->callee.clear();
  return spot;
}

std::optional<model::HotSpot> spot_that_awaits(const Model& model, RoleId role) {
  const auto spot = waiting_spot(model, [&](const model::RoleEdge& edge) {
    return edge.waits_for == role && edge.role != role;
  });
  return spot && spot->is_in_own_file() ? spot : std::nullopt;
}

std::optional<model::HotSpot> spin_spot(const Model& model, RoleId role) {
  Weights stacks;
  double spinning_s = 0;
  for (const ThreadId thread : model.roles.list[role].members) {
    for (const CpuStack& sample : model.recording.threads[thread].cpu_stacks) {
      if (!model::spins_by_itself(model, sample.stack)) continue;
      stacks[sample.stack] += to_seconds(sample.cpu_ns);
      spinning_s += to_seconds(sample.cpu_ns);
    }
  }
  return spinning_s > model::kSlightShare * model.wall_s() ? model::hottest_in_stacks(model, stacks)
                                                           : std::nullopt;
}

void add_spinning(const Model& model, RoleId role, Finding& finding) {
  if (const auto spot = spin_spot(model, role))
    finding.evidence.push_back(phrase("{} by spinning in {}, which looks like work.",
                                      role_does(model, role, "wait"), hot_spot_text(*spot)));
}

Text twice_text(const model::Trace& trace, const model::Pace& pace) {
  const char* unknown =
      "Most of that time it waits, for something outside the job or in a way that perfwrap cannot "
      "follow.";
  if (!pace.awaits_unknown && model::may_be_awaited(trace, pace)) {
    return "What a faster one gains is unknown: another thread waits in a way that perfwrap cannot "
           "follow, perhaps for this.";
  }
  if (pace.twice_gain < 1 + model::kSlightShare) {
    return pace.awaits_unknown ? unknown
                               : "Twice as fast gains nothing, as something else is just as slow.";
  }
  const Text gain = phrase("Twice as fast gives {}{}.", factor_text(pace.twice_gain),
                           pace.then_fills_cpus ? ", and then the CPUs are full" : "");
  return pace.awaits_unknown ? phrase("{} {}", unknown, gain) : gain;
}

Text pace_text(const Model& model, const model::Pace& pace, const char* what) {
  if (pace.awaits_device) {
    return phrase("The GPU's work for {} sets {}", fault_text(model, pace.role, pace.spot), what);
  }
  const bool is_plural = !pace.spot && model.roles.list[pace.role].size() > 1;
  return phrase("{} {} {}", with_capital(fault_text(model, pace.role, pace.spot)),
                is_plural ? "set" : "sets", what);
}

}  // namespace perfwrap::rules
