#include "analyzer/rules/held_up.h"

#include "analyzer/roles/groups.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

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

}  // namespace

RoleId starter_of(const Model& model, RoleId role) {
  const ThreadId starter = model::starter_of(model.recording, model.roles.list[role].members[0]);
  return starter != kNone ? model.roles.of[starter] : RoleId();
}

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
    const bool has_regions =
        other.is_team && model.regions_of(model.roles.master_of[other.members[0]]) != nullptr;
    const bool is_helper = other.size() == 1 && starter_of(model, id) == role && !has_regions;
    const double least = is_helper ? kFaultOfProgram : model::kSlightShare;
    const model::Account& account = model.ledger.threads[other.members[0]];
    // One that keeps a CPU while it waits is meant to work too.
    const bool spins = 2 * account.in[model::kSpinning] > account.cpu_s() &&
                       !model.recording.is_main(other.members[0]);
    const bool is_for_work = other.is_team ? has_regions : is_pool || spins;
    has_work = has_work || (is_for_work && 2 * own.waited > 1) ||
               picked.seconds > least * situation.wall_s;
  }
  std::ranges::stable_sort(others, std::greater(), &Other::waited);
  return has_work ? others : std::vector<Other>();
}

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

}  // namespace perfwrap::rules
