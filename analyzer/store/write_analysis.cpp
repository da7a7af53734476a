#include <cmath>

#include <algorithm>

#include "analyzer/model/gaps.h"
#include "analyzer/model/masks.h"
#include "analyzer/model/occupancy.h"
#include "analyzer/store/json_text.h"
#include "analyzer/store/write.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

void write_run(const Database& database, const model::Model& model, const Verdict& verdict,
               bool complete, const std::string& source) {
  const Recording& recording = model.recording;
  const model::Windows& windows = model.ledger.windows;
  double cpu_s = 0;
  double useful_s = 0;
  std::vector<double> runnable_s(windows.count);
  std::vector<double> threads(windows.count);
  double shared_core_s = 0;
  double probe_ns = 0;
  int probes = 0;
  int64_t probe_version = 0;
  for (int node = 0; node < count_of(recording.nodes); ++node) {
    const bool has_workers = model.allocations[node].has_workers;
    cpu_s += has_workers ? model.ledger.unseen_cpu_s[node] : 0;
    for (int at = 0; at < windows.count; ++at) {
      for (const model::Slice& slice : model.ledger.nodes[node][at].slices) {
        cpu_s += has_workers ? slice.account.cpu_s() : 0;
        useful_s += slice.useful_s();
        runnable_s[at] += slice.account.runnable_s();
        if (model.workers.is_active[slice.thread])
          threads[at] += slice.account.alive_s() / windows.length_s;
      }
      if (has_workers)
        shared_core_s += model::measure_sharing(model, node, model.ledger.nodes[node][at]).shared_s;
    }
    if (const auto probe = recording.nodes[node].probe(); probe && has_workers) {
      probe_ns += static_cast<double>(probe->cpu_ns);
      probe_version = probe->kernel_version;
      ++probes;
    }
  }
  double stalled_s = 0;
  for (const double each_s : runnable_s) stalled_s += std::max(windows.length_s - each_s, 0.0);
  database.inserter("run").insert(
      to_json_text(recording.launch.command), recording.launch.directory, recording.launch.host,
      to_seconds(recording.launch.start_epoch_ns), to_seconds(recording.wall_ns),
      recording.end && !recording.is_attached() ? std::optional(recording.end->exit_status)
                                                : std::nullopt,
      complete, to_seconds(recording.recorder_cpu_ns),
      model::workers_text(model.workers, count_of(model.workers.list)), model.cores(), model.cpus(),
      cpu_s, useful_s, stalled_s, only_if(probes > 0, probe_ns / std::max(probes, 1)),
      only_if(probes > 0, probe_version), verdict.judged, model.ledger.spinning_inferred,
      model.ledger.gil_inferred, recording.launch.version, source,
      unless_empty(recording.launch.user), shared_core_s,
      std::round(*std::max_element(threads.begin(), threads.end())),
      only_if(recording.is_attached(), recording.launch.attached_pid));
}

void write_workers(const Database& database, const model::Model& model) {
  Statement workers = database.inserter("workers");
  for (int id = 0; id < count_of(model.workers.list); ++id) {
    const model::Worker& worker = model.workers.list[id];
    const Process& process = model.recording.processes[worker.process];
    const spool::Node& node = model.recording.nodes[process.node].description;
    model::Account all;
    double blocked_s = 0;
    int64_t mpi_ns = 0;
    CpuSet cpus;
    for (const int index : worker.threads) {
      const Thread& thread = model.recording.threads[index];
      all.add(model.ledger.threads[index]);
      mpi_ns += thread.totals().mpi_ns;
      if (!model.workers.is_active[index]) continue;
      blocked_s += model.ledger.threads[index].blocked_s();
      if (const CpuSet* mask = model::usual_mask(thread)) cpus.add(*mask);
    }
    workers.insert(id, worker.name, node.host, process.pid, process.rank,
                   only_if(!cpus.empty(), cpus.text()), all.cpu_s(),
                   only_if(node.has_queue_times != 0, all.queue_s()),
                   only_if(node.has_queue_times != 0, blocked_s),
                   only_if(process.program().has_shim != 0, to_seconds(mpi_ns)));
  }
}

void insert_account(Statement& row, const model::Account& account, bool has_queue_times) {
  for (size_t state = 0; state < model::kStateCount; ++state)
    row.bind(only_if(has_queue_times || !model::is_queued(state), account.in[state]));
  row.insert();
}

void write_thread_ledger(const Database& database, const model::Model& model) {
  Statement rows = database.inserter("thread_ledger");
  for (int thread = 0; thread < count_of(model.ledger.threads); ++thread) {
    const Node& node = model.recording.nodes[model.recording.process_of(thread).node];
    insert_account(rows.bind(thread), model.ledger.threads[thread],
                   node.description.has_queue_times != 0);
  }
}

void write_ledger(const Database& database, const model::Model& model) {
  const model::Windows& windows = model.ledger.windows;
  Statement spans = database.inserter("windows");
  for (int at = 0; at < windows.count; ++at)
    spans.insert(at, at * windows.length_s, (at + 1) * windows.length_s);
  Statement ledger = database.inserter("ledger");
  Statement cpu_use = database.inserter("cpu_use");
  for (int node = 0; node < count_of(model.ledger.nodes); ++node) {
    const bool queues = model.recording.nodes[node].description.has_queue_times != 0;
    for (int at = 0; at < windows.count; ++at) {
      const model::NodeWindow& window = model.ledger.nodes[node][at];
      for (const model::Slice& slice : window.slices) {
        ledger.bind(slice.thread, at);
        insert_account(ledger, slice.account, queues);
      }
      if (window.observed_s <= 0) continue;
      double rest_s = 0;
      for (const model::CpuUse& use : window.cpus) rest_s += std::max(use.rest_s, 0.0);
      for (const Cpu& cpu : model.recording.nodes[node].cpus) {
        const model::CpuUse& use = window.cpus[cpu.id];
        cpu_use.insert(node, cpu.id, at, window.observed_s, use.idle_s, use.taken_s, use.job_s,
                       use.rest_s > 0 ? window.others_s * use.rest_s / rest_s : 0);
      }
    }
  }
}

void write_findings(const Database& database, const std::string& table,
                    const std::vector<Finding>& findings) {
  Statement rows = database.inserter(table);
  Statement spans = database.inserter("focus_spans");
  Statement threads = database.inserter("focus_threads");
  int position = 0;
  for (const Finding& finding : findings) {
    if (const auto& span = finding.focus.span)
      spans.insert(finding.rule, span->start_s, span->end_s);
    for (const int thread : finding.focus.threads) threads.insert(finding.rule, thread);
    const Fix& fix = finding.fix;
    rows.bind(++position, finding.rule, finding.summary, to_json_text(finding.evidence),
              finding.basis, fix.text, unless_empty(fix.paste), to_json_text(fix.env),
              fix.command ? std::optional(to_json_text(*fix.command)) : std::nullopt,
              name_of(fix.needs));
    const Speedup speedup = finding.speedup.value_or(Speedup{});
    for (const double value :
         {finding.lost_s.value_or(0), speedup.low, speedup.expected, speedup.high}) {
      if (table == "findings") rows.bind(only_if(finding.speedup.has_value(), value));
    }
    rows.insert();
  }
}

}  // namespace

void write_analysis(const Database& database, const model::Model& model, const Verdict& verdict,
                    const std::string& source) {
  const model::Gaps gaps = model::find_gaps(model, model.recording.marks);
  write_run(database, model, verdict, gaps.complete, source);
  write_workers(database, model);
  write_ledger(database, model);
  write_thread_ledger(database, model);
  write_waits(database, model);
  write_marks(database, model);
  write_findings(database, "findings", verdict.findings);
  write_findings(database, "notes", verdict.notes);
  Statement losses = database.inserter("losses");
  for (const auto& [rule, lost_s] : verdict.lost_s) {
    const auto spared = verdict.spared_cpu_s.find(rule);
    losses.insert(
        rule, lost_s,
        spared != verdict.spared_cpu_s.end() ? std::optional(spared->second) : std::nullopt);
  }
  Statement not_judged = database.inserter("not_judged");
  for (const NotJudged& each : verdict.not_judged) not_judged.insert(each.rule, each.reason);
  Statement not_measured = database.inserter("not_measured");
  for (const Gap& gap : gaps.list) not_measured.insert(gap.what, gap.why);
}

}  // namespace perfwrap::store
