// memory-contention: counters show each worker slowing as more of them share a cache or memory bus.

#include "analyzer/ledger/memory.h"
#include "analyzer/ledger/occupancy.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

// Each side of the comparison needs this much of a thread's CPU time.
constexpr double kLeastCpuS = 1;
constexpr double kLeastSlowdown = 1.15;
// The same work misses no less when it is crowded. Less, or far more, is another phase of the
// program.
constexpr double kLeastMissRatio = 0.8, kMostMissRatio = 5;

struct Counts {
  double cycles = 0, instructions = 0, misses = 0, cpu_s = 0;
  double running = 0;  // the job's threads on a CPU; in a sum, weighted by cpu_s

  [[nodiscard]] double miss_rate() const { return 1000 * misses / instructions; }
};

// How many of the job's threads were on a CPU, on average. Nothing while cores ran two of them:
// that is smt-sharing.
using RunningThreads = std::map<std::pair<int, int>, std::optional<double>>;  // by node and window
std::optional<double> running_between(const Model& model, RunningThreads& known, NodeId node,
                                      int64_t from_ns, int64_t until_ns) {
  double running = 0;
  bool shared = false;
  model.ledger.windows.spread(from_ns, until_ns, [&](int at, double share) {
    const auto [entry, is_new] = known.try_emplace({node, at});
    if (is_new) {
      const model::NodeWindow& window = model.ledger.nodes[node][at];
      const model::Sharing sharing = model::measure_sharing(model, node, window);
      double useful_s = 0;
      for (const model::Slice& slice : window.slices) useful_s += slice.useful_s();
      if (sharing.shared_s <= model::kNotableShare * sharing.job_s)
        entry->second = useful_s / model.ledger.windows.length_s;
    }
    running += share * entry->second.value_or(0);
    shared = shared || !entry->second;
  });
  return shared ? std::nullopt : std::optional(running);
}

struct Stretch {
  int64_t from_ns = 0, until_ns = 0;
  Counts counts;
};

std::vector<Stretch> stretches_of(const Model& model, RunningThreads& known, int index) {
  const Thread& thread = model.recording.threads[index];
  const auto columns = model::find_counter_columns(thread);
  if (!columns) return {};
  const auto [cycles, instructions, misses] = *columns;
  std::vector<Stretch> stretches;
  for (size_t i = 1; i < thread.counter_samples.size(); ++i) {
    const spool::CounterSample& from = thread.counter_samples[i - 1];
    const spool::CounterSample& to = thread.counter_samples[i];
    const auto grown = [&](ptrdiff_t at) {
      return static_cast<double>(to.values[at]) - static_cast<double>(from.values[at]);
    };
    const auto running = running_between(model, known, model.recording.process_of(index).node,
                                         from.time_ns, to.time_ns);
    if (!running || grown(instructions) <= 0 || grown(cycles) <= 0) continue;
    stretches.push_back({from.time_ns,
                         to.time_ns,
                         {grown(cycles), grown(instructions), grown(misses),
                          static_cast<double>(to.cpu_ns - from.cpu_ns) / 1e9, *running}});
  }
  return stretches;
}

void add(Counts& to, const Counts& more) {
  to = {to.cycles + more.cycles, to.instructions + more.instructions, to.misses + more.misses,
        to.cpu_s + more.cpu_s, to.running + more.running * more.cpu_s};
}

Answer memory_contention(const Situation& situation) {
  const Model& model = situation.model;
  if (model.workers.list.size() < 2) return Clear{};
  std::map<int, std::vector<Stretch>> by_thread;
  RunningThreads known;
  double most_running = 0;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (!model.workers.is_active[thread]) continue;
    for (const Stretch& each : by_thread[thread] = stretches_of(model, known, thread))
      most_running = std::max(most_running, each.counts.running);
  }
  if (most_running == 0)
    return CannotJudge{
        "it needs counters of cycles, instructions and cache misses, on cores that run one thread "
        "each"};
  const auto is_crowded = [&](const Stretch& each) {
    return each.counts.running >= 0.8 * most_running;
  };
  Counts all;
  Counts quiet;
  Counts crowded;
  for (const auto& [thread, stretches] : by_thread) {
    std::array<Counts, 2> own;
    for (const Stretch& each : stretches) {
      add(all, each.counts);
      if (is_crowded(each) || each.counts.running <= 0.55 * most_running)
        add(own[is_crowded(each) ? 1 : 0], each.counts);
    }
    if (std::min(own[0].cpu_s, own[1].cpu_s) < kLeastCpuS) continue;
    for (Counts& each : own) each.running /= each.cpu_s;
    add(quiet, own[0]);
    add(crowded, own[1]);
  }
  if (all.miss_rate() < model::kLeastMisses) return Clear{};
  if (quiet.cpu_s == 0)
    return CannotJudge{
        "the workers miss the cache often, but none ran both in a crowd and nearly alone; compare "
        "a run with fewer"};
  const double slowdown =
      crowded.cycles / crowded.instructions / (quiet.cycles / quiet.instructions);
  if (slowdown < kLeastSlowdown ||
      crowded.miss_rate() < std::max(model::kLeastMisses, kLeastMissRatio * quiet.miss_rate()))
    return Clear{};
  if (crowded.miss_rate() > kMostMissRatio * quiet.miss_rate())
    return CannotJudge{
        "the workers did other work while few of them ran, so the two cannot be compared"};
  std::map<std::pair<int, int>, double> slowed;  // shares of the CPU time, by thread and window
  for (const auto& [thread, stretches] : by_thread) {
    for (const Stretch& each : stretches) {
      if (!is_crowded(each)) continue;
      model.ledger.windows.spread(
          each.from_ns, each.until_ns, [&, own = thread](int at, double share) {
            const model::Slice* slice = model.slice(own, at);
            if (slice != nullptr && slice->account.cpu_s() > 0)
              slowed[{own, at}] += share * each.counts.cpu_s / slice->account.cpu_s();
          });
    }
  }
  const double few = quiet.running / quiet.cpu_s;
  return Found{
      .change = model::scaled(model::on_cpu() * model::by_window(model, slowed), 1 / slowdown),
      .finding =
          Finding{.summary = phrase("Each worker runs {} slower when {:.0f} of them share the "
                                    "caches and memory than when {}.",
                                    factor_text(slowdown), crowded.running / crowded.cpu_s,
                                    few < 1.5 ? "1 runs alone" : phrase("{:.0f} do", few)),
                  .evidence = {phrase(
                      "The same threads then finish {:.2f} instructions a cycle instead of {:.2f}, "
                      "and miss the cache {:.1f} times in 1,000 instructions against {:.1f}.",
                      crowded.instructions / crowded.cycles, quiet.instructions / quiet.cycles,
                      crowded.miss_rate(), quiet.miss_rate())},
                  .basis = Basis::Modelled,
                  .fix = launch_fix(
                      "Spread the workers over more sockets or nodes, or shrink the data that "
                      "each one goes through. More workers on this node will gain little.")},
      .doubt = {0.5, 1}};
}

}  // namespace

extern const Rule kMemoryContentionRule{memory_contention, kSomeWork, kFaultOfProgram};

}  // namespace perfwrap::rules
