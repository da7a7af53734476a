#include "analyzer/waits/lateness.h"

#include "analyzer/stacks/hot_spots.h"
#include "base/figures.h"

namespace perfwrap::model {
namespace {

constexpr size_t kMostNamed = 8;
// Of the others' mean waiting.
constexpr double kHardlyWaits = 0.35;
// Of the waiting that it caused each of the others. A smaller difference in the ledger explains
// nothing.
constexpr double kLeastExplained = 0.25;

Account account_of(const Model& model, const TeamMember& member) {
  Account account;
  for (const ThreadId thread : member.threads) account.add(model.ledger.threads[thread]);
  return account;
}

// Shares of its CPU time, by where it was seen.
Weights cpus_of(const Model& model, const std::vector<int>& threads) {
  Weights cpus;
  double total = 0;
  for (const int index : threads) {
    const auto& samples = model.recording.threads[index].samples;
    for (size_t i = 1; i < samples.size(); ++i) {
      const auto ran = static_cast<double>(samples[i].cpu_ns - samples[i - 1].cpu_ns);
      cpus[static_cast<int>(samples[i].last_cpu)] += ran;
      total += ran;
    }
  }
  cpus.erase(-1);
  for (auto& [cpu, share] : cpus) share = total > 0 ? share / total : 0;
  return cpus;
}

// Who ran where, for finding those who shared a core.
class CpuUsers {
 public:
  explicit CpuUsers(const Model& model) : model_(model) {
    for (const Worker& worker : model.workers.list) {
      const NodeId node = model.recording.processes[worker.process].node;
      for (const auto& [cpu, share] : cpus_of(model, worker.threads))
        users_[{node, cpu}].emplace_back(&worker, share);
    }
  }

  // The worker that ran most on the member's CPUs or, with `as_hyperthreads`, on their siblings.
  [[nodiscard]] std::optional<std::string> sharer_of(const TeamMember& member,
                                                     bool as_hyperthreads) const {
    const NodeId node = model_.recording.processes[member.process].node;
    const std::vector<Cpu>& cpus = model_.recording.nodes[node].cpus;
    const Weights own = cpus_of(model_, member.threads);
    std::map<std::string_view, double> shared;
    for (const Cpu& cpu : cpus) {
      if (!own.contains(cpu.id)) continue;
      for (const Cpu& other : cpus) {
        if (other.core != cpu.core || (other.id != cpu.id) != as_hyperthreads ||
            !users_.contains({node, other.id}))
          continue;
        for (const auto& [worker, share] : users_.at({node, other.id}))
          shared[worker->name] += std::min(share, own.at(cpu.id));
      }
    }
    shared.erase(member.name);
    if (shared.empty() || largest(shared).second <= 0.5) return std::nullopt;
    return std::string(largest(shared).first);
  }

  bool some_have_whole_cores(const Team& team) {
    if (!whole_cores_) {
      whole_cores_ = std::ranges::any_of(
          team.members, [&](const TeamMember& each) { return !sharer_of(each, true); });
    }
    return *whole_cores_;
  }

 private:
  const Model& model_;
  // By node and CPU.
  std::map<std::pair<int, int>, std::vector<std::pair<const Worker*, double>>> users_;
  std::optional<bool> whole_cores_;
};

std::optional<HotSpot> spot_of_excess(const Model& model, const Team& team,
                                      const TeamMember& late) {
  Weights own;
  Weights others;  // their mean
  for (const TeamMember& member : team.members) {
    for (const ThreadId thread : member.threads) {
      for (const Sample& sample : model.samples[thread]) {
        if (sample.kind == Sample::kWaiting || sample.is_import) continue;
        (&member == &late ? own : others)[sample.stack] +=
            sample.seconds / (&member == &late ? 1 : count_of(team.members) - 1);
      }
    }
  }
  return most_excessive(model, own, others);
}

Text work_reason(const Model& model, CpuUsers& users, const Team& team, const Lateness& late,
                 double own_s, double others_s) {
  const TeamMember& member = *late.member;
  Text reason = phrase("it computed for {}, and the others for {}", duration_text(own_s),
                       duration_text(others_s));
  const auto sharer = users.sharer_of(member, true);
  // Sharing a core makes the same work take up to twice the CPU time.
  if (sharer && own_s < 2 * others_s && users.some_have_whole_cores(team)) {
    return phrase("it shared a core with {}, as hyperthreads, so {}", *sharer, reason);
  }
  if (late.spot)
    return phrase("{}; {} of the difference was in {}", reason, percent_text(late.spot->share, 1),
                  hot_spot_text(*late.spot));
  Weights threads;
  for (const ThreadId thread : member.threads)
    threads[thread] = model.ledger.threads[thread].cpu_s();
  if (const auto spot = hottest_of(model, threads, {}))
    reason += phrase("; {} of that was in {}", percent_text(spot->share, 1), hot_spot_text(*spot));
  return reason;
}

void explain(const Model& model, CpuUsers& users, const Team& team, const Account& all,
             Lateness& late) {
  const TeamMember& member = *late.member;
  const Account own = account_of(model, member);
  const auto peers = static_cast<double>(team.members.size() - 1);
  Account others;
  others.add(all, 1 / peers);
  others.add(own, -1 / peers);
  const auto more = [&](State state) { return own.in[state] - others.in[state]; };
  const double own_work_s = own.in[kWorking] + own.in[kInKernel];
  const double work_s = more(kWorking) + more(kInKernel);
  // Queueing makes a member late even where the others queue as much, at other moments.
  const auto queued = [&](State state) { return own.in[state] - others.in[state] / 2; };
  const std::array<std::pair<double, std::string_view>, 7> causes = {{
      {kLeastExplained * member.caused_s / peers, "unknown"},
      {work_s, "work"},
      {queued(kBehindOwn) + queued(kMasked), "shared-cpu"},
      {queued(kBehindOthers), "outside-load"},
      {more(kThrottled), "quota"},
      {more(kOnStorage), "storage"},
      {more(kAsleep) + (team.of_ranks ? more(kOnWorker) + more(kOnLock) : 0), "sleep"},
  }};
  const auto& [seconds, cause] = *std::ranges::max_element(causes);
  late.cause = cause;
  late.spot = spot_of_excess(model, team, member);
  const std::string queue = duration_text(own.queue_s());
  if (cause == "work") {
    late.reason = work_reason(model, users, team, late, own_work_s, own_work_s - work_s);
  } else if (cause == "shared-cpu") {
    const auto sharer = users.sharer_of(member, false);
    late.reason = phrase("it shared a core with {}, and queued for {}",
                         sharer.value_or("other threads of the job"), queue);
  } else if (cause == "outside-load") {
    late.reason = phrase("other programs took its CPU, and it queued for {}", queue);
  } else if (cause == "quota") {
    late.reason = phrase("a CPU quota stopped it for {}", duration_text(own.in[kThrottled]));
  } else if (cause == "storage") {
    late.reason = phrase("it waited for storage {} longer than the others", duration_text(seconds));
  } else if (cause == "sleep") {
    late.reason =
        phrase("it slept or was blocked {} longer than the others", duration_text(seconds));
  }
}

}  // namespace

std::vector<Lateness> find_late_members(const Model& model, const Team& team) {
  std::vector<Lateness> list;
  if (team.members.size() < 2) return list;
  Account all;
  double waited_s = 0;
  double most_caused_s = 0;
  for (const TeamMember& member : team.members) {
    all.add(account_of(model, member));
    waited_s += member.waited_s;
    most_caused_s = std::max(most_caused_s, member.caused_s);
  }
  for (const TeamMember& member : team.members) {
    const double others_s =
        (waited_s - member.waited_s) / static_cast<double>(team.members.size() - 1);
    if (member.caused_s > 0 && member.caused_s * kMostNamed >= most_caused_s)
      list.push_back({&member, member.waited_s < kHardlyWaits * others_s});
  }
  if (std::ranges::any_of(list, &Lateness::always))
    std::erase_if(list, [](const Lateness& each) { return !each.always; });
  std::ranges::stable_sort(list, std::greater(), [](auto& each) { return each.member->caused_s; });
  list.resize(std::min(list.size(), kMostNamed));
  CpuUsers users(model);
  for (Lateness& late : list) explain(model, users, team, all, late);
  return list;
}

}  // namespace perfwrap::model
