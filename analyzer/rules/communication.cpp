// communication: moving data or dispatching tiny tasks outweighs the work.

#include <cmath>
#include <tuple>

#include "analyzer/rules/advice.h"
#include "analyzer/rules/delay_words.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

using model::kInTransfer;

// Below this, a message's time is its latency and not its size.
constexpr double kLargeMessageBytes = 16384;

Finding of_ranks(const Model& model, const model::Team& team) {
  struct Total {
    const CallSite* site = nullptr;
    double transfer_s = 0, calls = 0;
  };
  std::map<std::tuple<std::string, std::string, int64_t>, Total> by_place;
  double calls = 0;
  double bytes = 0;
  for (size_t index = 0; index < model.recording.streams.size(); ++index) {
    for (const auto& [number, call] : model.recording.streams[index].sites) {
      Total& total = by_place[{call.site.function, call.site.module, call.site.offset}];
      total = {&call, total.transfer_s + model.mpi.sites[index].at(number).transfer_s,
               total.calls + static_cast<double>(call.total.calls)};
      calls += call.total.bytes > 0 ? static_cast<double>(call.total.calls) : 0;
      bytes += static_cast<double>(call.total.bytes);
    }
  }
  const double ranks = count_of(team.members);
  const bool large = bytes > kLargeMessageBytes * calls;
  Finding finding{
      .summary = phrase("{} {} moving data in MPI, with nobody late.", team_does(team, "spend"),
                        share_of_run(model, kInTransfer)),
      .evidence = {phrase("Each sends or receives {:.0f} times a second, {} at a time.",
                          calls / ranks / model.wall_s(),
                          bytes_text(calls > 0 ? bytes / calls : 0))},
      .basis = Basis::UpperBound,
      .fix = {large ? "Send less or less often: exchange once for several steps, or use a smaller "
                      "number type. Both can change the results. Or compute meanwhile, with "
                      "non-blocking calls."
                    : "Pack many small messages into one, or exchange once for several steps. "
                      "Fewer ranks, with more work each, may be as fast."}};
  const auto most =
      std::ranges::max_element(by_place, {}, [](auto& each) { return each.second.transfer_s; });
  if (most == by_place.end()) return finding;
  const CallSite& site = *most->second.site;
  const bool named =
      !site.place.function.empty() && !uses(model, subject_of(team), Software::Python);
  finding.evidence.push_back(
      phrase("Most of it is {}{}: {} a rank.", site.site.function,
             named ? " in " + model::hot_spot_text({site.place, site.site.module}) : "",
             duration_text(most->second.transfer_s / ranks)));
  return finding;
}

Fix pool_fix(const Model& model, const model::Team& team, bool large, int64_t batch) {
  if (large)
    return {
        "Hand over less: let the workers load or keep the data themselves, or put it in shared "
        "memory."};
  const Topic topic = team.of_threads ? Topic::ThreadBatches : Topic::ProcessBatches;
  return after(phrase("Hand the work over in batches of {} or more.", batch),
               advice_on(model, subject_of(team), topic, batch));
}

Finding of_pool(const Model& model, const model::Team& team) {
  // A task of this length makes a hand-over a small part of it.
  constexpr double kWorthwhileTaskS = 0.02;
  double cpu_s = 0;
  double bytes = 0;
  double dispatch_s = 0;
  for (const auto& [thread, seconds] : team.threads[kInTransfer]) {
    dispatch_s += seconds;
    cpu_s += model.ledger.threads[thread].cpu_s();
    bytes += static_cast<double>(
        model.recording.threads[thread].io.value_or(spool::ThreadIo{}).written_bytes);
  }
  const double messages = std::max(team.messages, 1.0);
  const bool large = bytes > kLargeMessageBytes * messages;
  const double task_s = std::max((cpu_s - dispatch_s) / messages, 1e-6);
  const auto batch = static_cast<int64_t>(
      std::pow(10, std::ceil(std::log10(std::clamp(kWorthwhileTaskS / task_s, 10.0, 1000.0)))));
  return {
      .summary =
          phrase("{} {} to handing over {}.", team_does(team, "lose"),
                 share_of_run(model, kInTransfer), large ? "data" : "tasks that are too small"),
      .evidence =
          {phrase("There were about {:.0f} hand-overs{}, with {} of work for each.", messages,
                  large ? " of " + bytes_text(bytes / messages) : "", duration_text(task_s)),
           phrase("Handing over took {} of the CPU time, in the workers and in what feeds them.",
                  percent_text(dispatch_s, cpu_s))},
      .basis = Basis::Modelled,
      .fix = pool_fix(model, team, large, batch)};
}

Answer communication(const Situation& situation) {
  const Model& model = situation.model;
  if (is_negligible(model, kInTransfer)) return Clear{};
  const model::Team& team = model.delays.worst_team(kInTransfer);
  return Found{.finding = team.of_ranks ? of_ranks(model, team) : of_pool(model, team),
               .saving = saving_of(model, kInTransfer, team.of_ranks ? 0.5 : 0.8,
                                   team.of_ranks ? 1 : 1.15, situation.transfer_left)};
}

}  // namespace

extern const Rule kCommunicationRule{communication, kQueueTimes | kMpiCalls, 0.25};

}  // namespace perfwrap::rules
