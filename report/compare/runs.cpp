#include "report/compare/runs.h"

#include <set>

#include "analyzer/ingest/recording.h"

namespace perfwrap::compare {
namespace {

// Seeds and neighbours make runs of one job differ by less.
constexpr double kOutlierFactor = 1.5, kSlowNodeFactor = 1.2;
// Of two, neither is the usual one.
constexpr size_t kLeastAlike = 3;

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

using Alike = std::vector<const ListedRun*>;

// Only those that ran to their end.
std::map<std::string, Alike> by_command(const std::vector<ListedRun>& runs) {
  std::map<std::string, Alike> groups;
  for (const ListedRun& run : runs) {
    if (run.report && run.report->run.exit_status == 0) {
      groups[without_digits(join(run.report->run.command, " ")) + run.report->run.workers]
          .push_back(&run);
    }
  }
  std::erase_if(groups, [](const auto& each) { return each.second.size() < kLeastAlike; });
  return groups;
}

std::vector<RunTable::Cause> find_causes(const std::vector<ListedRun>& runs) {
  std::vector<RunTable::Cause> causes;
  for (const ListedRun& run : runs) {
    if (!run.report) continue;
    for (const Finding& finding : run.report->verdict.findings) {
      auto cause = std::ranges::find(causes, finding.rule, &RunTable::Cause::rule);
      if (cause == causes.end()) cause = causes.insert(cause, {finding.rule});
      cause->runs.push_back(run.name);
      cause->lost_s += finding.lost_s.value_or(0);
    }
  }
  std::ranges::stable_sort(causes, std::greater(), [](const RunTable::Cause& each) {
    return std::pair(each.runs.size(), each.lost_s);
  });
  return causes;
}

void add_outliers(RunTable& table, const Alike& alike) {
  std::vector<double> times_s;
  for (const ListedRun* run : alike) times_s.push_back(run->report->run.wall_s);
  const double median_s = median_of(times_s);
  for (const ListedRun* run : alike) {
    const double wall_s = run->report->run.wall_s;
    if (wall_s > kOutlierFactor * median_s || kOutlierFactor * wall_s < median_s)
      table.outliers.push_back({run->name, wall_s, median_s});
  }
}

void add_node(RunTable& table, const RunTable::SlowNode& node) {
  if (node.factor >= kSlowNodeFactor &&
      std::ranges::count(table.slow_nodes, node.host, &RunTable::SlowNode::host) == 0)
    table.slow_nodes.push_back(node);
}

// One slow run may be its seed's fault, so each of several must be slow.
void add_nodes_by_time(RunTable& table, const Alike& alike) {
  std::map<std::string, std::set<const ListedRun*>> runs_on;
  for (const ListedRun* run : alike) {
    for (const db::Report::Host& host : run->report->run.hosts) runs_on[host.name].insert(run);
  }
  for (const auto& [host, own] : runs_on) {
    std::vector<double> here_s;
    std::vector<double> elsewhere_s;
    for (const ListedRun* run : alike)
      (own.contains(run) ? here_s : elsewhere_s).push_back(run->report->run.wall_s);
    if (here_s.size() < 2 || elsewhere_s.size() < 2) continue;
    const double usual_s = median_of(elsewhere_s);
    if (usual_s > 0 && std::ranges::min(here_s) >= kSlowNodeFactor * usual_s)
      add_node(table, {host, median_of(here_s) / usual_s});
  }
}

void add_nodes_by_probe(RunTable& table) {
  std::map<int64_t, std::map<std::string, std::vector<double>>> probes_ns;  // by version and host
  for (const ListedRun& run : table.runs) {
    if (!run.report) continue;
    for (const db::Report::Host& host : run.report->run.hosts) {
      if (host.probe_ns > 0)
        probes_ns[run.report->run.probe_version.value_or(0)][host.name].push_back(host.probe_ns);
    }
  }
  for (const auto& [version, hosts] : probes_ns) {
    if (hosts.size() < kLeastAlike) continue;
    std::vector<double> usual_ns;
    for (const auto& [host, own_ns] : hosts) usual_ns.push_back(median_of(own_ns));
    const double median_ns = median_of(usual_ns);
    for (const auto& [host, own_ns] : hosts)
      add_node(table, {host, median_of(own_ns) / median_ns, true});
  }
}

int64_t count_missing_tasks(const std::vector<ListedRun>& runs) {
  std::map<std::string, std::set<std::string>> seen;  // by array
  std::map<std::string, int64_t> sizes;
  for (const ListedRun& run : runs) {
    const auto setting = [&](const char* name) {
      return run.report ? find_setting(run.report->run.settings, name).value_or("") : "";
    };
    const auto size = parse_integer(setting("SLURM_ARRAY_TASK_COUNT"));
    if (!size) continue;
    sizes[setting("SLURM_ARRAY_JOB_ID")] = *size;
    seen[setting("SLURM_ARRAY_JOB_ID")].insert(setting("SLURM_ARRAY_TASK_ID"));
  }
  int64_t missing = 0;
  for (const auto& [array, size] : sizes)
    missing += std::max<int64_t>(size - std::ssize(seen[array]), 0);
  return missing;
}

}  // namespace

RunTable tabulate(std::vector<ListedRun> runs) {
  RunTable table{.runs = std::move(runs)};
  table.causes = find_causes(table.runs);
  add_nodes_by_probe(table);
  for (const auto& [command, alike] : by_command(table.runs)) {
    add_outliers(table, alike);
    add_nodes_by_time(table, alike);
  }
  table.missing_tasks = count_missing_tasks(table.runs);
  return table;
}

}  // namespace perfwrap::compare
