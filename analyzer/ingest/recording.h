// A recording in memory: all spool files joined, on one clock that starts with the command.
// Things refer to each other by id, and kNone is nothing.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/ingest/call_blocks.h"
#include "analyzer/ingest/marks.h"
#include "analyzer/ingest/wait_events.h"
#include "base/cpu_set.h"
#include "base/crew.h"
#include "base/text.h"
#include "catalog/libraries.h"
#include "catalog/programs.h"
#include "catalog/variables.h"
#include "schemas/ids.h"
#include "schemas/journal.h"
#include "schemas/spool.h"

namespace perfwrap {

struct Cpu {
  int id = 0, core = 0, package = 0, numa_node = 0;
};

// One instant at which an agent sampled all its threads. It stands for the time around it.
struct Round {
  int64_t time_ns = 0;
  double weight_s = 0;
};

// How a spool file was read, for another process to find the same in it.
struct AgentSource {
  std::string run_folder, name;
  size_t bytes = 0, sample_budget = 0, whole_lives = 0;
  bool is_largest = false;  // of the files. The leader of a crew holds its calls
  PW_FIELDS(run_folder, name, bytes, sample_budget, whole_lives, is_largest)
  bool operator==(const AgentSource&) const = default;
};

// The recorder of one node and step, which has a clock of its own.
struct Agent {
  NodeId node;
  bool local = false;
  std::vector<Round> rounds;
  std::vector<spool::CpuSample> cpu_samples;
  std::vector<spool::MemorySample> memory_samples;
  // Agents with the same `reference` were aligned by their MPI calls, to within the errors of both.
  // Others are only as close as their wall clocks.
  struct Clock {
    AgentId reference;
    int64_t offset_ns = 0, error_ns = 0;  // the offset was added, at the start of the run
    double drift = 0;                     // and this much more in each second
  };
  Clock clock;
  std::map<std::string, std::vector<spool::NetworkSample>> network;  // by device
  int surroundings = kNone;
  int64_t pid_namespace = 0;
  bool has_folded_lives = false;
  std::vector<TimeSpan> bursts;  // in which all waits were timed
  std::vector<spool::Rebinding> rebindings;
  AgentSource source;
  int holder = 0;  // the member of the crew that has its MPI calls
};

struct RdmaPort {
  spool::RdmaPort description;  // as it was last
  std::vector<spool::RdmaSample> samples;
};

struct Gpu {
  spool::Gpu description;
  std::vector<spool::GpuSample> samples;  // whose processes are the recording's
};

struct Surroundings {
  spool::Surroundings seen;
  int64_t shm_peak_bytes = -1;
};

struct Node {
  spool::Node description;
  std::vector<Cpu> cpus;  // by id
  CpuSet permitted;       // by the cpusets of its agents
  std::vector<spool::Probe> probes;
  std::vector<spool::Library> libraries;
  std::vector<spool::FileSystem> file_systems;
  std::vector<spool::Neighbour> neighbours;
  std::optional<spool::Counters> counters;
  std::map<std::string, spool::Interface> interfaces;
  std::map<std::pair<std::string, int64_t>, RdmaPort> ports;  // by device and number
  std::map<int64_t, Gpu> gpus;                                // by index
  std::map<std::string, spool::RankTable> rank_tables;        // by path

  [[nodiscard]] int cores_in(const CpuSet& set) const {
    std::set<int> cores;
    for (const Cpu& cpu : cpus) {
      if (set.contains(cpu.id)) cores.insert(cpu.core);
    }
    return count_of(cores);
  }

  // The median one.
  [[nodiscard]] std::optional<spool::Probe> probe() const {
    if (probes.empty()) return std::nullopt;
    std::vector<spool::Probe> sorted = probes;
    std::ranges::sort(sorted, {}, &spool::Probe::cpu_ns);
    return sorted[(sorted.size() - 1) / 2];
  }
};

struct Cgroup {
  NodeId node;
  spool::Cgroup limits;
  std::vector<spool::CgroupSample> samples;
  std::vector<spool::MemorySample> memory_samples;

  // In CPUs; 0 is no quota.
  [[nodiscard]] double quota() const {
    return limits.period_us > 0
               ? static_cast<double>(limits.quota_us) / static_cast<double>(limits.period_us)
               : 0;
  }
};

struct Process {
  NodeId node;
  ProcessId parent;
  int pid = 0;
  std::vector<int> threads;  // the main thread first
  // In order. The first is the parent's, unless the process was first seen at an exec.
  std::vector<spool::Program> programs;
  bool forked_only = false;  // it never ran a program of its own
  ProcessId twin;            // the same process as another agent saw it, which has its time
  std::vector<spool::ProcessSample> samples;
  spool::ProcessSample totals;  // the largest of each
  std::vector<int> cgroups;
  std::optional<int> rank;
  int world_size = 0;
  std::string mpi_library;
  AgentId agent = 0;
  std::vector<spool::PageSample> page_samples;
  std::optional<int> exit_status;
  int surroundings = kNone;  // its parent's or its agent's, if it ended before it was seen
  spool::ProcessNamespaces namespaces;
  Strings open_devices;
  int64_t lives = 1;  // as for a thread

  [[nodiscard]] const spool::Program& program() const { return programs.back(); }
  // Of one name, or of the first that is set of several between blanks.
  [[nodiscard]] std::optional<std::string> setting(std::string_view names) const {
    return first_setting(program().settings, names);
  }
  // An srun or mpirun that the user or a script ran.
  [[nodiscard]] bool is_user_launcher() const {
    const catalog::Launcher launcher = catalog::launcher_of(program());
    return launcher != catalog::Launcher::None && launcher != catalog::Launcher::Other &&
           !forked_only && !catalog::is_launcher_daemon(program());
  }
  [[nodiscard]] bool has_open(std::string_view device_start) const {
    return std::ranges::any_of(open_devices,
                               [&](auto& name) { return name.starts_with(device_start); });
  }
};

struct MaskEntry {
  int64_t time_ns = 0;
  CpuSet cpus;
  std::string call, library;  // empty unless the shim saw the change
  ProcessId setter;
};

// A thread's state and Python stack, from this round of its agent's until the next such sample.
struct StateSample {
  int round = 0;
  spool::State state = spool::State::Unknown;
  uint8_t flags = 0;
  StackId stack;
  int mount = kNone;
  bool is_absent = false;  // between two lives
  StackId blocked_stack;   // with its native frames

  [[nodiscard]] StackId fullest_stack() const {
    return blocked_stack != kNone ? blocked_stack : stack;
  }
  [[nodiscard]] bool has(spool::Flag flag) const { return (flags & flag) != 0; }
};

// Where its native code was after each period of its CPU time. A frame of kNone is in no file.
struct NativeSpan {
  int64_t end_ns = 0, period_ns = 0;
  std::vector<int> frames;
};

// The whole stack of a running thread, which stands for so much of its CPU time.
struct CpuStack {
  int64_t time_ns = 0, cpu_ns = 0;
  StackId stack;
  bool sees_kernel = false;  // else it stands for time outside the kernel alone
};

struct Thread {
  ProcessId process;
  ThreadId creator;
  int tid = 0;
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
  int64_t start_offset = 0;
  std::vector<StateSample> state_samples;
  std::vector<NativeSpan> native;
  std::vector<CpuStack> cpu_stacks;
  // More than 1 if short threads that followed each other were folded into this one. `absent_ns`
  // then has, for each sample, the total time so far in which none of them lived.
  int64_t lives = 1;
  std::vector<int64_t> absent_ns;
  ThreadWaits waits;

  [[nodiscard]] int64_t start_ns() const { return samples.front().time_ns; }
  [[nodiscard]] int64_t end_ns() const { return samples.back().time_ns; }
  [[nodiscard]] int64_t absent_until(size_t sample) const {
    return sample < absent_ns.size() ? absent_ns[sample] : 0;
  }
  [[nodiscard]] const spool::ThreadSample& totals() const { return samples.back(); }
  // Whose pool it belongs to, if any.
  [[nodiscard]] std::optional<catalog::Runtime> runtime() const {
    const auto own = catalog::runtime_in(start_library);
    return own ? own : catalog::runtime_in(library);
  }
};

struct SourcePlace {
  std::string function, file;  // empty if unknown
  int line = 0;
};

// A line of Python or, with a module, a place in native code.
struct Frame {
  SourcePlace place;
  ModuleId module;
  int64_t offset = 0;
  int64_t first_line = 0;           // of a Python function
  bool is_lost = false;             // its file is gone, or has changed since the run
  bool follows_pause = false;       // the instruction before is the one that spin loops use
  bool is_parallel_region = false;  // the body of an OpenMP region in that function
  std::string class_name;           // of a Python method
  // Where the compiler has inlined a call, the called function has a frame with the same offset.
  FrameId inlined_call;
  int inline_depth = 0;

  [[nodiscard]] std::string qualified_name() const {
    return class_name.empty() ? place.function : class_name + "." + place.function;
  }
};

struct Stack {
  StackId caller;
  FrameId frame;  // a caller comes before what it calls
};

struct CallSite {
  spool::MpiSite site;
  spool::MpiTotal total;
  SourcePlace place;
  PW_FIELDS(site, total)
};

// For a block of calls whose times count nanoseconds.
inline constexpr int64_t kFemtosecondsInNs = 1'000'000;

struct CallsSize {
  int64_t blocks = 0, events = 0, bytes = 0;
  bool operator==(const CallsSize&) const = default;
};

struct MpiStream {
  ThreadId thread;
  spool::MpiStream description;
  std::map<int64_t, CallSite> sites;
  std::vector<spool::MpiMembers> members;
  CallBlocks blocks;
  CallsSize size;  // of those
  int64_t id_in_file = 0;
};

// Something that the report would have, had it been measured.
struct Gap {
  std::string what, why;
};

// A spool file, as far as it was read.
struct SourceFile {
  std::string name;
  int64_t bytes = 0, sound_bytes = 0;
};

struct Recording {
  spool::Launch launch;
  std::optional<spool::LaunchEnd> end;  // missing if perfwrap was killed or still runs
  int64_t wall_ns = 0, recorder_cpu_ns = 0;
  bool complete = true;
  bool is_folded = false;  // some lives or marks share rows
  std::vector<Gap> gaps;
  ById<NodeId, Node> nodes;
  ById<CgroupId, Cgroup> cgroups;
  ById<ProcessId, Process> processes;  // a parent comes before its children
  ById<ThreadId, Thread> threads;      // a creator before what it created
  ById<StreamId, MpiStream> streams;
  ById<AgentId, Agent> agents;
  ById<ModuleId, spool::Module> modules;
  ById<FrameId, Frame> frames;
  ById<StackId, Stack> stacks;
  std::vector<spool::Mount> mounts;
  Marks marks;
  std::vector<Surroundings> surroundings;
  std::vector<spool::TcpSocket> sockets;  // whose processes are indices, or kNone
  std::vector<SourceFile> files;
  Crew* crew = nullptr;  // unless this process holds all MPI calls

  [[nodiscard]] int holder_of(ProcessId process) const {
    return agents[processes[process].agent].holder;
  }
  [[nodiscard]] bool holds(ProcessId process) const {
    return crew == nullptr || holder_of(process) == crew->own();
  }
  [[nodiscard]] bool holds(const MpiStream& stream) const {
    return holds(threads[stream.thread].process);
  }

  [[nodiscard]] bool is_attached() const { return launch.attached_pid != 0; }
  [[nodiscard]] bool has_failed() const { return end && end->exit_status != 0; }
  [[nodiscard]] bool lacks(std::string_view what) const {
    return std::ranges::any_of(gaps, [&](const Gap& gap) { return gap.what == what; });
  }

  // Whether perf took whole stacks of the threads on a CPU.
  [[nodiscard]] bool has_running_stacks() const {
    return !lacks(spool::kNativeGap) && std::ranges::any_of(nodes, [](const Node& node) {
      return node.description.page_bytes != 0;
    });
  }

  [[nodiscard]] const Process& process_of(ThreadId thread) const {
    return processes[threads[thread].process];
  }
  [[nodiscard]] bool is_main(ThreadId thread) const {
    return threads[thread].tid == process_of(thread).pid;
  }
  [[nodiscard]] const Agent& agent_of(ThreadId thread) const {
    return agents[process_of(thread).agent];
  }

  [[nodiscard]] catalog::NativeCode native_code_at(FrameId frame) const {
    const Frame& at = frames[frame];
    if (at.module == kNone) return catalog::NativeCode::Work;
    return catalog::native_code_in(modules[at.module].path, at.place.function, at.follows_pause);
  }

  // Calls visit(round, sample) for each round in which the thread was alive and had been seen.
  template <class Visit>
  void each_state_sample(ThreadId thread, Visit visit) const {
    const std::vector<StateSample>& seen = threads[thread].state_samples;
    const std::vector<Round>& rounds = agent_of(thread).rounds;
    for (size_t i = 0; i < seen.size(); ++i) {
      if (seen[i].is_absent) continue;
      const size_t next = i + 1 < seen.size() ? seen[i + 1].round : rounds.size();
      for (size_t at = seen[i].round; at < next && at < rounds.size(); ++at) {
        if (rounds[at].time_ns > threads[thread].end_ns()) return;
        visit(rounds[at], seen[i]);
      }
    }
  }
};

// The name by which a user knows the program, such as "mpirun" or "python3".
inline std::string program_name(const spool::Program& program) {
  return std::string(
      base_name(program.arguments.empty() ? program.executable : program.arguments[0]));
}

// Workers of one pool often differ in a number: a descriptor, a seed, a port.
inline std::string without_digits(std::string text) {
  std::erase_if(text, [](char c) { return c >= '0' && c <= '9'; });
  return text;
}

// Equal for processes that are alike.
inline std::string command_shape(const spool::Program& program) {
  return without_digits(program.executable + " " + join(program.arguments, " "));
}

}  // namespace perfwrap
