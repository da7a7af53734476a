#include "report/db/setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/figures.h"
#include "catalog/programs.h"
#include "catalog/settings.h"
#include "catalog/variables.h"

namespace perfwrap::db {
namespace {

constexpr const char* kNotRecorded = "not recorded";
constexpr const char* kNoneSeen = "none seen";
constexpr size_t kMostValues = 6;

class SetupReader {
 public:
  explicit SetupReader(const Database& database) : database_(database) {}

  std::vector<Fact> read() {
    add_job();
    add_request();
    add_nodes();
    add_devices();
    add_placement();
    add_limits();
    add_versions();
    return std::move(facts_);
  }

 private:
  // The first column, each value once and without NULLs.
  [[nodiscard]] Strings values(const std::string& sql) const {
    Strings found;
    for (Statement row = database_.prepare(sql); row.step();) {
      if (!row.is_null(0) && std::ranges::find(found, row.text(0)) == found.end())
        found.push_back(row.text(0));
    }
    return found;
  }

  [[nodiscard]] Strings sizes(const std::string& sql) const {
    Strings found;
    for (Statement row = database_.prepare(sql); row.step();) {
      if (!row.is_null(0)) found.push_back(bytes_text(row.real(0)));
    }
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  // NAME=value for each of `names` that a process selected by `whose` had.
  template <class Names>
  [[nodiscard]] Strings settings(const std::string& whose, const Names& names) const {
    std::map<std::string, Strings> by_name;
    for (Statement row = database_.prepare("SELECT DISTINCT name, value FROM settings WHERE " +
                                           whose + " ORDER BY 1, 2");
         row.step();) {
      if (std::ranges::find(names, row.text(0)) != names.end())
        by_name[row.text(0)].push_back(row.text(1));
    }
    Strings entries;
    for (const auto& [name, list] : by_name)
      entries.push_back(name + "=" + list[0] + (list.size() > 1 ? " (and other values)" : ""));
    return entries;
  }

  Fact& add(Topic topic, const char* name, const Strings& list,
            const char* otherwise = kNotRecorded, size_t most = kMostValues) {
    return facts_.emplace_back(Fact{topic, name, list.empty() ? otherwise : list_text(list, most)});
  }

  void add_job() {
    add(Topic::Job, "User", values("SELECT user FROM run")).without_paths = "<user>";
    add(Topic::Job, "Folder", values("SELECT directory FROM run")).without_paths = "<path>";
    add(Topic::Job, "Started",
        values("SELECT strftime('%Y-%m-%d %H:%M:%S UTC on ', start_epoch_s, 'unixepoch') || host "
               "FROM run"));
    add(Topic::Job, "Job id",
        values(fmt::format("SELECT value FROM settings WHERE instr('{}', ' ' || name || ' ')",
                           catalog::kJobIds)),
        "none");
    // Those so far only say which job it was.
    for (Fact& fact : facts_) fact.bears_on_speed = false;
    add(Topic::Job, "Workers",
        values("SELECT workers FROM run WHERE EXISTS (SELECT 1 FROM workers)"));
    Strings launchers = values("SELECT DISTINCT name FROM processes ORDER BY 1");
    std::erase_if(launchers, std::not_fn(catalog::starts_ranks));
    add(Topic::Job, "Launcher", launchers, kNoneSeen);
  }

  void add_request() {
    const std::vector<std::string_view> names = split(catalog::kSlurmRequest, ' ');
    // Inside a batch script perfwrap itself has the request. Under a bare srun only the tasks do.
    Strings asked = settings("process IS NULL", names);
    if (asked.empty()) asked = settings(of_workers_, names);
    add(Topic::Request, "Slurm request", asked, kNoneSeen, names.size());
    add(Topic::Request, "CPUs given",
        values("SELECT cores || CASE cores WHEN 1 THEN ' core' ELSE ' cores' END || CASE WHEN cpus "
               "> cores THEN ', ' || cpus || ' hyperthreads' ELSE '' END FROM run WHERE cpus > 0"));
  }

  void add_nodes() {
    const std::string from = " FROM nodes WHERE has_workers";
    add(Topic::Nodes, "Nodes", values("SELECT nullif(count(*), 0)" + from));
    constexpr size_t kMostHosts = 64;
    add(Topic::Nodes, "Hosts", values("SELECT host" + from + " ORDER BY 1"), kNotRecorded,
        kMostHosts);
    add(Topic::Nodes, "CPU", values("SELECT cpu_model" + from + " ORDER BY 1"));
    add(Topic::Nodes, "Each node",
        values("SELECT printf('%d cores, %d hardware threads, %d NUMA nodes', "
               "count(DISTINCT core), count(*), count(DISTINCT numa_node)) FROM cpus "
               "WHERE core IS NOT NULL AND " +
               on_worker_nodes_ + " GROUP BY node ORDER BY 1"));
    add(Topic::Nodes, "Memory", sizes("SELECT memory_bytes" + from + " ORDER BY 1"));
    const std::string mounts = " FROM file_systems WHERE " + on_worker_nodes_;
    add(Topic::Nodes, "File system",
        values("SELECT type || ' at ' || mount" + mounts + " ORDER BY 1"));
    if (const Strings types = values("SELECT type" + mounts + " ORDER BY 1"); !types.empty())
      facts_.back().without_paths = list_text(types, kMostValues);
  }

  void add_devices() {
    const std::string where = " WHERE " + on_worker_nodes_;
    add(Topic::Nodes, "RDMA",
        values("SELECT printf('%s port %d: %s, %s', device, port, state, link_layer) || "
               "coalesce(printf(', %g', megabits_per_s / 1000.0) || "
               "CASE WHEN megabits_per_s THEN ' Gb/s' END, '') FROM rdma_ports" +
               where + " ORDER BY 1"),
        kNoneSeen);
    add(Topic::Nodes, "GPUs",
        values("SELECT count(*) || ' x ' || coalesce(name, 'GPU') FROM gpus" + where +
               " GROUP BY node, name ORDER BY 1"),
        kNoneSeen);
    add(Topic::Nodes, "Container",
        values("SELECT container FROM surroundings WHERE " + of_workers_ + " ORDER BY 1"),
        kNoneSeen);
    add(Topic::Nodes, "Network settings", settings(of_workers_, kTransportSettings), "none set",
        kTransportSettings.size());
    add(Topic::Nodes, "Debug settings", settings(of_workers_, kDebugSettings), "none set",
        kDebugSettings.size());
  }

  void add_placement() {
    add(Topic::Placement, "Allowed CPUs",
        values("SELECT allocated_cpus FROM nodes WHERE has_workers ORDER BY 1"));
    add(Topic::Placement, "Masks",
        values(
            "SELECT count(*) || ' on CPU' || CASE WHEN cpus GLOB '*[,-]*' THEN 's ' ELSE ' ' END "
            "|| cpus FROM workers WHERE cpus IS NOT NULL GROUP BY cpus "
            "ORDER BY CAST(cpus AS INTEGER), cpus"));
    const bool has_workers = !values("SELECT 1 FROM workers").empty();
    add(Topic::Placement, "Thread settings",
        settings(has_workers ? of_workers_ : "process IS NULL", kUserSettings), "none set",
        kUserSettings.size());
  }

  void add_limits() {
    const std::string from = " FROM cgroups WHERE " + on_worker_nodes_;
    add(Topic::Limits, "CPU quota",
        values("SELECT printf('%g CPUs', min(quota_cpus))" + from +
               " AND quota_cpus IS NOT NULL GROUP BY node ORDER BY 1"),
        kNoneSeen);
    add(Topic::Limits, "Memory limit",
        sizes("SELECT min(memory_limit_bytes)" + from + " GROUP BY node ORDER BY 1"), kNoneSeen);
    const std::string around = " FROM surroundings WHERE " + of_workers_;
    add(Topic::Limits, "Shared memory", sizes("SELECT shm_bytes" + around + " ORDER BY 1"));
    const std::string limited = around + " AND lockable_bytes >= 0 AND NOT has_ipc_lock ORDER BY 1";
    add(Topic::Limits, "Locked memory", sizes("SELECT lockable_bytes" + limited),
        values("SELECT lockable_bytes" + around).empty() ? kNotRecorded : "unlimited");
  }

  void add_versions() {
    add(Topic::Versions, "MPI", values("SELECT mpi_library FROM processes ORDER BY 1"), kNoneSeen);
    for (const char* kind : {"BLAS", "OpenMP"}) {
      Strings paths =
          values(fmt::format("SELECT path FROM libraries WHERE kind = '{}' ORDER BY 1", kind));
      Fact& fact = add(Topic::Versions, kind, paths, kNoneSeen);
      for (std::string& path : paths) path = std::string(base_name(path));
      if (!paths.empty()) fact.without_paths = list_text(paths, kMostValues);
    }
    add(Topic::Versions, "Linux", values("SELECT kernel FROM nodes WHERE has_workers ORDER BY 1"));
    add(Topic::Versions, "perfwrap", values("SELECT perfwrap_version FROM run")).bears_on_speed =
        false;
  }

  const std::string on_worker_nodes_ = "node IN (SELECT id FROM nodes WHERE has_workers)";
  const std::string of_workers_ = "process IN (SELECT process FROM threads WHERE active)";
  const Database& database_;
  std::vector<Fact> facts_;
};

}  // namespace

std::vector<Fact> read_setup(const Database& database) {
  return SetupReader(database).read();
}

}  // namespace perfwrap::db
