#include "analyzer/ingest/merge.h"

#include <algorithm>

#include "analyzer/ingest/append_life.h"
#include "analyzer/ingest/attached.h"
#include "base/clock.h"

namespace perfwrap::ingest {
namespace {

// Wall clocks give the offset. One so wrong that the agent would have run outside the run is pulled
// in.
int64_t clock_offset_ns(const Recording& recording, const SpoolFile& file) {
  const spool::Node& node = *file.node;
  int64_t start_ns = node.epoch_ns - recording.launch.start_epoch_ns;
  if (node.local == 0) {
    if (recording.end && file.checkpoint) {
      const int64_t life_ns = file.checkpoint->time_ns - node.time_ns;
      if (start_ns + life_ns > recording.end->wall_ns + kSecond) {
        start_ns = recording.end->wall_ns - life_ns;
      }
    }
    start_ns = std::max<int64_t>(start_ns, 0);
  }
  return start_ns - node.time_ns;
}

std::vector<Cpu> cpus_of(const spool::Node& node) {
  std::map<int64_t, Cpu> cpus;
  // Without hwloc's answer each CPU counts as a core of its own.
  for (const int cpu : CpuSet::parse(node.allowed_cpus)) cpus[cpu] = {cpu, -1 - cpu, 0, 0};
  const size_t count =
      std::min({node.cpus.size(), node.cores.size(), node.packages.size(), node.numa_nodes.size()});
  for (size_t i = 0; i < count; ++i) {
    if (node.cpus[i] < 0 || node.cpus[i] >= CpuSet::kMaxCpus) continue;
    const auto id = static_cast<int>(node.cpus[i]);
    cpus[id] = {id, node.cores[i] >= 0 ? static_cast<int>(node.cores[i]) : -1 - id,
                static_cast<int>(node.packages[i]), static_cast<int>(node.numa_nodes[i])};
  }
  std::vector<Cpu> ordered;
  ordered.reserve(cpus.size());
  for (const auto& [id, cpu] : cpus) ordered.push_back(cpu);
  return ordered;
}

// Agents of one node read the same counters of the kernel, so their samples interleave.
template <class Sample>
void interleave(std::vector<Sample>& samples, const std::vector<Sample>& more) {
  samples.insert(samples.end(), more.begin(), more.end());
  std::ranges::stable_sort(samples, {}, &Sample::time_ns);
}

class Merger {
 public:
  Merger(Recording& recording, SpoolFile& file, const Indices& frames, const Indices& stacks)
      : recording_(recording), file_(file), frames_(frames), stacks_(stacks) {}

  Merged run() {
    add_node();
    add_surroundings();
    add_agent();
    if (recording_.threads.empty()) {  // growing would double the memory of most runs for a moment
      recording_.processes.reserve(file_.processes.size());
      recording_.threads.reserve(file_.threads.size());
    }
    for (const spool::Mount& mount : file_.mounts) {
      mounts_[mount.id] = count_of(recording_.mounts);
      recording_.mounts.push_back(mount);
    }
    for (auto& [id, cgroup] : file_.cgroups) add_cgroup(id, cgroup);
    for (auto& [id, process] : file_.processes) add_process(id, process);
    for (auto& [id, thread] : file_.threads) add_thread(id, thread);
    for (auto& [id, stream] : file_.streams) add_stream(id, stream);
    add_devices(recording_.nodes[node_]);
    add_sockets();
    return {node_, offset_ns_, std::move(threads_), orphans_};
  }

 private:
  void add_node() {
    const spool::Node& description = *file_.node;
    auto& nodes = recording_.nodes;
    const auto known = std::ranges::find_if(nodes, [&](const Node& node) {
      return node.description.host == description.host &&
             node.description.boot_id == description.boot_id;
    });
    node_ = static_cast<int>(known - nodes.begin());
    if (known == nodes.end()) nodes.push_back({description, cpus_of(description)});
    Node& node = nodes[node_];
    node.description.local |= description.local;
    node.permitted.add(CpuSet::parse(description.allowed_cpus));

    const auto append = [](auto& all, const auto& more) {
      all.insert(all.end(), more.begin(), more.end());
    };
    append(node.neighbours, file_.neighbours);
    append(node.probes, file_.probes);
    append(node.libraries, file_.libraries);
    append(node.file_systems, file_.file_systems);
    if (file_.counters) node.counters = file_.counters;
  }

  void add_surroundings() {
    for (const auto& [id, seen] : file_.surroundings) {
      surroundings_[id] = count_of(recording_.surroundings);
      const auto peak = file_.shm_peaks.find(seen.shm_device);
      recording_.surroundings.push_back({seen, peak != file_.shm_peaks.end() ? peak->second : -1});
    }
  }

  void add_agent() {
    Agent agent{.node = node_,
                .local = file_.node->local != 0,
                .cpu_samples = file_.cpu_samples.take(offset_ns_),
                .memory_samples = file_.memory.take(offset_ns_),
                .clock = {.reference = count_of(recording_.agents)},
                .surroundings = index_of(surroundings_, file_.processes[0].namespaces.surroundings),
                .pid_namespace = file_.node->pid_namespace};
    for (auto& [device, samples] : file_.network) agent.network[device] = samples.take(offset_ns_);
    for (const auto& [period, burst] : file_.waits.bursts)
      agent.bursts.push_back({burst.start_ns + offset_ns_, burst.end_ns + offset_ns_});
    std::ranges::sort(agent.bursts, {}, &TimeSpan::start_ns);
    agent.rebindings = file_.rebindings;
    for (spool::Rebinding& each : agent.rebindings) each.time_ns += offset_ns_;
    const std::vector<int64_t>& times = file_.rounds_ns;
    for (size_t i = 0; i < times.size(); ++i) {
      const int64_t span_ns = times[std::min(i + 1, times.size() - 1)] - times[i > 0 ? i - 1 : 0];
      agent.rounds.push_back({times[i] + offset_ns_, to_seconds(span_ns) / 2});
    }
    recording_.agents.push_back(std::move(agent));
  }

  // Two agents of one node see the same ancestors.
  void add_cgroup(int64_t id, SpoolFile::Cgroup& from) {
    auto& cgroups = recording_.cgroups;
    const auto known = std::ranges::find_if(cgroups, [&](const Cgroup& cgroup) {
      return cgroup.node == node_ && cgroup.limits.path == from.record.path;
    });
    cgroups_[id] = static_cast<int>(known - cgroups.begin());
    if (known == cgroups.end()) cgroups.push_back({node_, from.record});
    interleave(cgroups[cgroups_[id]].samples, from.samples.take(offset_ns_));
    interleave(cgroups[cgroups_[id]].memory_samples, from.memory.take(offset_ns_));
  }

  // Past its size limit the agent leaves out short lives. Their children are of the job all the
  // same, and their CPU time is in the totals of the first process, which must not count it twice.
  [[nodiscard]] int parent_of(const spool::Process& process) const {
    const int parent = index_of(processes_, process.parent);
    const bool is_left_out = parent == kNone && process.parent != 0 && !processes_.empty();
    return is_left_out ? processes_.begin()->second : parent;
  }

  void add_process(int64_t id, SpoolFile::Process& from) {
    if (!from.record) return;
    Process process{.node = node_,
                    .parent = parent_of(*from.record),
                    .pid = static_cast<int>(from.record->pid),
                    .samples = from.samples.take(offset_ns_),
                    .totals = from.totals,
                    .agent = count_of(recording_.agents) - 1,
                    .page_samples = from.pages.take(offset_ns_),
                    .exit_status = from.exit_status,
                    .surroundings = index_of(surroundings_, from.namespaces.surroundings),
                    .namespaces = from.namespaces,
                    .open_devices = from.open_devices,
                    .lives = from.lives};
    if (process.surroundings == kNone) {
      process.surroundings = process.parent != kNone
                                 ? recording_.processes[process.parent].surroundings
                                 : recording_.agents.back().surroundings;
    }
    if (process.parent != kNone) {
      process.programs.push_back(
          program_at(recording_.processes[process.parent], from.record->start_ns + offset_ns_));
    }
    // /proc may show a child before the agent knows which program its parent had by then.
    if (!process.programs.empty() && !from.programs.empty() && process.programs[0].has_shim != 0 &&
        from.programs[0].has_shim == 0 &&
        from.programs[0].executable == process.programs[0].executable &&
        from.programs[0].arguments == process.programs[0].arguments)
      from.programs.erase(from.programs.begin());
    process.forked_only = from.programs.empty();
    for (spool::Program& program : in_order(std::move(from.programs), process.parent == kNone)) {
      program.time_ns += offset_ns_;
      process.programs.push_back(std::move(program));
    }
    if (process.programs.empty()) {
      process.programs.emplace_back();
      if (file_.node->local != 0) process.programs[0].arguments = recording_.launch.command;
    }
    for (const int64_t cgroup : from.cgroups) {
      if (cgroups_.contains(cgroup)) process.cgroups.push_back(cgroups_[cgroup]);
    }
    // One that ended before the agent looked was most likely where its parent is.
    if (process.samples.empty() && process.cgroups.empty() && process.parent != kNone) {
      process.cgroups = recording_.processes[process.parent].cgroups;
    }
    if (recording_.is_attached() && from.record->start_ns + offset_ns_ < 0) forget_past(process);
    processes_[id] = count_of(recording_.processes);
    recording_.processes.push_back(std::move(process));
  }

  // The agent reads a new process from /proc, and only then hears what the shim has said of it. So
  // it may have seen a later program first, or the command while that was still a copy of perfwrap.
  static std::vector<spool::Program> in_order(std::vector<spool::Program> heard, bool is_topmost) {
    constexpr ptrdiff_t kMostUnheard = 8;
    std::vector<spool::Program> programs;
    for (auto at = heard.begin(); at != heard.end(); ++at) {
      const auto repeats = [&](const spool::Program& later) {
        return later.executable == at->executable &&
               (&later == &at[1] || later.time_ns < at->time_ns + 10 * kMillisecond);
      };
      const bool is_ours = is_topmost && heard.size() > 1 && at == heard.begin() &&
                           base_name(at->executable) == "perfwrap";
      if (at->has_shim != 0 ||
          !(is_ours || std::any_of(at + 1, at + std::min(heard.end() - at, kMostUnheard), repeats)))
        programs.push_back(std::move(*at));
    }
    std::ranges::stable_sort(programs, {}, &spool::Program::time_ns);
    return programs;
  }

  static const spool::Program& program_at(const Process& process, int64_t time_ns) {
    const spool::Program* current = &process.programs.front();
    // Start times from /proc are rounded down to 10 ms.
    for (const spool::Program& program : process.programs) {
      if (program.time_ns <= time_ns + 10 * kMillisecond) current = &program;
    }
    return *current;
  }

  void add_thread(int64_t id, SpoolFile::Thread& from) {
    const ProcessId process = from.record ? index_of(processes_, from.record->process) : kNone;
    if (process == kNone) {
      ++orphans_;
      return;
    }
    Thread thread{.process = process,
                  .creator = index_of(threads_, from.record->creator),
                  .tid = static_cast<int>(from.record->tid),
                  .name = from.record->name,
                  .library = from.record->library,
                  .start_library = from.record->start_library,
                  .end_announced = from.end && from.end->announced != 0,
                  .io = from.io,
                  .counter_samples = from.counters.take(offset_ns_),
                  .start_offset = from.record->start_offset,
                  .lives = from.lives,
                  .waits = std::move(from.waits)};
    for (WaitEvent& event : thread.waits.events) {
      event.start_ns += offset_ns_;
      event.end_ns += offset_ns_;
    }
    if (thread.lives == 1) thread.waits.counts = from.call_counts.take(offset_ns_);
    add_samples(thread, from);
    if (thread.lives > 1) recording_.agents.back().has_folded_lives = true;
    add_state_samples(thread, from);
    if (file_.counters) thread.counter_events = file_.counters->events;
    std::erase_if(thread.counter_samples, [&](const spool::CounterSample& sample) {
      return sample.values.size() != thread.counter_events.size();
    });
    for (const spool::Mask& mask : from.masks) {
      thread.masks.push_back({mask.time_ns + offset_ns_, CpuSet::parse(mask.cpus), mask.call,
                              mask.library, index_of(processes_, mask.setter)});
    }
    std::ranges::stable_sort(thread.masks, {}, &MaskEntry::time_ns);
    threads_[id] = count_of(recording_.threads);
    recording_.processes[process].threads.push_back(threads_[id]);
    if (recording_.is_attached()) forget_past(thread, from.first_io);
    recording_.threads.push_back(std::move(thread));
  }

  void add_state_samples(Thread& thread, const SpoolFile::Thread& from) const {
    for (const RawStateSample& seen : from.state_samples) {
      thread.state_samples.push_back({static_cast<int>(seen.round / file_.round_stride), seen.state,
                                      seen.flags, index_of(stacks_, seen.stack),
                                      index_of(mounts_, seen.mount), seen.is_absent,
                                      index_of(stacks_, seen.blocked_stack)});
    }
    thread.cpu_stacks = from.cpu_stacks.all();
    for (CpuStack& sample : thread.cpu_stacks) {
      sample.time_ns += offset_ns_;
      sample.stack = index_of(stacks_, sample.stack);
    }
    for (const spool::NativeSamples& samples : from.native) {
      NativeSpan& span =
          thread.native.emplace_back(NativeSpan{samples.time_ns + offset_ns_, samples.period_ns});
      for (const int64_t frame : samples.frames) span.frames.push_back(index_of(frames_, frame));
    }
  }

  void add_samples(Thread& thread, SpoolFile::Thread& from) const {
    std::vector<spool::ThreadSample>& samples = thread.samples;
    samples.reserve(from.samples.size() + (from.end ? 1 : 2));
    samples.push_back({.time_ns = lifetime_of(from).start_ns + offset_ns_});
    if (from.lives > 1) thread.absent_ns.push_back(0);
    for (const ThreadTotals& sample : from.samples.take(offset_ns_)) {
      samples.push_back(sample);
      if (from.lives > 1) thread.absent_ns.push_back(sample.absent_ns);
    }
    // A thread without an end was still there, unchanged, when the agent last wrote.
    if (!from.end && file_.checkpoint && file_.damage.places == 0) {
      spool::ThreadSample last = samples.back();
      last.time_ns = file_.checkpoint->time_ns + offset_ns_;
      if (last.state != spool::State::Runnable && last.time_ns > samples.back().time_ns) {
        samples.push_back(last);
      }
    }
  }

  void add_stream(int64_t id, SpoolFile::Stream& from) {
    MpiStream stream{.thread = index_of(threads_, from.record.thread),
                     .description = from.record,
                     .members = from.members,
                     .blocks = std::move(from.blocks),
                     .size = from.size,
                     .id_in_file = id};
    if (stream.thread == kNone) {
      ++orphans_;
      return;
    }
    stream.description.in_call_since_ns += offset_ns_;
    stream.blocks.moves.emplace_back(offset_ns_, 0);
    Thread& thread = recording_.threads[stream.thread];
    thread.uses_mpi = true;
    thread.off_cpu_in_mpi_ns += from.record.off_cpu_in_mpi_ns;
    for (const auto& [index, site] : from.sites) {
      const spool::MpiTotal& total = from.totals[index];
      stream.sites[index] = {site, total};
      thread.mpi_calls += total.calls;
      thread.mpi_bytes += total.bytes;
    }
    Process& process = recording_.processes[thread.process];
    process.mpi_library = from.record.library;
    if (from.record.world_size > 0) {
      process.rank = static_cast<int>(from.record.world_rank);
      process.world_size = static_cast<int>(from.record.world_size);
    }
    recording_.streams.push_back(std::move(stream));
  }

  // Where Slurm confines devices, each step counts its own from 0.
  static int64_t number_of(const Node& node, const spool::Gpu& gpu, int64_t index) {
    if (gpu.uuid.empty()) return index;
    for (const auto& [number, known] : node.gpus) {
      if (known.description.uuid == gpu.uuid) return number;
    }
    if (!node.gpus.contains(index)) return index;
    return gpu.minor >= 0 && !node.gpus.contains(gpu.minor) ? gpu.minor
                                                            : node.gpus.rbegin()->first + 1;
  }

  void add_devices(Node& node) {
    for (const spool::Interface& each : file_.interfaces) node.interfaces[each.name] = each;
    for (const spool::RankTable& each : file_.rank_tables) node.rank_tables[each.path] = each;
    for (auto& [key, port] : file_.ports) {
      if (port.record.device.empty()) continue;
      node.ports[key].description = port.record;
      interleave(node.ports[key].samples, port.samples.take(offset_ns_));
    }
    for (auto& [index, gpu] : file_.gpus) {
      std::vector<spool::GpuSample> samples = gpu.samples.take(offset_ns_);
      for (spool::GpuSample& sample : samples) {
        for (int64_t& process : sample.processes) process = index_of(processes_, process);
        std::erase(sample.processes, kNone);
      }
      const int64_t number = number_of(node, gpu.record, index);
      node.gpus[number].description = gpu.record;
      node.gpus[number].description.index = number;
      interleave(node.gpus[number].samples, samples);
    }
  }

  void add_sockets() {
    for (auto [id, socket] : file_.sockets) {
      socket.process = index_of(processes_, socket.process);
      socket.peer_process = index_of(processes_, socket.peer_process);
      socket.time_ns += offset_ns_;
      if (socket.process != kNone) recording_.sockets.push_back(std::move(socket));
    }
  }

  Recording& recording_;
  SpoolFile& file_;
  const Indices &frames_, &stacks_;
  const int64_t offset_ns_ = clock_offset_ns(recording_, file_);
  int64_t orphans_ = 0;
  int node_ = kNone;
  Indices cgroups_, processes_, threads_, mounts_, surroundings_;
};

}  // namespace

Merged merge(Recording& recording, SpoolFile& file, const Indices& frames, const Indices& stacks) {
  return Merger(recording, file, frames, stacks).run();
}

}  // namespace perfwrap::ingest
