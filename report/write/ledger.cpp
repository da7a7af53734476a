// The accounts of workers, threads and CPUs.
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

// The two tables of accounts end with a column for each state, and the overhead.
template <class Row>
Row with_account(const Recording& recording, NodeId node, const model::Account& account) {
  const bool queues = has_queue_times(recording, node);
  static_assert(Row::kColumns.ends_with("blocked_unknown_s, overhead_s"));
  Row row{};
  if (account.overhead_s > 0 || recording.has_running_stacks()) row.overhead_s = account.overhead_s;
  auto cells = row.cells();
  constexpr size_t kFirst = std::tuple_size_v<decltype(cells)> - model::kStateCount - 1;
  [&]<size_t... State>(std::index_sequence<State...>) {
    (...,
     (queues || !model::is_queued(State) ? void(std::get<kFirst + State>(cells) = account.in[State])
                                         : void()));
  }
  (std::make_index_sequence<model::kStateCount>());
  return row;
}

void write_workers(const Database& database, const Analysis& analysis) {
  const Recording& recording = analysis.model.recording;
  Inserter<row::Workers> workers(database);
  for (int id = 0; id < count_of(analysis.workers); ++id) {
    const model::Worker& worker = analysis.model.workers.list[id];
    const model::WorkerTotals& totals = analysis.workers[id];
    const Process& process = recording.processes[worker.process];
    const bool queues = has_queue_times(recording, process.node);
    workers.add({.id = id,
                 .name = worker.name,
                 .host = recording.nodes[process.node].description.host,
                 .pid = process.pid,
                 .rank = process.rank,
                 .cpus = unless_empty(totals.cpus.text()),
                 .cpu_s = totals.account.cpu_s(),
                 .queue_s = only_if(queues, totals.account.queue_s()),
                 .blocked_s = only_if(queues, totals.blocked_s),
                 .mpi_s = only_if(process.program().has_shim != 0, to_seconds(totals.mpi_ns))});
  }
}

void write_windows(const Database& database, const model::Model& model) {
  const Windows& windows = model.ledger.windows;
  Inserter<row::Windows> spans(database);
  for (int at = 0; at < windows.count; ++at)
    spans.add({.id = at, .start_s = at * windows.length_s, .end_s = (at + 1) * windows.length_s});
  Inserter<row::Ledger> ledger(database);
  Inserter<row::CpuUse> cpu_use(database);
  for (NodeId node = 0; node < count_of(model.ledger.nodes); ++node) {
    for (int at = 0; at < windows.count; ++at) {
      const model::NodeWindow& window = model.ledger.nodes[node][at];
      for (const model::Slice& slice : window.slices) {
        auto row = with_account<row::Ledger>(model.recording, node, slice.account);
        row.thread = slice.thread;
        row.window_id = at;
        ledger.add(row);
      }
      if (window.observed_s <= 0) continue;
      const std::vector<double> others_s = window.others_by_cpu();
      for (const Cpu& cpu : model.recording.nodes[node].cpus) {
        const model::CpuUse& use = window.cpus[cpu.id];
        cpu_use.add({.node = node,
                     .cpu = cpu.id,
                     .window_id = at,
                     .observed_s = window.observed_s,
                     .idle_s = use.idle_s,
                     .taken_s = use.taken_s,
                     .job_s = use.job_s,
                     .others_s = others_s[cpu.id]});
      }
    }
  }
}

void write_activities(const Database& database, const model::Ledger& ledger) {
  Inserter<row::Activities> rows(database);
  for (ThreadId thread = 0; thread < count_of(ledger.activities); ++thread) {
    for (size_t activity = 0; activity < kActivityNames.size(); ++activity) {
      if (const double cpu_s = ledger.activities[thread].seconds[activity]; cpu_s > 0)
        rows.add(
            {.thread = thread, .activity = std::string(kActivityNames[activity]), .cpu_s = cpu_s});
    }
  }
}

}  // namespace

void write_ledger(const Database& database, const Analysis& analysis) {
  const model::Model& model = analysis.model;
  write_workers(database, analysis);
  write_windows(database, model);
  write_activities(database, model.ledger);
  Inserter<row::ThreadLedger> rows(database);
  for (ThreadId thread = 0; thread < count_of(model.ledger.threads); ++thread) {
    auto row = with_account<row::ThreadLedger>(
        model.recording, model.recording.process_of(thread).node, model.ledger.threads[thread]);
    row.thread = thread;
    rows.add(row);
  }
}

}  // namespace perfwrap::db
