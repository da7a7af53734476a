#include "analyzer/rules/stages.h"

#include "analyzer/roles/groups.h"
#include "analyzer/rules/advice.h"
#include "analyzer/rules/mpi_patterns.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/waste.h"

namespace perfwrap::rules {
namespace {

using model::kWorthwhileGain;

struct Other {
  RoleId role;
  double waited = 0;    // for the role that sets the pace, as a share of its time
  model::Share work{};  // its own, beside that role
  double work_s = 0;
};

// kNone if that is no role.
RoleId starter_of(const Model& model, RoleId role) {
  const ThreadId starter = model::starter_of(model.recording, model.roles.list[role].members[0]);
  return starter != kNone ? model.roles.of[starter] : RoleId();
}

// Whether the two hand work to each other. Without edges, whether one has started the other.
bool are_tied(const Model& model, RoleId first, RoleId second) {
  const auto are_those = [&](RoleId one, RoleId other) {
    return (one == first && other == second) || (one == second && other == first);
  };
  if (model.graph.bursts.empty())
    return starter_of(model, first) == second || starter_of(model, second) == first;
  return std::ranges::any_of(model.waiting.edges,
                             [&](const model::RoleEdge& edge) {
                               return edge.through != model::Through::Join &&
                                      are_those(edge.role, edge.waits_for);
                             }) ||
         std::ranges::any_of(model.graph.edges, [&](const model::Edge& edge) {
           return edge.carries_data &&
                  are_those(model.roles.of[edge.from.thread], model.roles.of[edge.to.thread]);
         });
}

// The roles that it can hold up: those that it works with, and any pool. Those that wait most come
// first. None if they have nothing to do, as a parent that only waits for its pool.
std::vector<Other> others_of(const Situation& situation, RoleId role) {
  const Model& model = situation.model;
  const int64_t born_ns =
      model::member_of(model.recording, model.roles.list[role].members).start_ns;
  const model::Share overhead =
      model::starting(situation.trace) + model::handing_over(situation.trace);
  std::vector<Other> others;
  bool has_work = false;
  for (RoleId id = 0; id < count_of(model.roles.list); ++id) {
    const model::JobRole& other = model.roles.list[id];
    const bool is_pool =
        other.size() > 1 || other.is_team || model.recording.threads[other.members[0]].uses_mpi;
    if (id == role || model.is_in_background(id) || !(is_pool || are_tied(model, role, id)))
      continue;
    others.push_back(
        {id, std::min(model.waiting.caused_s(model.roles, id, role) / other.alive_s, 1.0)});
    Other& own = others.back();
    own.work = model::of_role(model, id) * [=](const model::Lane& lane, const model::Step& step) {
      return is_pool || step.start_ns >= born_ns ? 1 - overhead(lane, step) : 0;
    };
    const model::Picked picked = model::pick(situation.trace, own.work);
    own.work_s = picked.seconds;
    // One small helper of its own does not make a serial program a parallel one. A region does.
    const bool is_helper =
        other.size() == 1 && starter_of(model, id) == role &&
        !(other.is_team && model.regions_of(model.roles.master_of[other.members[0]]) != nullptr);
    const double least = is_helper ? kFaultOfProgram : model::kSlightShare;
    const model::Account& account = model.ledger.threads[other.members[0]];
    // One that keeps a CPU while it waits is meant to work too.
    const bool spins = 2 * account.in[model::kSpinning] > account.cpu_s() &&
                       !model.recording.is_main(other.members[0]);
    has_work = has_work || ((is_pool || spins) && !other.is_team && 2 * own.waited > 1) ||
               picked.seconds > least * situation.wall_s;
  }
  std::ranges::stable_sort(others, std::greater(), &Other::waited);
  return has_work ? others : std::vector<Other>();
}

// A server does most of its work between a request and its answer. One that has work prepared for
// it asks for more first.
bool works_on_request(const Situation& situation, ThreadId thread) {
  double lead_s = 0;
  bool has_request = false;
  situation.trace.each_step(
      [&](const model::PartTrace& part, const model::Lane& lane, const model::Step& step) {
        if (lane.thread != thread || !part.part->is_burst) return;
        has_request = step.is_input || (has_request && step.kind != model::Step::kSignal);
        if (step.takes_time()) lead_s += has_request ? step.seconds : -step.seconds;
      });
  return lead_s > 0;
}

bool mostly_awaits_answers(const Model& model, RoleId client, RoleId server) {
  double for_answers_s = 0;
  for (const model::RoleEdge& edge : model.waiting.edges) {
    if (edge.role == client && edge.waits_for == server && !edge.for_room)
      for_answers_s += edge.seconds;
  }
  return 2 * for_answers_s > model.roles.list[client].alive_s;
}

// The program's main thread takes what others have ready whenever it asks. That is how a prefetcher
// should work: those others are ahead, and not held up.
bool is_served_in_time(const Situation& situation, RoleId role, const std::vector<Other>& others) {
  const Model& model = situation.model;
  const ThreadId thread = model.roles.list[role].members[0];
  const model::Share meanwhile = [&](const model::Lane&, const model::Step& step) {
    const model::Wait* wait =
        model.graph.threads[thread].wait_at(step.start_ns + step.length_ns() / 2);
    return wait == nullptr || !wait->is_for_others() ? 1.0 : 0;
  };
  const bool is_server = works_on_request(situation, thread);
  double ahead_s = 0;  // their work while it worked, less that while it waited
  int members = 1;
  for (const Other& other : others) {
    members += model.roles.list[other.role].size();
    if (model.roles.list[other.role].is_team) continue;
    if (starter_of(model, other.role) != role ||
        (is_server && mostly_awaits_answers(model, other.role, role)))
      return false;
    ahead_s += 2 * model::pick(situation.trace, other.work * meanwhile).seconds - other.work_s;
  }
  double for_room_s = 0;
  for (const model::RoleEdge& edge : model.waiting.edges) {
    if (edge.waits_for == role && edge.for_room) for_room_s += edge.seconds;
  }
  const auto inputs = std::ranges::count_if(model.graph.edges, [&](const model::Edge& edge) {
    return edge.carries_data && edge.to.thread == thread;
  });
  // With an input or two from each, it only collects their results.
  return ahead_s > 0 && (for_room_s > model::kSlightShare * model.wall_s() || inputs > 2 * members);
}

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

// The fewest members that gain about as much as any number that was tried, with that gain.
std::pair<int, double> best_size(const Situation& situation, RoleId role) {
  const int now = situation.model.roles.list[role].size();
  std::pair best(now, 1.0);
  for (int members = 2 * now; members <= 8 * now; members *= 2) {
    const double gain = situation.gain_of(model::resized(role, members));
    if (gain < kWorthwhileGain * best.second) break;
    best = {members, gain};
  }
  return best;
}

void advise(const Situation& situation, const model::Pace& pace, const std::vector<Other>& others,
            Finding& finding) {
  const Model& model = situation.model;
  const model::JobRole& role = model.roles.list[pace.role];
  const Text what = pace.spot ? "that function" : "what it does";
  const bool starts_others = std::ranges::any_of(
      others, [&](const Other& other) { return starter_of(model, other.role) == pace.role; });
  const bool is_leader =
      role.size() == 1 && (starts_others || model.recording.threads[role.members[0]].uses_mpi);
  const auto [members, gain] = is_leader ? std::pair(1, 1.0) : best_size(situation, pace.role);
  if (members > role.size()) {
    const Topic topic =
        model.recording.is_main(role.members[0]) ? Topic::ProcessCount : Topic::ThreadCount;
    finding.evidence.push_back(phrase("{} of them instead of {} would give {}{}.", members,
                                      role.size(), factor_text(gain),
                                      model::must_divide_to_resize(situation.trace, pace.role)
                                          ? ", if the work can be divided among them"
                                          : ""));
    finding.fix = after(phrase("Make {} faster, or run {} of {}.", what, members,
                               role.place.function.empty() ? phrase("the {}", role.name)
                                                           : phrase("`{}`", role.name)),
                        advice_on(model, subject_of(model, pace.role), topic, members));
    return;
  }
  const model::Picked at_fault = model::pick(situation.trace, pace.share);
  finding.fix = advice_on(model, subject_of(model, others[0].role, &at_fault.stacks),
                          Topic::SlowProducer, what);
  if (!is_leader)
    finding.evidence.push_back(phrase("{} would gain nothing on these CPUs.",
                                      role.size() > 1 ? "More of them" : "A second one"));
  const RoleId pool = others[0].role;
  const int size = model.roles.list[pool].size();
  if (size == 1) return;
  const double more = situation.gain_of(model::resized(pool, 2 * size));
  finding.fix.advice +=
      more < kWorthwhileGain
          ? phrase(" More than {} will not help on these CPUs.", role_text(model, pool))
          : phrase(" Twice as many as {} would give {}.", role_text(model, pool),
                   factor_text(more));
}

// Where two roles each wait much for the other, neither need be faster.
void advise_overlap(const Model& model, RoleId role, const Other& other, Finding& finding) {
  const double alive_s = model.roles.list[role].alive_s;
  const auto back = std::ranges::find_if(model.waiting.edges, [&](const model::RoleEdge& edge) {
    return edge.role == role && edge.waits_for == other.role &&
           edge.seconds > kPartOfAnyProgram * alive_s;
  });
  if (back == model.waiting.edges.end() || other.waited < kPartOfAnyProgram ||
      (!back->for_room &&
       (model.roles.list[role].size() > 1 || model.roles.list[other.role].size() > 1)))
    return;
  const auto spot =
      waiting_spot(model, [&](const model::RoleEdge& edge) { return &edge == &*back; });
  finding.evidence.push_back(
      phrase("The two take turns: it waits {} of its own time for {}{}{}.",
             percent_text(back->seconds, alive_s), role_text(model, other.role),
             back->for_room ? " to make room" : "", spot ? ", in " + hot_spot_text(*spot) : ""));
  finding.fix = after(
      back->for_room ? "Make the queue between them longer, so that it lasts through the slow "
                       "spells. Otherwise:"
                     : "Unless each needs the other's last result, let them work at once: wait "
                       "only after doing your own part, or let one run further ahead. Otherwise:",
      finding.fix);
}

// Of its time, the share in waits that nothing has ended.
double timed_out_share(const Situation& situation, const model::Pace& pace) {
  const model::Share times_out = model::in_waits(
      situation.model, [](const model::Wait& wait) { return wait.kind == model::Wait::kTimeout; });
  const double timed_out_s = model::pick(situation.trace, pace.share * times_out).seconds;
  return timed_out_s > 0 ? timed_out_s / model::pick(situation.trace, pace.share).seconds : 0;
}

// A team's parallel work is as wide as its program has made it, and no CPU can take a GPU's.
model::Share outside_teams(const model::Pace& pace) {
  return pace.share * model::off_device() * [](const model::Lane&, const model::Step& step) {
    return step.team != model::TeamPart::Together ? 1.0 : 0;
  };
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

}  // namespace

Answer judge_stage(const Situation& situation, bool of_one_member) {
  const Model& model = situation.model;
  if (situation.so_far.finding_of("serial-bottleneck") != nullptr) return Clear{};
  std::vector<Other> others;
  const model::Pace* first = situation.paces.data();
  // If what sets the pace fills the CPUs, the next in line may still leave them idle.
  const auto pace = std::ranges::find_if(situation.paces, [&](const model::Pace& each) {
    if (situation.has_blamed(where_of(model, each.role, each.spot))) return true;
    // Of two that gain about as much, one member that holds up many comes first.
    const auto next = &each + 1;
    if (of_one_member && model.roles.list[each.role].size() > 1 &&
        &each != &situation.paces.back() && model.roles.list[next->role].size() == 1 &&
        next->twice_gain >= kWorthwhileGain &&
        next->twice_gain > (1 - model::kSlightShare) * each.twice_gain) {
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

  const bool is_first =
      pace->twice_gain > (1 - model::kSlightShare) * situation.paces[0].twice_gain;
  Finding finding{
      .summary = pace_text(model, *pace, is_first ? "the pace" : "the pace for part of the run") +
                 waiting_text(model, others) + ".",
      .evidence = {twice_text(*pace)},
      .basis = Basis::UpperBound,
      .where = where};
  if (const double timed_out = timed_out_share(situation, *pace); 2 * timed_out > 1) {
    finding.evidence.push_back(
        phrase("For {} of its time it waits for something, until a time-out ends the wait.",
               percent_text(timed_out, 1)));
    finding.fix = advice_on(model, subject_of(model, pace->role), Topic::TimeOuts);
  } else {
    advise(situation, *pace, others, finding);
    advise_overlap(model, pace->role, others[0], finding);
  }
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
  return Found{.change = removal, .finding = finding, .likely_gain = pace->twice_gain};
}

}  // namespace perfwrap::rules
