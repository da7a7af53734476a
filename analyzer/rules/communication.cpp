// communication: moving data or dispatching tiny tasks outweighs the work.

#include <cmath>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/heaviest_call.h"
#include "analyzer/rules/role_words.h"
#include "analyzer/rules/rule.h"
#include "analyzer/rules/waste.h"
#include "base/clock.h"

namespace perfwrap::rules {
namespace {

// Below this, a message's time is its latency and not its size.
constexpr double kLargeMessageBytes = 16384;

Finding of_ranks(const Model& model, RoleId role, const model::Picked& picked) {
  double calls = 0;
  double bytes = 0;
  for (const MpiStream& stream : model.recording.streams) {
    for (const auto& [number, call] : stream.sites) {
      calls += call.total.bytes > 0 ? static_cast<double>(call.total.calls) : 0;
      bytes += static_cast<double>(call.total.bytes);
    }
  }
  const double ranks = count_of(model.mpi.ranks);
  const bool large = bytes > kLargeMessageBytes * calls;
  const auto most = find_heaviest_call(model);
  Finding finding{.basis = Basis::UpperBound};
  if (most) {
    const auto spot = most->caller(model, role);
    finding.where = where_of(model, role, spot);
    finding.evidence.push_back(phrase("Most of it is {}{}: {} a rank.", most->site->site.function,
                                      spot ? " in " + hot_spot_text(*spot) : "",
                                      duration_text(most->seconds / ranks)));
  }
  const bool waits = most && most->may_wait && !large && most->is_slow();
  finding.summary = phrase(
      "{} {} {}.", role_does(model, role, "spend"), share_of_time(model, role, picked.threads),
      waits ? "in MPI calls that wait for other ranks" : "moving data in MPI, with nobody late");
  if (waits) {
    finding.evidence.emplace_back("perfwrap cannot tell which rank is late for such a call.");
    finding.fix = {
        "Make that call less often, and give the ranks equal work between two of them. A rank may "
        "also answer one-sided calls only while it is inside MPI itself."};
    return finding;
  }
  finding.evidence.insert(
      finding.evidence.begin(),
      phrase("Each sends or receives {:.0f} times a second, {} at a time.",
             calls / ranks / model.wall_s(), bytes_text(calls > 0 ? bytes / calls : 0)));
  finding.fix = {large
                     ? "Send less or less often: exchange once for several steps, or use a smaller "
                       "number type. Both can change the results. Or compute meanwhile, with "
                       "non-blocking calls."
                     : "Pack many small messages into one, or exchange once for several steps. "
                       "Fewer ranks, with more work each, may be as fast."};
  return finding;
}

Fix pool_fix(const Model& model, RoleId role, bool large, int64_t batch) {
  if (large) return advice_on(model, subject_of(model, role), Topic::Exchanges);
  const Topic topic = model.recording.is_main(model.roles.list[role].members[0])
                          ? Topic::ProcessBatches
                          : Topic::ThreadBatches;
  return after(phrase("Hand the work over in batches of {} or more.", batch),
               advice_on(model, subject_of(model, role), topic, batch));
}

// A pool's own threads move its data. The user's part of that is the call that waits for the pool.
std::optional<model::HotSpot> sending_spot(const Model& model, RoleId pool,
                                           const model::Picked& picked) {
  const auto spot = model::spot_of(model, picked);
  return spot && spot->is_in_own_file() ? spot : spot_that_awaits(model, pool);
}

Found of_pool(const Situation& situation, const model::Share& share, const model::Picked& picked) {
  // A task of this length makes a hand-over a small part of it.
  constexpr double kWorthwhileTaskS = 0.02;
  const Model& model = situation.model;
  Weights members = picked.threads;
  for (auto& [thread, seconds] : members)
    seconds *=
        model.workers.is_active[thread] && !model.roles.is_server(thread) ? 1 : model::kSlightShare;
  const RoleId role = main_role(model, members);
  const model::JobRole& workers = model.roles.list[role];
  double tasks = 1;
  double bytes = 0;
  double calls = 0;
  for (const ThreadId member : workers.members) {
    // A library may move a process's data in threads of its own.
    for (const ThreadId thread : model.recording.is_main(member)
                                     ? model.recording.process_of(member).threads
                                     : std::vector<int>{member}) {
      const spool::ThreadIo io = model.recording.threads[thread].io.value_or(spool::ThreadIo{});
      bytes += static_cast<double>(io.written_bytes + io.read_bytes);
      const ThreadWaits& own = model.recording.threads[thread].waits;
      calls += static_cast<double>(std::max(own.waits, own.wakes));
    }
  }
  situation.trace.each_step(
      [&](const model::PartTrace& part, const model::Lane& lane, const model::Step& step) {
        if (step.kind == model::Step::kSignal && lane.thread != kNone &&
            model.roles.of[lane.thread] == role && &step != lane.steps.data() &&
            (&step - 1)->takes_time())
          tasks += part.part->weight;
      });
  // What comes in time is not awaited, so the trace has few of the messages in a stream of small
  // ones. A large message has far more bytes in each call.
  if (bytes < kLargeMessageBytes / 16 * calls && bytes > kLargeMessageBytes * tasks) tasks = calls;
  const model::Picked work = model::pick(
      situation.trace,
      model::of_role(model, role) *
          [&](const model::Lane& lane, const model::Step& step) { return 1 - share(lane, step); });
  const bool large = bytes > kLargeMessageBytes * tasks;
  const double task_s = std::max(work.seconds / tasks, 1e-6);
  const auto batch = static_cast<int64_t>(
      std::pow(10, std::ceil(std::log10(std::clamp(kWorthwhileTaskS / task_s, 10.0, 1000.0)))));
  const auto spot = large ? sending_spot(model, role, picked) : model::spot_of(model, work);
  Finding finding{
      .summary = phrase("{} time to handing over {}{}.", role_does(model, role, "lose"),
                        large ? "data" : "tasks that are too small",
                        spot ? ", in " + hot_spot_text(*spot) : ""),
      .evidence = {phrase("There were about {:.0f} hand-overs{}, with {} of work for each.", tasks,
                          large ? " of " + bytes_text(bytes / tasks) : "", duration_text(task_s)),
                   phrase("Handing over took {}, in the workers and in what feeds them.",
                          duration_text(picked.seconds))},
      .basis = Basis::Modelled,
      .fix = pool_fix(model, role, large, batch),
      .where = where_of(model, role, spot)};
  if (!large && 10 * task_s < model::kShortestTaskS) {
    finding.evidence.emplace_back(
        "So little work may be only the code around each message. Batches then gain more than is "
        "stated here.");
  }
  // Work on a fresh copy of its data is slower too, since no cache holds that yet.
  return {model::scaled(share, 0), finding, std::nullopt, {0.7, large ? 2 : 1.3}};
}

Finding of_team(const Model& model, const model::TeamRegions& regions,
                const model::Picked& picked) {
  const model::Region& worst = regions.worst(&model::Region::fork_join_s);
  const model::HotSpot spot{worst.place};
  return {.summary = phrase("OpenMP's threads spend {} {} that are too small, most of all in {}.",
                            share_of_time(model, regions.role, picked.threads),
                            worst.deals_work ? "handing out pieces of work"
                                             : "starting and ending parallel regions",
                            hot_spot_text(spot)),
          .evidence = {phrase("Of the {} in that region, {} is work.",
                              duration_text(worst.wall_s()), duration_text(worst.work_s))},
          .basis = Basis::Modelled,
          .fix = advice_on(model, subject_of(model, regions.role),
                           worst.deals_work ? Topic::LargerChunks : Topic::LargerRegions),
          .where = where_of(model, regions.role, spot)};
}

// Nothing unless most of the handing over is the way of messages that TCP held back.
std::optional<Finding> of_held_messages(const Situation& situation, const model::Picked& picked) {
  const Model& model = situation.model;
  const model::Picked held = model::pick(
      situation.trace,
      model::in_waits(model, [](const model::Wait& wait) { return wait.is_held_back; }));
  if (2 * held.seconds <= picked.seconds) return std::nullopt;
  Weights senders;
  for (const auto& [thread, seconds] : held.threads) {
    for (const model::Wait& wait : model.graph.threads[thread].waits) {
      if (wait.is_held_back) senders[wait.waker.thread] += to_seconds(wait.length_ns());
    }
  }
  const RoleId sender = main_role(model, senders);
  const RoleId reader = main_role(model, held.threads);
  // It sends where it then waits for the answer.
  const auto spot = waiting_spot(model, [&](const model::RoleEdge& each) {
    return each.role == sender && each.waits_for == reader;
  });
  return Finding{
      .summary = phrase("{} {} for messages that TCP holds back.", role_does(model, reader, "wait"),
                        share_of_time(model, reader, held.threads)),
      .evidence = {phrase("They come from {}, in several writes each. TCP sends the last one only "
                          "after a timer of about 40 ms has ended.",
                          fault_text(model, sender, spot))},
      .fix = advice_on(model, {model.recording.threads[largest(senders).first].process},
                       Topic::WholeMessages),
      .where = where_of(model, sender, spot)};
}

Answer communication(const Situation& situation) {
  const Model& model = situation.model;
  const model::Share share = model::handing_over(situation.trace);
  const model::Picked picked = model::pick(situation.trace, share);
  const RoleId role = main_role(model, picked.threads);
  if (situation.is_slight(picked) || role == kNone) return Clear{};
  if (const auto held = of_held_messages(situation, picked))
    return Found{model::scaled(share, 0), held};
  const bool is_mpi = model.recording.threads[model.roles.list[role].members[0]].uses_mpi;
  const model::TeamRegions* regions = model.regions_of(model.roles.list[role].members[0]);
  const bool is_forking =
      regions != nullptr &&
      2 * regions->sum_s(&model::Region::fork_join_s) * count_of(regions->masters) > picked.seconds;
  if (is_forking && regions->has_too_few_samples)
    return clear_unless_it_gains(situation, model::scaled(share, 0));
  if (!is_forking && !is_mpi) return of_pool(situation, share, picked);
  return Found{model::scaled(share, 0),
               is_forking ? of_team(model, *regions, picked) : of_ranks(model, role, picked),
               std::nullopt,
               {0.7, 1.3}};
}

}  // namespace

extern const Rule kCommunicationRule{communication, kOfProgram, kPartOfAnyProgram};

}  // namespace perfwrap::rules
