#include "gui/model/topology.h"

#include <fmt/core.h>

#include <cmath>

#include "base/figures.h"

namespace perfwrap::gui {
namespace {

// A core's size, in lines of text.
constexpr int kWidestCore = 11, kNarrowestCore = 3;
constexpr float kHighestCore = 8, kLowestCore = 3;

// Runs of CPUs that have this in common. One whose core is unknown is a core of its own.
std::vector<CpuGroup> group_cpus(CpuGroup cpus, int Run::Cpu::*by) {
  std::vector<CpuGroup> groups;
  for (size_t first = 0, end = 1; first < cpus.size(); first = end++) {
    const bool is_alone = by == &Run::Cpu::core && cpus[first].core == kNone;
    while (!is_alone && end < cpus.size() && cpus[end].*by == cpus[first].*by) ++end;
    groups.push_back(cpus.subspan(first, end - first));
  }
  return groups;
}

std::string numbered(const char* noun, int number) {
  return number == kNone ? fmt::format("{} unknown", noun) : fmt::format("{} {}", noun, number);
}

class Mapper {
 public:
  Mapper(float core_width, float core_height, float line)
      : core_width_(core_width),
        core_height_(core_height),
        line_(line),
        gap_(std::round(line / 3)) {}

  NodeMap map(const Run::Node& node, float width) {
    for (const CpuGroup socket : group_cpus(node.cpus, &Run::Cpu::package)) {
      const std::vector<CpuGroup> domains = group_cpus(socket, &Run::Cpu::numa_node);
      std::string title = numbered("Socket", socket[0].package);
      if (domains.size() == 1) title += ", " + numbered("NUMA domain", socket[0].numa_node);
      const size_t frame = open(0, width, title);
      for (const CpuGroup domain : domains) {
        if (domains.size() == 1) {
          add_cores(domain, gap_, width - 2 * gap_);
          continue;
        }
        const size_t inner =
            open(gap_, width - 2 * gap_, numbered("NUMA domain", domain[0].numa_node));
        add_cores(domain, 2 * gap_, width - 4 * gap_);
        close(inner);
      }
      close(frame);
    }
    return std::move(map_);
  }

 private:
  size_t open(float x, float width, const std::string& title) {
    map_.frames.push_back({{x, map_.height, width, 0}, title});
    map_.height += line_ + gap_;
    return map_.frames.size() - 1;
  }

  void close(size_t frame) {
    map_.frames[frame].box.height = map_.height - map_.frames[frame].box.y;
    map_.height += gap_;
  }

  void add_cores(CpuGroup cpus, float x, float width) {
    const std::vector<CpuGroup> cores = group_cpus(cpus, &Run::Cpu::core);
    const auto most = static_cast<size_t>(std::max((width + gap_) / (core_width_ + gap_), 1.0F));
    // Rows of equal length look like the chip that they are.
    const size_t rows = (cores.size() + most - 1) / most;
    const size_t across = (cores.size() + rows - 1) / rows;
    const float step = std::floor(
        std::min((width + gap_) / static_cast<float>(across), kWidestCore * line_ + gap_));
    for (size_t at = 0; at < cores.size(); ++at) {
      map_.cores.push_back(
          {{x + static_cast<float>(at % across) * step, map_.height, step - gap_, core_height_},
           cores[at]});
      if ((at + 1) % across == 0 || at + 1 == cores.size()) map_.height += core_height_ + gap_;
    }
  }

  float core_width_, core_height_, line_, gap_;
  NodeMap map_;
};

}  // namespace

std::string core_name(CpuGroup core) {
  Strings numbers;
  for (const Run::Cpu& cpu : core) numbers.push_back(std::to_string(cpu.id));
  return fmt::format("CPU{} {}", core.size() > 1 ? "s" : "", join(numbers, ", "));
}

std::string node_title(const Run::Node& node) {
  const size_t cores = group_cpus(node.cpus, &Run::Cpu::core).size();
  Strings facts = {count_text(cores, "core")};
  if (cores != node.cpus.size()) facts.push_back(count_text(node.cpus.size(), "hyperthread"));
  facts.push_back(count_text(node.workers.size(), "worker"));
  return node.host + ": " + (node.cpus.empty() ? "its CPUs are unknown" : join(facts, ", "));
}

std::vector<CpuRow> cpu_rows(const Run& run) {
  std::vector<CpuRow> rows;
  for (const int id : run.node_order) {
    const Run::Node& node = run.nodes[id];
    std::map<int, float> crowds;
    for (const int worker : node.workers) {
      const CpuSet mask = CpuSet::parse(run.threads[run.members({Lane::kWorker, worker})[0]].mask);
      for (const int cpu : mask) crowds[cpu] += 1 / static_cast<float>(mask.size());
    }
    rows.push_back({id, node_title(node)});
    const std::vector<CpuGroup> sockets = group_cpus(node.cpus, &Run::Cpu::package);
    for (const CpuGroup socket : sockets) {
      if (sockets.size() > 1) rows.push_back({id, numbered("Socket", socket[0].package)});
      for (const CpuGroup core : group_cpus(socket, &Run::Cpu::core))
        rows.push_back({id, "", core, crowds[core[0].id]});
    }
  }
  return rows;
}

NodeMap map_node(const Run::Node& node, float width, float height, float line) {
  // The width that leaves the cores the most area. Their height then takes what is left.
  NodeMap best;
  float best_area = 0;
  for (int lines = kNarrowestCore; lines <= kWidestCore; ++lines) {
    const auto map_with = [&](float core_height) {
      return Mapper(static_cast<float>(lines) * line, core_height, line).map(node, width);
    };
    NodeMap flat = map_with(0);
    if (flat.cores.empty()) return flat;
    const float rows = map_with(1).height - flat.height;
    const float core_width = flat.cores[0].box.width;
    const float fitting =
        std::floor(std::min({(height - flat.height) / rows, core_width, kHighestCore * line}));
    const float area = fitting * std::min(core_width, 2 * fitting);
    if (lines > kNarrowestCore && (fitting < kLowestCore * line || area <= best_area)) continue;
    best = map_with(std::max(fitting, std::round(kLowestCore * line)));
    best_area = area;
  }
  return best;
}

}  // namespace perfwrap::gui
