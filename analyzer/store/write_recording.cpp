#include <array>
#include <cmath>

#include "analyzer/model/masks.h"
#include "analyzer/model/network.h"
#include "analyzer/store/json_text.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_nodes(const Database& database, const model::Model& model, const Detail& detail) {
  constexpr std::array<const char*, 3> kSources = {"machine", "slurm", "scheduler"};
  Statement nodes = database.inserter("nodes");
  Statement cpus = database.inserter("cpus");
  Statement neighbours = database.inserter("neighbours");
  Statement libraries = database.inserter("libraries");
  Statement file_systems = database.inserter("file_systems");
  for (int id = 0; id < count_of(model.recording.nodes); ++id) {
    const Node& node = model.recording.nodes[id];
    const spool::Node& about = node.description;
    const model::Allocation& allocation = model.allocations[id];
    const model::AllocationAccount& account = model.ledger.allocations[id];
    nodes.insert(id, about.host, about.kernel, unless_empty(about.cpu_model), about.memory_bytes,
                 only_if(!node.probes.empty(), node.probe().value_or(spool::Probe{}).cpu_ns),
                 unless_empty(about.topology_xml), allocation.has_workers,
                 kSources[static_cast<size_t>(allocation.source)], allocation.cpus.text(),
                 account.job_s, account.others_s, account.taken_s, account.idle_s,
                 account.unattributed_s);
    for (const Cpu& cpu : node.cpus) {
      cpus.insert(id, cpu.id, unless_negative(cpu.core), only_if(cpu.core >= 0, cpu.package),
                  only_if(cpu.core >= 0, cpu.numa_node), allocation.cpus.contains(cpu.id));
    }
    for (const spool::Library& each : node.libraries) libraries.insert(id, each.kind, each.path);
    for (const spool::FileSystem& each : node.file_systems)
      file_systems.insert(id, each.point, each.type, each.source);
    for (const spool::Neighbour& each : node.neighbours) {
      neighbours.insert(id, each.pid, each.name, each.same_user, to_seconds(each.cpu_ns),
                        to_seconds(each.span_ns));
    }
  }
  Statement network = database.inserter("network_samples");
  for (int id = 0; id < count_of(model.recording.nodes); ++id) {
    for (const spool::NetworkSample& each : thinned_network_samples(model.recording, id, detail))
      network.insert(id, each.device, to_seconds(each.time_ns), each.received_bytes,
                     each.sent_bytes);
  }
  Statement cgroups = database.inserter("cgroups");
  for (const Cgroup& cgroup : model.recording.cgroups) {
    const bool sampled = !cgroup.samples.empty();
    const spool::CgroupSample first = sampled ? cgroup.samples.front() : spool::CgroupSample{};
    const spool::CgroupSample last = sampled ? cgroup.samples.back() : first;
    cgroups.insert(cgroup.node, cgroup.limits.path, cgroup.limits.version,
                   only_if(cgroup.quota() > 0, cgroup.quota()),
                   only_if(cgroup.limits.memory_limit_bytes > 0, cgroup.limits.memory_limit_bytes),
                   only_if(sampled, to_seconds(last.throttled_ns - first.throttled_ns)),
                   only_if(sampled, last.throttled_periods - first.throttled_periods));
  }
}

void write_processes(const Database& database, const Recording& recording, const Detail& detail) {
  Statement processes = database.inserter("processes");
  Statement programs = database.inserter("programs");
  Statement settings = database.inserter("settings");
  Statement memory = database.inserter("memory_samples");
  Statement pages = database.inserter("page_samples");
  const auto write_settings = [&](int process, const Strings& entries) {
    for (const std::string_view entry : entries) {
      const size_t equals = entry.find('=');
      settings.insert(unless_negative(process), entry.substr(0, equals), entry.substr(equals + 1));
    }
  };
  write_settings(kNone, recording.launch.settings);
  for (int id = 0; id < count_of(recording.processes); ++id) {
    const Process& process = recording.processes[id];
    processes.insert(
        id, process.node, process.pid, unless_negative(process.parent),
        program_name(process.program()), to_json_text(process.program().arguments), process.rank,
        only_if(process.rank.has_value(), process.world_size), unless_empty(process.mpi_library),
        unless_negative(process.totals.peak_memory_bytes), process.exit_status, process.lives);
    const int64_t born_ns =
        process.threads.empty() ? 0 : recording.threads[process.threads[0]].start_ns();
    for (const spool::Program& program : process.programs) {
      programs.insert(id, to_seconds(std::max(program.time_ns, born_ns)), program.executable,
                      to_json_text(program.arguments), program.arguments_cut, program.has_shim);
    }
    write_settings(id, process.program().settings);
    for (const spool::PageSample& sample : detail.thinned(process.page_samples)) {
      for (size_t node = 0; node < sample.pages.size(); ++node)
        pages.insert(id, to_seconds(sample.time_ns), node, sample.pages[node]);
    }
    for (const spool::ProcessSample& sample : detail.thinned(process.samples)) {
      memory.insert(id, to_seconds(sample.time_ns), sample.memory_bytes);
    }
  }
}

void write_thread_series(const Database& database, const Recording& recording,
                         const Detail& detail) {
  Statement samples = database.inserter("thread_samples");
  Statement masks = database.inserter("masks");
  Statement counters = database.inserter("counter_samples");
  Statement totals = database.inserter("thread_counters");
  for (int id = 0; id < count_of(recording.threads); ++id) {
    const Thread& thread = recording.threads[id];
    const bool queues =
        recording.nodes[recording.process_of(id).node].description.has_queue_times != 0;
    for (const spool::ThreadSample& sample : detail.thinned(thread.samples)) {
      samples.insert(id, to_seconds(sample.time_ns), to_seconds(sample.cpu_ns),
                     only_if(queues, to_seconds(sample.queue_ns)), unless_negative(sample.last_cpu),
                     state_name(sample.state));
    }
    for (const MaskEntry& mask : detail.thinned(thread.masks)) {
      masks.insert(id, to_seconds(mask.time_ns), mask.cpus.text(), unless_negative(mask.setter),
                   unless_empty(mask.library), unless_empty(mask.call));
    }
    const auto counter_samples = detail.thinned(thread.counter_samples);
    for (const spool::CounterSample& sample : counter_samples) {
      for (size_t i = 0; i < sample.values.size(); ++i) {
        counters.insert(id, to_seconds(sample.time_ns), to_seconds(sample.cpu_ns),
                        thread.counter_events[i], sample.values[i]);
        if (&sample == &counter_samples.back())
          totals.insert(id, to_seconds(sample.cpu_ns), thread.counter_events[i], sample.values[i]);
      }
    }
  }
}

void write_threads(const Database& database, const model::Model& model) {
  constexpr std::array<const char*, 4> kRoles = {"helper", "launcher", "coordinator", "worker"};
  Statement threads = database.inserter("threads");
  for (int id = 0; id < count_of(model.recording.threads); ++id) {
    const Thread& thread = model.recording.threads[id];
    const Process& process = model.recording.process_of(id);
    const bool queues = model.recording.nodes[process.node].description.has_queue_times != 0;
    const model::Account& account = model.ledger.threads[id];
    const int worker = model.workers.worker_of[id];
    const CpuSet* mask = model::usual_mask(thread);
    threads.bind(id, thread.process, process.pid, thread.tid, unless_empty(thread.name),
                 kRoles[static_cast<size_t>(model.workers.role_of[id])],
                 worker != kNone ? unless_empty(model.workers.list[worker].name) : std::nullopt,
                 static_cast<bool>(model.workers.is_active[id]), unless_negative(thread.creator),
                 unless_empty(thread.library), unless_empty(thread.start_library),
                 to_seconds(thread.start_ns()), to_seconds(thread.end_ns()), thread.end_announced,
                 mask != nullptr ? std::optional(mask->text()) : std::nullopt, account.cpu_s(),
                 only_if(queues, account.queue_s()), only_if(queues, account.blocked_s()),
                 to_seconds(thread.totals().mpi_ns), thread.totals().slices);
    for (auto part :
         {&spool::ThreadIo::read_bytes, &spool::ThreadIo::written_bytes,
          &spool::ThreadIo::storage_read_bytes, &spool::ThreadIo::storage_written_bytes}) {
      threads.bind(only_if(thread.io.has_value(), thread.io.value_or(spool::ThreadIo{}).*part));
    }
    threads.insert(thread.lives);
  }
}

void write_mpi(const Database& database, const model::Model& model) {
  const Recording& recording = model.recording;
  Statement streams = database.inserter("mpi_streams");
  Statement sites = database.inserter("mpi_sites");
  for (int id = 0; id < count_of(recording.streams); ++id) {
    const MpiStream& stream = recording.streams[id];
    const spool::MpiStream& about = stream.description;
    const std::optional<int> rank = recording.process_of(stream.thread).rank;
    const bool decoded = about.decodes_arguments != 0;
    streams.insert(id, stream.thread, rank, unless_negative(about.current_site),
                   only_if(about.current_site >= 0, to_seconds(about.in_call_since_ns)));
    for (const auto& [index, call] : stream.sites) {
      const model::MpiTime& time = model.mpi.sites[id].at(index);
      sites.insert(id, index, rank, call.site.function, unless_empty(call.place.function),
                   unless_empty(call.place.file), only_if(call.place.line > 0, call.place.line),
                   unless_empty(call.site.module),
                   only_if(!call.site.module.empty(), call.site.offset), call.total.calls,
                   call.total.time_ns, only_if(decoded, call.total.bytes),
                   only_if(decoded, call.total.received_bytes),
                   only_if(decoded, std::llround(time.waiting_s * 1e9)),
                   only_if(decoded, std::llround(time.transfer_s * 1e9)),
                   only_if(!call.site.module.empty(), call.site.module_bytes),
                   only_if(!call.site.module.empty(), call.site.module_modified_s));
    }
  }
}

void write_communicators(const Database& database, const model::Model& model) {
  Statement members = database.inserter("mpi_communicators");
  for (const MpiStream& stream : model.recording.streams) {
    for (const spool::MpiMembers& run : stream.members) {
      members.insert(model.recording.threads[stream.thread].process, run.comm, run.size, run.first,
                     run.stride, run.count);
    }
  }
  Statement joined = database.inserter("mpi_joined_communicators");
  Statement groups = database.inserter("mpi_groups");
  std::map<const std::vector<int>*, int> ids;
  for (int process = 0; process < count_of(model.recording.processes); ++process) {
    for (const auto& [number, comm] : model.communicators.of(process)) {
      if (comm.members == nullptr) continue;
      const auto [group, is_new] = ids.try_emplace(comm.peers, count_of(ids));
      for (int rank = 0; is_new && rank < count_of(*comm.peers); ++rank)
        groups.insert(group->second, rank, unless_negative(comm.peer(rank)));
      joined.insert(process, number, comm.id, group->second, comm.members != comm.peers);
    }
  }
}

}  // namespace

std::optional<const char*> state_name(spool::State state) {
  constexpr std::array<const char*, 5> kStates = {"runnable", "on_worker", "on_lock", "on_storage",
                                                  "asleep"};
  if (state >= spool::State::Unknown) return std::nullopt;
  return kStates[static_cast<size_t>(state)];
}

std::vector<spool::NetworkSample> thinned_network_samples(const Recording& recording, int node,
                                                          const Detail& detail) {
  std::map<std::string, std::vector<spool::NetworkSample>> by_device;
  for (const spool::NetworkSample& sample : model::network_samples(recording, node))
    by_device[sample.device].push_back(sample);
  std::vector<spool::NetworkSample> kept;
  for (const auto& [device, samples] : by_device) {
    for (const spool::NetworkSample& sample : detail.thinned(samples)) kept.push_back(sample);
  }
  return kept;
}

void write_recording(const Database& database, const model::Model& model, const Detail& detail) {
  Statement files = database.inserter("spool_files");
  for (const SourceFile& file : model.recording.files)
    files.insert(file.name, file.bytes, file.sound_bytes);
  write_nodes(database, model, detail);
  write_processes(database, model.recording, detail);
  write_threads(database, model);
  write_thread_series(database, model.recording, detail);
  write_site(database, model.recording, detail);
  write_mpi(database, model);
  write_call_blocks(database, model.recording, detail);
  if (detail.keeps_communicators) write_communicators(database, model);
  write_stacks(database, model, detail);
}

}  // namespace perfwrap::store
