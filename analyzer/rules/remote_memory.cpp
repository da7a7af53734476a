// remote-memory: threads run far from their pages.

#include <numeric>

#include "analyzer/ledger/memory.h"
#include "analyzer/rules/rule.h"

namespace perfwrap::rules {
namespace {

// A page on another socket takes about half as long again to reach. How much of its time a program
// waits for memory is unknown without counters: a third is usual for one that has this much.
constexpr double kRemotePenalty = 0.5, kUsualMemoryShare = 1.0 / 3;
// Of a process's pages. Shared libraries and a few moves by the scheduler leave some remote anyway.
constexpr double kLeastRemoteShare = 0.4;
constexpr double kLeastPages = 20;
// Pages that are spread more evenly were interleaved, or first written by the threads that use
// them.
constexpr double kLeastOnOneSocket = 0.7;

// Shares of the process's CPU time between two times, by NUMA node.
Weights where_it_ran(const Model& model, const Process& process, int64_t from_ns,
                     int64_t until_ns) {
  std::map<int64_t, int> node_of;
  for (const Cpu& cpu : model.recording.nodes[process.node].cpus) node_of[cpu.id] = cpu.numa_node;
  Weights nodes;
  double total = 0;
  for (const ThreadId thread : process.threads) {
    const auto& samples = model.recording.threads[thread].samples;
    for (size_t i = 1; i < samples.size(); ++i) {
      if (samples[i].time_ns <= from_ns || samples[i].time_ns > until_ns ||
          !node_of.contains(samples[i].last_cpu))
        continue;
      const auto ran = static_cast<double>(samples[i].cpu_ns - samples[i - 1].cpu_ns);
      nodes[node_of[samples[i].last_cpu]] += ran;
      total += ran;
    }
  }
  if (total <= 0) return {};
  for (auto& [node, share] : nodes) share /= total;
  return nodes;
}

bool may_wait_for_memory(const Thread& thread) {
  const auto columns = model::find_counter_columns(thread);
  if (!columns || thread.counter_samples.empty()) return true;
  const spool::Numbers& totals = thread.counter_samples.back().values;
  return 1000 * static_cast<double>(totals[columns->misses]) >=
         model::kLeastMisses * static_cast<double>(totals[columns->instructions]);
}

struct Distance {
  int64_t from_ns = 0, until_ns = 0;
  double remote = 0;  // the least share of pages that cannot be near whoever uses them
  int ran_on = 0, pages_on = 0;
};

std::vector<Distance> distances_of(const Model& model, const Process& process) {
  std::vector<Distance> distances;
  const auto socket_of = [&cpus = model.recording.nodes[process.node].cpus](int node) {
    const auto found = std::ranges::find(cpus, node, &Cpu::numa_node);
    return found != cpus.end() ? found->package : kNone;
  };
  const auto& samples = process.page_samples;
  for (size_t i = 0; i < samples.size(); ++i) {
    const spool::Numbers& pages = samples[i].pages;
    const double all = std::accumulate(pages.begin(), pages.end(), 0.0);
    Distance distance{samples[i].time_ns,
                      i + 1 < samples.size() ? samples[i + 1].time_ns
                                             : model.recording.threads[process.threads[0]].end_ns(),
                      1};
    const Weights ran = where_it_ran(model, process, distance.from_ns, distance.until_ns);
    if (all < kLeastPages || ran.empty()) continue;
    // The NUMA nodes of one socket are close.
    Weights pages_by_socket;
    Weights time_by_socket;
    for (int node = 0; node < count_of(pages); ++node)
      pages_by_socket[socket_of(node)] += static_cast<double>(pages[node]) / all;
    for (const auto& [node, share] : ran) time_by_socket[socket_of(node)] += share;
    distance.pages_on = static_cast<int>(std::ranges::max_element(pages) - pages.begin());
    if (pages_by_socket[socket_of(distance.pages_on)] < kLeastOnOneSocket) continue;
    for (const auto& [socket, share] : time_by_socket)
      distance.remote -= std::min(share, pages_by_socket[socket]);
    double most = 0;
    for (const auto& [node, share] : ran) {
      if (socket_of(node) == socket_of(distance.pages_on) || share <= most) continue;
      distance.ran_on = node;
      most = share;
    }
    if (distance.remote >= kLeastRemoteShare) distances.push_back(distance);
  }
  return distances;
}

Answer remote_memory(const Situation& situation) {
  const Model& model = situation.model;
  const Windows& windows = model.ledger.windows;
  constexpr double kSlowdown = kUsualMemoryShare * kRemotePenalty;
  constexpr double kUsualLoss = kSlowdown / (1 + kSlowdown),
                   kMostLoss = kRemotePenalty / (1 + kRemotePenalty);
  std::map<std::pair<int, int>, double> remote;  // shares of the CPU time, by thread and window
  std::map<int, std::vector<Distance>> by_process;
  double worst_s = 0;
  std::pair<const model::Worker*, Distance> worst;
  for (const model::Worker& worker : model.workers.list) {
    for (const ThreadId thread : worker.threads) {
      const int process = model.recording.threads[thread].process;
      if (!model.workers.is_active[thread] || !may_wait_for_memory(model.recording.threads[thread]))
        continue;
      if (!by_process.contains(process))
        by_process[process] = distances_of(model, model.recording.processes[process]);
      for (const Distance& distance : by_process[process]) {
        double lost_s = 0;
        for (int at = windows.at(distance.from_ns); at <= windows.at(distance.until_ns); ++at) {
          const model::Slice* slice = model.slice(thread, at);
          if (slice == nullptr) continue;
          const double own_s = slice->account.in[model::kWorking] *
                               windows.overlap_s(at, distance.from_ns, distance.until_ns) /
                               windows.length_s * distance.remote * kUsualLoss;
          remote[{thread, at}] += own_s / std::max(slice->account.cpu_s(), 1e-9);
          lost_s += own_s;
        }
        if (lost_s > worst_s) worst = {&worker, distance};
        worst_s = std::max(worst_s, lost_s);
      }
    }
  }
  if (worst.first == nullptr) return Clear{};
  const auto& [worker, distance] = worst;
  const Process& process = model.recording.processes[worker->process];
  Finding finding{
      .summary =
          phrase("{} runs far from its memory: {} of its pages are on another NUMA node.",
                 worker->kind == model::WorkerKind::Thread ? program_name(process.program())
                                                           : capitalised(worker->name),
                 distance.remote > 0.99 ? "all" : "at least " + percent_text(distance.remote, 1)),
      .evidence = {phrase("It ran on NUMA node {}, and most of its {} lie on node {}.",
                          distance.ran_on,
                          bytes_text(static_cast<double>(process.totals.peak_memory_bytes)),
                          distance.pages_on),
                   "A page stays where it was first written. What that costs depends on how much "
                   "of the time the program waits for memory."},
      .basis = Basis::Modelled,
      .fix = launch_fix(
          "Bind each worker to its cores before it allocates, and let it fill its own data. "
          "For data that all of them share, spread the pages with numactl --interleave=all.")};
  return Found{model::scaled(model::on_cpu() * model::by_window(model, remote), 0),
               finding,
               std::nullopt,
               {0.1, kMostLoss / kUsualLoss}};
}

}  // namespace

extern const Rule kRemoteMemoryRule{remote_memory};

}  // namespace perfwrap::rules
