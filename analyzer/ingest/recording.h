// A recording in memory: all spool files joined, on one clock that starts with the command.
// Things refer to each other by index, and kNone is nothing.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/cpu_set.h"
#include "common/text.h"
#include "schemas/spool.h"

namespace perfwrap {

inline constexpr int kNone = -1;

struct Cpu {
  int id = 0, core = 0, package = 0, numa_node = 0;
};

struct Node {
  spool::Node description;
  std::vector<Cpu> cpus;  // by id
  CpuSet permitted;       // by the cpusets of its agents
  std::optional<spool::Probe> probe;
  std::vector<std::vector<spool::CpuSample>> cpu_samples;  // a series from each agent
  std::vector<spool::Neighbour> neighbours;
  std::optional<spool::Counters> counters;
};

struct Cgroup {
  int node = kNone;
  spool::Cgroup limits;
  std::vector<spool::CgroupSample> samples;

  // In CPUs; 0 is no quota.
  [[nodiscard]] double quota() const {
    return limits.period_us > 0
               ? static_cast<double>(limits.quota_us) / static_cast<double>(limits.period_us)
               : 0;
  }
};

struct Process {
  int node = kNone, parent = kNone, pid = 0, parent_pid = 0;
  std::vector<int> threads;  // the main thread first
  // In order. The first is the parent's, unless the process was first seen at an exec.
  std::vector<spool::Program> programs;
  bool forked_only = false;  // it never ran a program of its own
  std::vector<spool::ProcessSample> samples;
  spool::ProcessSample totals;  // the largest of each
  std::vector<int> cgroups;
  std::optional<int> rank;
  int world_size = 0;
  std::string mpi_library;

  [[nodiscard]] const spool::Program& program() const { return programs.back(); }
  [[nodiscard]] std::optional<std::string> setting(std::string_view name) const {
    return find_setting(program().settings, name);
  }
};

struct MaskEntry {
  int64_t time_ns = 0;
  CpuSet cpus;
  std::string call, library;  // empty unless the shim saw the change
  int setter = kNone;         // a process
};

struct Thread {
  int process = kNone, creator = kNone, tid = 0;
  std::string name, library, start_library;
  bool end_announced = false;
  // From its birth, with all totals 0, to its end. Never empty.
  std::vector<spool::ThreadSample> samples;
  std::vector<MaskEntry> masks;
  std::optional<spool::ThreadIo> io;
  Strings counter_events;
  std::vector<spool::CounterSample> counter_samples;
  bool uses_mpi = false;
  int64_t off_cpu_in_mpi_ns = 0, mpi_calls = 0, mpi_bytes = 0;

  [[nodiscard]] int64_t start_ns() const { return samples.front().time_ns; }
  [[nodiscard]] int64_t end_ns() const { return samples.back().time_ns; }
  [[nodiscard]] const spool::ThreadSample& totals() const { return samples.back(); }
};

struct SourcePlace {
  std::string function, file;  // empty if unknown
  int line = 0;
};

struct CallSite {
  spool::MpiSite site;
  spool::MpiTotal total;
  SourcePlace place;
};

struct MpiStream {
  int thread = kNone;
  spool::MpiStream description;
  std::map<int64_t, CallSite> sites;
  std::vector<spool::MpiMembers> members;
};

// Something that the report would have, had it been measured.
struct Gap {
  std::string what, why;
};

struct Recording {
  spool::Launch launch;
  std::optional<spool::LaunchEnd> end;  // missing if perfwrap was killed or still runs
  int64_t wall_ns = 0, recorder_cpu_ns = 0;
  bool complete = true;
  std::vector<Gap> gaps;
  std::vector<Node> nodes;
  std::vector<Cgroup> cgroups;
  std::vector<Process> processes;  // a parent comes before its children
  std::vector<Thread> threads;     // a creator before what it created
  std::vector<MpiStream> streams;

  [[nodiscard]] const Process& process_of(int thread) const {
    return processes[threads[thread].process];
  }
};

// The name by which a user knows the program, such as "mpirun" or "python3".
inline std::string program_name(const spool::Program& program) {
  return std::string(
      base_name(program.arguments.empty() ? program.executable : program.arguments[0]));
}

template <class T>
int count_of(const T& items) {
  return static_cast<int>(items.size());
}

}  // namespace perfwrap
