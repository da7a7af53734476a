#include "analyzer/rules/stages.h"

#include "analyzer/rules/mpi_patterns.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/stage_fix.h"
#include "analyzer/rules/waste.h"

namespace perfwrap::rules {
namespace {

using model::kWorthwhileGain;

Text waiting_text(const Model& model, const std::vector<Other>& others) {
  Text text;
  for (size_t i = 0; i < std::min<size_t>(others.size(), 2); ++i) {
    const Other& other = others[i];
    if (other.waited < kWorthwhileGain - 1) break;
    text +=
        i == 0 ? phrase(": {} wait{} for it {} of the time", role_text(model, other.role),
                        model.roles.list[other.role].size() == 1 ? "s" : "",
                        percent_text(other.waited, 1))
               : phrase(", and {} {}", role_text(model, other.role), percent_text(other.waited, 1));
  }
  return text.empty() ? phrase(": most of it runs before or after the work of {}",
                               role_text(model, others[0].role))
                      : text;
}

// A team's parallel work is as wide as its program has made it, and no CPU can take a GPU's.
model::Share outside_teams(const model::Pace& pace) {
  return pace.share * model::off_device() * model::outside_teams();
}

// What those who wait do just as much of is not what they wait for.
bool is_done_by_all(const Situation& situation, const model::Pace& pace, RoleId waiting) {
  const auto each_s = [&](RoleId role) {
    const model::JobRole& own = situation.model.roles.list[role];
    return model::pick(situation.trace, pace.share * model::in_threads(own.members)).seconds /
           own.size();
  };
  return each_s(waiting) > (1 - kPartOfAnyProgram) * each_s(pace.role);
}

// Of the same work, divided without limit. What members lose by waiting for each other is
// imbalance, and is left out.
double gain_of_spreading(const Situation& situation, const model::Pace& pace) {
  const model::Change evenly = model::with_wide_masks() +
                               model::evened_out(situation.model.roles.list[pace.role].members) +
                               model::with_even_teams();
  const model::Change widely = model::divided(outside_teams(pace), CpuSet::kMaxCpus, true);
  return situation.gain_of(evenly + widely) / situation.gain_of(evenly);
}

bool leaves_cpus_idle(const Situation& situation, const model::Pace& pace,
                      const std::vector<Other>& others) {
  const Model& model = situation.model;
  const model::JobRole& role = model.roles.list[pace.role];
  const auto waits_elsewhere = [&](const Other& other) {
    return 2 * other.waited > 1 &&
           model.recording.process_of(model.roles.list[other.role].members[0]).node !=
               model.recording.process_of(role.members[0]).node;
  };
  // A replay moves no work to another node.
  if (role.size() == 1 && std::ranges::any_of(others, waits_elsewhere)) return true;
  return gain_of_spreading(situation, pace) >= kWorthwhileGain;
}

Text unnamed_text(const Situation& situation, const model::Pace& pace) {
  const double gain = gain_of_spreading(situation, pace);
  return phrase("No one function could be named, so the gain is that of removing all its work.{}",
                gain >= kWorthwhileGain
                    ? phrase(" Spreading it over the idle CPUs gives {}.", factor_text(gain))
                    : Text());
}

bool gains_about_as_much(const model::Pace& pace, const model::Pace& best) {
  return pace.twice_gain > (1 - model::kSlightShare) * best.twice_gain;
}

// Of two that are about equal, one member that holds up many comes first.
bool comes_after_next(const Situation& situation, const model::Pace& pace) {
  if (&pace == &situation.paces.back()) return false;
  const model::Pace& next = *(&pace + 1);
  const auto& roles = situation.model.roles.list;
  return roles[pace.role].size() > 1 && roles[next.role].size() == 1 &&
         next.twice_gain >= kWorthwhileGain && gains_about_as_much(next, pace);
}

}  // namespace

Answer judge_stage(const Situation& situation, bool of_one_member) {
  const Model& model = situation.model;
  if (situation.so_far.finding_of("serial-bottleneck") != nullptr) return Clear{};
  std::vector<Other> others;
  const model::Pace* first = situation.paces.data();
  // If what sets the pace fills the CPUs, the next in line may still leave them idle.
  const auto pace = std::ranges::find_if(situation.paces, [&](const model::Pace& each) {
    if (situation.has_blamed(where_of(model, each.role, each.spot))) return true;
    if (of_one_member && comes_after_next(situation, each)) {
      first += &each == first ? 1 : 0;
      return false;
    }
    if (each.awaits_device || (&each != first && each.twice_gain < kWorthwhileGain)) return false;
    others = others_of(situation, each.role);
    if (!others.empty() && is_done_by_all(situation, each, others[0].role)) {
      first += &each == first ? 1 : 0;
      return false;
    }
    return !others.empty() && leaves_cpus_idle(situation, each, others);
  });
  if (pace == situation.paces.end() || (model.roles.list[pace->role].size() == 1) != of_one_member)
    return Clear{};
  const Where where = where_of(model, pace->role, pace->spot);
  if (situation.has_blamed(where)) return Clear{};
  // Which of several members a spinner waits for is a guess, and so is what idles once it sleeps.
  const bool is_after_spinning =
      situation.so_far.finding_of("polling") != nullptr && spin_spot(model, others[0].role);
  if ((!of_one_member && is_after_spinning) ||
      (of_one_member && is_served_in_time(situation, pace->role, others)))
    return Clear{};

  const model::Change removal = model::scaled(outside_teams(*pace), 0);
  const model::TeamRegions* regions = model.regions_of(model.roles.list[pace->role].members[0]);
  if (!pace->spot && regions != nullptr && regions->has_too_few_samples)
    return clear_unless_it_gains(situation, removal);

  const bool is_first = gains_about_as_much(*pace, situation.paces[0]);
  Finding finding{
      .summary = pace_text(model, *pace, is_first ? "the pace" : "the pace for part of the run") +
                 waiting_text(model, others) + ".",
      .evidence = {twice_text(situation.trace, *pace)},
      .basis = Basis::UpperBound,
      .where = where};
  const std::optional<model::Change> own_change = add_team_fix(situation, *pace, finding);
  if (!own_change) add_stage_fix(situation, *pace, others, finding);
  if (!pace->spot) finding.evidence.push_back(unnamed_text(situation, *pace));
  if (pace->spot && where.role != where.function)
    finding.evidence.push_back(phrase("It runs in {}.", role_text(model, pace->role)));
  if (pace->spot && pace->spot->parts.size() > 1) {
    Strings parts;
    for (const auto& [function, share] : pace->spot->parts)
      parts.push_back(fmt::format("{} in `{}`", percent_text(share, 1), function));
    finding.evidence.push_back(
        phrase("`{}` spent about {}.", pace->spot->callee, join(parts, " and ")));
  }
  add_wait_pattern(model, others[0].role, finding);
  add_spinning(model, others[0].role, finding);

  finding.focus.threads = model.roles.list[pace->role].members;
  if (own_change) return Found{*own_change, finding};
  return Found{.change = removal, .finding = finding, .likely_gain = pace->twice_gain};
}

}  // namespace perfwrap::rules
