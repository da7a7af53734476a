// Which CPUs the workers were allowed on, and which they used.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"

namespace perfwrap::render {
namespace {

constexpr size_t kMostNodes = 12;
constexpr double kCell = 24, kGap = 2.5, kSocketGap = 10;
// From this many workers for each CPU, they cannot all run.
constexpr double kCrowded = 1.25;

struct NodeMap {
  const db::Overview::Node* node = nullptr;
  std::map<int64_t, double> workers_on;  // by CPU: each worker is spread evenly over its mask
  double workers = 0, most = 0;
};

std::vector<NodeMap> maps_of(const db::Report& report) {
  // By host: how many workers have each.
  std::map<std::string, std::map<std::string, double>> masks;
  for (const db::Report::Worker& worker : report.workers)
    ++masks[worker.host][worker.cpus.value_or("")];
  std::vector<NodeMap> maps;
  for (const db::Overview::Node& node : report.overview.nodes) {
    NodeMap& map = maps.emplace_back(NodeMap{&node});
    for (const auto& [text, count] : masks[node.host]) {
      const CpuSet mask = CpuSet::parse(text);
      map.workers += count;
      for (const db::Overview::Cpu& cpu : node.cpus) {
        if (mask.contains(static_cast<int>(cpu.id)))
          map.most = std::max(map.most, map.workers_on[cpu.id] += count / mask.size());
      }
    }
  }
  if (maps.size() > kMostNodes) std::ranges::stable_sort(maps, std::greater(), &NodeMap::most);
  return maps;
}

void draw_cpu(Svg& svg, Point at, const db::Overview::Cpu& cpu, double workers) {
  const double used = cpu.observed_s > 0 ? std::clamp(cpu.job_s / cpu.observed_s, 0.0, 1.0) : 0;
  const std::string tip =
      fmt::format("CPU {}: {}{}, {}", cpu.id, cpu.allocated ? "" : "not the job's, ",
                  count_text(workers, "worker"),
                  cpu.observed_s > 0 ? percent_text(used, 1) + " used by the job" : "not watched");
  svg.rect(at, {kCell, kCell}, cpu.allocated ? "idle" : "foreign", tip);
  svg.rect({at.x, at.y + kCell * (1 - used)}, {kCell, kCell * used},
           workers >= kCrowded ? "crowded" : "busy", tip);
  if (workers < 0.05) return;
  const bool is_whole = workers >= 9.5 || std::abs(workers - std::round(workers)) < 0.05;
  svg.text({at.x + kCell / 2, at.y + kCell / 2}, fmt::format("{:.{}f}", workers, is_whole ? 0 : 1),
           Svg::Anchor::Middle, used > 0.6 ? "small dark" : "small");
}

// Each core is a column of its hardware threads. Returns where the next node starts.
double draw_node(Svg& svg, const NodeMap& map, double top) {
  svg.text({0, top + 9}, map.node->host + ": " + count_text(map.workers, "worker"));
  Point at{1, top + 20};
  double row_top = at.y;
  double bottom = at.y;
  const db::Overview::Cpu* last = nullptr;
  for (const db::Overview::Cpu& cpu : map.node->cpus) {
    if (last != nullptr && cpu.core && cpu.core == last->core) {
      at.y += kCell + 1;
    } else if (last != nullptr) {
      at.x += kCell + (cpu.package != last->package ? kSocketGap : kGap);
      if (at.x + kCell > Svg::kWidth) {
        at.x = 1;
        row_top = bottom + 2 * kGap;
      }
      at.y = row_top;
    }
    const auto workers = map.workers_on.find(cpu.id);
    draw_cpu(svg, at, cpu, workers != map.workers_on.end() ? workers->second : 0);
    bottom = std::max(bottom, at.y + kCell);
    last = &cpu;
  }
  return bottom + 8;
}

}  // namespace

Figure placement_figure(const db::Report& report) {
  const std::vector<NodeMap> maps = maps_of(report);
  Svg svg;
  double y = 4;
  for (size_t i = 0; i < std::min(maps.size(), kMostNodes); ++i) y = draw_node(svg, maps[i], y);
  const std::string title = "Where the workers ran";
  return {
      title,
      svg.finish(y, title),
      "Each square is a CPU, filled as far as the job used it; those of one core are above each "
      "other. The number is how many workers fall to it." +
          (maps.size() > kMostNodes
               ? fmt::format(" These are the {} most crowded of {} nodes.", kMostNodes, maps.size())
               : ""),
      {{"busy", "used"},
       {"crowded", "used, by more workers than fit"},
       {"idle", "not used"},
       {"foreign", "not given to the job"}}};
}

}  // namespace perfwrap::render
