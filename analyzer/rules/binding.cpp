// binding: masks crowd threads while allowed CPUs idle.

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/ledger/masks.h"
#include "analyzer/rules/focus.h"
#include "analyzer/rules/mask_advice.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

// Helpers that share a pinned worker's CPU queue a little in every healthy job.
constexpr double kCrowdedShareOfWorst = 0.2;

struct Crowd {
  ThreadId thread;      // that suffered most
  NodeId node;          // its own
  int64_t time_ns = 0;  // when it did
  std::set<int> workers, threads, nodes;
  CpuSet cpus;                            // that the crowded threads of `node` were held on
  double idle_cpus = 0, others_cpus = 0;  // on that node, while they queued
};

std::optional<Crowd> find_crowd(const Model& model) {
  const std::vector<model::Account>& accounts = model.ledger.threads;
  const auto masked_s = [&](ThreadId thread) { return accounts[thread].in[model::kMasked]; };
  Crowd crowd;
  for (ThreadId thread = 0; thread < count_of(accounts); ++thread) {
    if (masked_s(thread) > (crowd.thread == kNone ? 0 : masked_s(crowd.thread)) &&
        model.allocations[model.recording.process_of(thread).node].has_workers) {
      crowd.thread = thread;
    }
  }
  if (crowd.thread == kNone) return std::nullopt;
  crowd.node = model.recording.process_of(crowd.thread).node;
  double worst_s = 0;
  double weights_s = 0;
  model.each_window([&](NodeId node, const model::NodeWindow& window) {
    CpuSet held_on;
    double weight_s = 0;
    for (const model::Slice& slice : window.slices) {
      const double here_s = slice.account.in[model::kMasked];
      if (here_s <= 0 || masked_s(slice.thread) < kCrowdedShareOfWorst * masked_s(crowd.thread))
        continue;
      crowd.threads.insert(slice.thread);
      crowd.nodes.insert(node);
      crowd.workers.insert(model.workers.worker_of[slice.thread]);
      held_on.add(*slice.mask);
      weight_s += here_s;
      if (slice.thread == crowd.thread && here_s > worst_s) {
        worst_s = here_s;
        const auto at = static_cast<double>(&window - model.ledger.nodes[node].data());
        crowd.time_ns = static_cast<int64_t>((at + 0.5) * model.ledger.windows.length_s * 1e9);
      }
    }
    if (node != crowd.node || weight_s <= 0 || window.observed_s <= 0) return;
    crowd.cpus.add(held_on);
    crowd.idle_cpus +=
        weight_s * window.idle_s(model.allocations[node].cpus.without(held_on)) / window.observed_s;
    crowd.others_cpus += weight_s * window.others_on(held_on) / window.observed_s;
    weights_s += weight_s;
  });
  if (weights_s <= 0) return std::nullopt;
  crowd.workers.erase(kNone);
  // One that takes the CPU from the others as it wakes hardly queues, and yet it is in the crowd.
  for (int at = 0; at < count_of(model.workers.list); ++at) {
    const ThreadId thread = model.workers.list[at].threads[0];
    const CpuSet* mask = model::usual_mask(model.recording.threads[thread]);
    if (model.recording.process_of(thread).node == crowd.node && mask != nullptr &&
        *mask == crowd.cpus)
      crowd.workers.insert(at);
  }

  crowd.idle_cpus /= weights_s;
  crowd.others_cpus /= weights_s;
  return crowd;
}

Text summarise(const Model& model, const Crowd& crowd) {
  const int crowded = count_of(crowd.workers);
  const int all = count_of(model.workers.list);
  const bool one_node = crowd.nodes.size() == 1;
  const std::string place =
      one_node ? cpus_text(crowd.cpus) : count_text(crowd.cpus.size(), "CPU") + " a node";
  const int idle = std::max(static_cast<int>(std::lround(crowd.idle_cpus)), 1);
  const Text rest = phrase("while {} {} idle{}.",
                           count_text(idle, model.cpus() == model.cores() ? "core" : "CPU"),
                           idle == 1 ? "sits" : "sit", one_node ? "" : " on each");
  if (crowded == all && all > 1) {
    return phrase("{} {} share {} {}", all == 2 ? "Both" : "All",
                  all == 2 ? model::workers_text(model.workers, 2).substr(2)
                           : model::workers_text(model.workers, all),
                  place, rest);
  }
  if (crowded > 1)
    return phrase("{} of {} share {} {}", crowded, model::workers_text(model.workers, all), place,
                  rest);
  const std::string who = crowded == 1
                              ? model.workers.list[*crowd.workers.begin()].name
                              : program_name(model.recording.process_of(crowd.thread).program());
  if (crowd.threads.size() > 1)
    return phrase("{} threads of {} share {} {}", crowd.threads.size(), who, place, rest);
  return phrase("A mask holds {} on the busy {} {}", who, place, rest);
}

Answer binding(const Situation& situation) {
  const Model& model = situation.model;
  const auto crowd = find_crowd(model);
  if (!crowd) return Clear{};
  model::Account account;
  for (const ThreadId thread : crowd->threads) account.add(model.ledger.threads[thread]);
  Finding finding{.summary = summarise(model, *crowd)};
  explain_mask(situation, crowd->thread, crowd->time_ns, finding);
  finding.evidence.push_back(phrase("{} queued for a CPU {} of the time.",
                                    crowd->threads.size() > 1 ? "They" : "It",
                                    percent_text(account.queue_s(), account.alive_s())));
  if (crowd->others_cpus > 0.25) {
    finding.evidence.push_back(
        phrase("Processes outside the job used {} there, perhaps bound the same way.",
               count_text(crowd->others_cpus, "CPU")));
  }
  if (model.allocations[crowd->node].assumed) {
    finding.evidence.emplace_back(
        "Slurm says how many CPUs the job has but not which, so the node's idlest stand in.");
  }
  finding.focus.threads = threads_most_in(model, model::kMasked);
  return Found{model::with_wide_masks(), finding};
}

}  // namespace

extern const Rule kBindingRule{binding, kQueueTimes, kFaultOfLaunch, Rule::kInPlacement};

}  // namespace perfwrap::rules
