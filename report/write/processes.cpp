// Processes and threads, with their samples.
#include "analyzer/ledger/masks.h"
#include "analyzer/site/site.h"
#include "report/db/json_text.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

void write_programs(const Database& database, const Recording& recording) {
  Inserter<row::Processes> processes(database);
  Inserter<row::Programs> programs(database);
  Inserter<row::Settings> settings(database);
  const auto write_settings = [&](ProcessId process, const Strings& entries) {
    for (const std::string& entry : entries) {
      const size_t equals = entry.find('=');
      settings.add(
          {.process = process, .name = entry.substr(0, equals), .value = entry.substr(equals + 1)});
    }
  };
  write_settings(kNone, recording.launch.settings);
  for (int id = 0; id < count_of(recording.processes); ++id) {
    const Process& process = recording.processes[id];
    processes.add({.id = id,
                   .node = process.node,
                   .pid = process.pid,
                   .parent = process.parent,
                   .name = program_name(process.program()),
                   .command = to_json_text(process.program().arguments),
                   .rank = process.rank,
                   .world_size = only_if(process.rank.has_value(), process.world_size),
                   .mpi_library = unless_empty(process.mpi_library),
                   .peak_memory_bytes = unless_negative(process.totals.peak_memory_bytes),
                   .exit_status = process.exit_status,
                   .lives = process.lives});
    const int64_t born_ns =
        process.threads.empty() ? 0 : recording.threads[process.threads[0]].start_ns();
    for (const spool::Program& program : process.programs) {
      programs.add({.process = id,
                    .start_s = to_seconds(std::max(program.time_ns, born_ns)),
                    .executable = program.executable,
                    .command = to_json_text(program.arguments),
                    .command_cut = program.arguments_cut,
                    .has_shim = program.has_shim});
    }
    write_settings(id, process.program().settings);
  }
}

void write_memory(const Database& database, const Recording& recording, const Detail& detail) {
  Inserter<row::MemorySamples> memory(database);
  Inserter<row::PageSamples> pages(database);
  for (int id = 0; id < count_of(recording.processes); ++id) {
    const ThreadId main = main_thread_of(recording.processes[id]);
    for (const spool::PageSample& sample :
         detail.thinned(recording.processes[id].page_samples, main)) {
      for (NodeId node = 0; node < count_of(sample.pages); ++node)
        pages.add({.process = id,
                   .time_s = to_seconds(sample.time_ns),
                   .numa_node = node,
                   .pages = sample.pages[node]});
    }
    for (const spool::ProcessSample& sample : detail.thinned(recording.processes[id].samples, main))
      memory.add({.process = id,
                  .time_s = to_seconds(sample.time_ns),
                  .resident_bytes = sample.memory_bytes});
  }
}

void write_surroundings(const Database& database, const Analysis& analysis) {
  Inserter<row::ProcessDevices> devices(database);
  Inserter<row::OpenDevices> open(database);
  Inserter<row::Surroundings> rows(database);
  for (int id = 0; id < count_of(analysis.model.devices); ++id) {
    const model::Site site(analysis.model.recording, id);
    for (const model::DeviceUse& each : analysis.model.devices[id])
      devices.add({.process = id, .kind = each.kind, .number = each.number, .source = each.source});
    for (const std::string& each : site.process.open_devices)
      open.add({.process = id, .device = each});
    if (!site.is_known) continue;
    const int64_t lockable = site.process.program().lockable_bytes;
    rows.add({.process = id,
              .container = only_if(site.is_in_container(), site.platform_name()),
              .shm_bytes = unless_negative(site.around.seen.shm_bytes),
              .shm_peak_bytes = unless_negative(site.around.shm_peak_bytes),
              .lockable_bytes = only_if(lockable >= 0, lockable == INT64_MAX ? -1 : lockable),
              .has_ipc_lock = only_if(lockable >= 0, site.has_ipc_lock())});
  }
}

void write_threads(const Database& database, const model::Model& model) {
  constexpr std::array kRoles = {"helper", "launcher", "coordinator", "worker"};
  Inserter<row::Threads> threads(database);
  for (int id = 0; id < count_of(model.recording.threads); ++id) {
    const Thread& thread = model.recording.threads[id];
    const Process& process = model.recording.process_of(id);
    const bool queues = has_queue_times(model.recording, process.node);
    const model::Account& account = model.ledger.threads[id];
    const WorkerId worker = model.workers.worker_of[id];
    const CpuSet* mask = model::usual_mask(thread);
    const auto io = [&](auto part) {
      return only_if(thread.io.has_value(), thread.io.value_or(spool::ThreadIo{}).*part);
    };
    threads.add(
        {.id = id,
         .process = thread.process,
         .pid = process.pid,
         .tid = thread.tid,
         .name = unless_empty(thread.name),
         .role = kRoles[static_cast<size_t>(model.workers.role_of[id])],
         .worker = worker != kNone ? unless_empty(model.workers.list[worker].name) : std::nullopt,
         .active = model.workers.is_active[id],
         .creator = thread.creator,
         .created_by = unless_empty(thread.library),
         .runs_in = unless_empty(thread.start_library),
         .start_s = to_seconds(thread.start_ns()),
         .end_s = to_seconds(thread.end_ns()),
         .end_seen = thread.end_announced,
         .cpus = mask != nullptr ? std::optional(mask->text()) : std::nullopt,
         .cpu_s = account.cpu_s(),
         .queue_s = only_if(queues, account.queue_s()),
         .blocked_s = only_if(queues, account.blocked_s()),
         .mpi_s = to_seconds(thread.totals().mpi_ns),
         .time_slices = thread.totals().slices,
         .read_bytes = io(&spool::ThreadIo::read_bytes),
         .written_bytes = io(&spool::ThreadIo::written_bytes),
         .storage_read_bytes = io(&spool::ThreadIo::storage_read_bytes),
         .storage_written_bytes = io(&spool::ThreadIo::storage_written_bytes),
         .lives = thread.lives});
  }
}

void write_thread_series(const Database& database, const Recording& recording,
                         const Detail& detail) {
  Inserter<row::ThreadSamples> samples(database);
  Inserter<row::Masks> masks(database);
  Inserter<row::CounterSamples> counters(database);
  Inserter<row::ThreadCounters> totals(database);
  for (int id = 0; id < count_of(recording.threads); ++id) {
    const Thread& thread = recording.threads[id];
    const bool queues = has_queue_times(recording, recording.process_of(id).node);
    for (const spool::ThreadSample& sample : detail.thinned(thread.samples, id)) {
      samples.add({.thread = id,
                   .time_s = to_seconds(sample.time_ns),
                   .cpu_s = to_seconds(sample.cpu_ns),
                   .queue_s = only_if(queues, to_seconds(sample.queue_ns)),
                   .last_cpu = unless_negative(sample.last_cpu),
                   .state = state_name(sample.state)});
    }
    for (const MaskEntry& mask : detail.thinned(thread.masks, id)) {
      masks.add({.thread = id,
                 .time_s = to_seconds(mask.time_ns),
                 .cpus = mask.cpus.text(),
                 .set_by_process = mask.setter,
                 .set_by_library = unless_empty(mask.library),
                 .set_by_call = unless_empty(mask.call)});
    }
    const auto counter_samples = detail.thinned(thread.counter_samples, id);
    for (const spool::CounterSample& sample : counter_samples) {
      const double cpu_s = to_seconds(sample.cpu_ns);
      for (size_t i = 0; i < sample.values.size(); ++i) {
        const std::string& event = thread.counter_events[i];
        counters.add({.thread = id,
                      .time_s = to_seconds(sample.time_ns),
                      .counted_cpu_s = cpu_s,
                      .event = event,
                      .value = sample.values[i]});
        if (&sample == &counter_samples.back())
          totals.add(
              {.thread = id, .counted_cpu_s = cpu_s, .event = event, .value = sample.values[i]});
      }
    }
  }
}

}  // namespace

void write_processes(const Database& database, const Analysis& analysis, const Detail& detail) {
  write_programs(database, analysis.model.recording);
  write_memory(database, analysis.model.recording, detail);
  write_surroundings(database, analysis);
  write_threads(database, analysis.model);
  write_thread_series(database, analysis.model.recording, detail);
}

}  // namespace perfwrap::db
