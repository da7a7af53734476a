#include "gui/model/cpu_use.h"

#include <fmt/core.h>

#include "base/figures.h"

namespace perfwrap::gui {
namespace {

// Of a CPU. Less is the noise of helpers and daemons.
constexpr double kNoticeable = 0.05;
// Threads in the queue of a core, on average. From here on it rounds to one.
constexpr double kCrowded = 0.5;

struct Visit {
  int64_t start_ns = 0, end_ns = 0;
  int thread = kNone;  // none: a window in which the CPU was watched
  float on_cpu = 0;    // in a window, by outsiders
  float queued = 0;    // in a window, the share that was watched
};

struct NodeVisits {
  std::map<int, std::vector<Visit>> by_cpu;

  [[nodiscard]] size_t bytes() const {
    size_t total = 0;
    for (const auto& [cpu, visits] : by_cpu) total += bytes_of(visits);
    return total;
  }
};

void add_windows(NodeVisits& visits, const Run& run, int node) {
  db::Statement row = run.database.prepare(
      "SELECT cpu, start_s, end_s, (others_s + taken_s) / (end_s - start_s), "
      "observed_s / (end_s - start_s) FROM cpu_use JOIN windows ON id = window_id WHERE node = ?");
  for (row.bind(node); row.step();) {
    const auto share = [&](int column) {
      return static_cast<float>(std::clamp(row.real(column), 0.0, 1.0));
    };
    visits.by_cpu[static_cast<int>(row.integer(0))].push_back(
        {to_nanoseconds(row.real(1)), to_nanoseconds(row.real(2)), kNone, share(3), share(4)});
  }
}

std::shared_ptr<const NodeVisits> visits_to(Source& source, int node, const Stop& stop) {
  return source.cache().find_or({Topic::Visits, {node}}, [&] {
    NodeVisits visits;
    for (const int thread : source.run().nodes[node].threads) {
      stop.check();
      const auto life = source.stretches(thread);
      for (const timeline::Stretch& each : *life) {
        if (each.cpu < 0 || each.on_cpu() + each.queued() <= 0) continue;
        visits.by_cpu[each.cpu].push_back(
            {each.start_ns, each.end_ns, thread, each.on_cpu(), each.queued()});
      }
    }
    add_windows(visits, source.run(), node);
    return visits;
  });
}

std::span<const Visit> visits_on(const NodeVisits& visits, int cpu) {
  const auto found = visits.by_cpu.find(cpu);
  return found != visits.by_cpu.end() ? std::span(found->second) : std::span<const Visit>();
}

CpuLoad load_of(const Run& run, std::span<const Visit> visits, Range range) {
  struct Use {
    CpuLoad::ThreadLoad load;
    double wanted = 0;
  };
  CpuLoad load;
  std::map<std::pair<int, int>, Use> uses;  // by worker, or by process
  for (const Visit& visit : visits) {
    const int64_t inside_ns = range.overlap_ns(visit.start_ns, visit.end_ns);
    if (inside_ns == 0) continue;
    const double share = static_cast<double>(inside_ns) / static_cast<double>(range.length_ns());
    (visit.thread == kNone ? load.outsiders : load.job) += share * visit.on_cpu;
    (visit.thread == kNone ? load.watched : load.queued) += share * visit.queued;
    if (visit.thread == kNone) continue;
    const Run::Thread& thread = run.threads[visit.thread];
    Use& use = uses[{thread.worker, thread.worker != kNone ? 0 : thread.process}];
    use = {{visit.thread, use.load.on_cpu + share * visit.on_cpu},
           use.wanted + share * (visit.on_cpu + visit.queued)};
  }
  double most = 0;
  for (const auto& [who, use] : uses) most = std::max(most, use.wanted);
  size_t workers = 0;
  for (const auto& [who, use] : uses) {
    load.threads.push_back(use.load);
    if (who.first != kNone && use.wanted >= kNoticeable * most) ++workers;
  }
  std::ranges::stable_sort(load.threads, std::greater(), &CpuLoad::ThreadLoad::on_cpu);
  for (const CpuLoad::ThreadLoad& each : load.threads) {
    const int worker = run.threads[each.thread].worker;
    if (worker != kNone && load.workers.size() < workers) load.workers.push_back(worker);
  }
  return load;
}

}  // namespace

CpuTile cpu_tile(Source& source, int node, int cpu, TileId id, const Stop& stop) {
  const auto visits = visits_to(source, node, stop);
  const float per_ns = 1 / static_cast<float>(int64_t{1} << id.shift);
  CpuTile tile{};
  for (const Visit& visit : visits_on(*visits, cpu)) {
    const int64_t to_ns = std::min(visit.end_ns, id.end_ns());
    int64_t from_ns = std::max(visit.start_ns, id.start_ns());
    if (from_ns >= to_ns) continue;
    const bool is_window = visit.thread == kNone;
    const size_t channel =
        is_window ? size_t{kOutsiders} : channel_of(source.run().threads[visit.thread].worker);
    for (int64_t bin = from_ns >> id.shift; from_ns < to_ns; ++bin) {
      const int64_t edge_ns = std::min((bin + 1) << id.shift, to_ns);
      const float share = static_cast<float>(edge_ns - from_ns) * per_ns;
      tile[bin - id.first_bin()][channel] += share * visit.on_cpu;
      tile[bin - id.first_bin()][is_window ? kWatched : kQueued] += share * visit.queued;
      from_ns = edge_ns;
    }
  }
  return tile;
}

NodeLoad node_load(Source& source, int node, Range range, const Stop& stop) {
  const auto visits = visits_to(source, node, stop);
  NodeLoad load;
  for (const Run::Cpu& cpu : source.run().nodes[node].cpus)
    load.cpus[cpu.id] = load_of(source.run(), visits_on(*visits, cpu.id), range);
  return load;
}

CoreUse use_of(const Run& run, const NodeLoad& load, CpuGroup cpus) {
  CpuLoad all;
  std::set<int> workers;
  const CpuLoad::ThreadLoad* busiest = nullptr;
  for (const Run::Cpu& cpu : cpus) {
    const CpuLoad& one = load.cpus.at(cpu.id);
    for (auto part : {&CpuLoad::job, &CpuLoad::queued, &CpuLoad::outsiders, &CpuLoad::watched})
      all.*part += one.*part;
    if (one.job < kNoticeable) continue;
    if (busiest == nullptr || one.threads[0].on_cpu > busiest->on_cpu) busiest = one.threads.data();
    workers.insert(one.workers.begin(), one.workers.end());
  }
  if (busiest == nullptr) {
    if (all.outsiders >= 2 * kNoticeable) return {{"other programs", "others"}};
    if (std::ranges::none_of(cpus, &Run::Cpu::allocated)) return {{"not the job's", "-"}};
    return {all.watched > 0 ? Strings{"idle"} : Strings{"not watched", "?"}};
  }
  const std::string who = workers.size() > 1 ? count_text(workers.size(), "worker")
                                             : run.name_of_thread(busiest->thread);
  CoreUse use{{who}, true, all.queued >= kCrowded};
  if (use.is_crowded)
    use.texts.insert(use.texts.begin(),
                     fmt::format("{}, {:.0f} queued", who, std::max(all.queued, 1.0)));
  if (workers.size() > 1) use.texts.push_back(fmt::format("{} ×", workers.size()));
  // The end of a worker's name tells it from the others.
  for (size_t at = 0; workers.size() == 1 && (at = who.find(' ', at)) != std::string::npos;)
    use.texts.push_back(who.substr(++at));
  return use;
}

std::vector<int> threads_on(const Run& run, const CpuLoad& load) {
  std::vector<int> threads;
  for (const int worker : load.workers) {
    const std::span<const int> members = run.members({Lane::kWorker, worker});
    threads.insert(threads.end(), members.begin(), members.end());
  }
  if (threads.empty() && !load.threads.empty()) threads.push_back(load.threads[0].thread);
  return threads;
}

CpuSet masks_in(const Run& run, int node, std::span<const int> threads, Range range) {
  std::map<int, std::string> at_start;
  std::set<std::string> masks;
  for (db::Statement row = run.database.prepare(
           "SELECT thread, time_s, cpus FROM masks ORDER BY thread, time_s, rowid");
       row.step();) {
    const auto thread = static_cast<int>(row.integer(0));
    if (!std::ranges::binary_search(threads, thread) || run.threads[thread].node != node) continue;
    // Over the whole run, the moment before a launcher binds its ranks is not what anyone means.
    if (run.is_whole(range)) {
      masks.insert(run.threads[thread].mask);
    } else if (const int64_t time_ns = to_nanoseconds(row.real(1)); time_ns <= range.from_ns) {
      at_start[thread] = row.text(2);
    } else if (time_ns < range.to_ns) {
      masks.insert(row.text(2));
    }
  }
  for (const auto& [thread, mask] : at_start) masks.insert(mask);
  CpuSet all;
  for (const std::string& mask : masks) all.add(CpuSet::parse(mask));
  return all;
}

}  // namespace perfwrap::gui
