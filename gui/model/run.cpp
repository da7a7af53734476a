#include "gui/model/run.h"

#include <fmt/core.h>

#include <cmath>

#include "base/figures.h"
#include "report/open_run.h"
#include "report/timeline/packing.h"
#include "report/words/restore.h"

namespace perfwrap::gui {
namespace {

using db::Statement;

constexpr int kMostPhaseDepths = 6;
// A process's lane leaves out threads that used less than this share of what its busiest did.
constexpr double kBusyShare = 0.1;

template <class Items>
int index_in(const Items& items, int64_t id) {
  if (id < 0 || id >= std::ssize(items)) throw Error("a row refers to one that is missing");
  return static_cast<int>(id);
}

template <class Items>
int optional_index(const Items& items, const Statement& row, int column) {
  return row.is_null(column) ? kNone : index_in(items, row.integer(column));
}

// Rows have their positions for ids, in their first column.
template <class Item>
Item& append(std::vector<Item>& items, const Statement& row) {
  if (row.integer(0) != std::ssize(items)) throw Error("a row is missing");
  return items.emplace_back();
}

void read_nodes(Run& run) {
  for (Statement row = run.database.prepare("SELECT id, host FROM nodes ORDER BY id"); row.step();)
    append(run.nodes, row).host = printable(row.text(1));
  for (Statement row = run.database.prepare(
           "SELECT node, cpu, core, package, numa_node, allocated FROM cpus "
           "WHERE cpu BETWEEN 0 AND 8191 ORDER BY node, package, numa_node, core, cpu");
       row.step();) {
    const auto number = [&](int column) {
      return static_cast<int>(row.optional_integer(column).value_or(kNone));
    };
    run.nodes[index_in(run.nodes, row.integer(0))].cpus.push_back(
        {number(1), number(2), number(3), number(4), row.integer(5) != 0});
  }
  WordRestorer restorer(run.path);
  for (Statement row =
           run.database.prepare("SELECT id, node, name, pid, rank FROM processes ORDER BY id");
       row.step();) {
    Run::Process& process = append(run.processes, row);
    process = {printable(restorer.text(row.text(2))), index_in(run.nodes, row.integer(1)),
               row.integer(3), row.optional_integer(4)};
    run.nodes[process.node].processes.push_back(static_cast<int>(row.integer(0)));
  }
}

void read_threads(Run& run) {
  for (const db::Report::Worker& worker : run.report.workers)
    run.workers.push_back({printable(worker.name)});
  for (Statement row = run.database.prepare(
           "SELECT threads.id, process, workers.id, tid, threads.name, created_by, threads.cpus, "
           "active, role, thread_ledger.* FROM threads JOIN thread_ledger ON thread = threads.id "
           "LEFT JOIN workers ON workers.name = worker ORDER BY threads.id");
       row.step();) {
    Run::Thread& thread = append(run.threads, row);
    thread.id = static_cast<int>(row.integer(0));
    thread.process = index_in(run.processes, row.integer(1));
    Run::Process& process = run.processes[thread.process];
    thread.node = process.node;
    thread.worker = optional_index(run.workers, row, 2);
    thread.tid = row.integer(3);
    thread.name = row.is_null(4) ? process.name : printable(row.text(4));
    thread.created_by = printable(base_name(row.text(5)));
    thread.mask = row.text(6);
    thread.active = row.integer(7) != 0 && thread.worker != kNone;
    thread.account = db::account_at(row, 10);
    process.coordinates = process.coordinates || row.text(8) == "coordinator";
  }
  for (Statement row = run.database.prepare("SELECT thread, late_s FROM stretches"); row.step();)
    run.threads[index_in(run.threads, row.integer(0))].late_s = row.real(1);
}

void group_threads(Run& run) {
  for (const Run::Thread& thread : run.threads) {
    Run::Node& node = run.nodes[thread.node];
    node.threads.push_back(thread.id);
    run.processes[thread.process].threads.push_back(thread.id);
    if (thread.worker == kNone) {
      run.processes[thread.process].non_workers.push_back(thread.id);
      continue;
    }
    Run::Worker& worker = run.workers[thread.worker];
    if (worker.threads.empty()) node.workers.push_back(thread.worker);
    worker.threads.push_back(thread.id);
    if (!thread.active) continue;
    for (auto* active : {&worker.active, &node.active, &run.everyone}) active->push_back(thread.id);
  }
  for (Run::Node& node : run.nodes) std::ranges::sort(node.workers);
  for (Run::Process& process : run.processes) {
    // Short-lived threads that replace each other are each small, but busy while they live.
    double most_s = 0;
    for (const int id : process.non_workers)
      most_s = std::max(most_s, run.threads[id].account.cpu_s());
    for (const int id : process.non_workers) {
      const model::Account& account = run.threads[id].account;
      if (account.cpu_s() >= kBusyShare * most_s || 2 * account.cpu_s() > account.alive_s())
        process.busy.push_back(id);
    }
  }
  if (!run.everyone.empty()) return;
  for (const Run::Thread& thread : run.threads) run.everyone.push_back(thread.id);
}

void order_nodes(Run& run) {
  for (int id = 0; id < std::ssize(run.nodes); ++id) run.node_order.push_back(id);
  std::ranges::stable_sort(run.node_order, {}, [&](int id) {
    return run.nodes[id].workers.empty() ? INT32_MAX : run.nodes[id].workers[0];
  });
}

Run::Place place_at(const Statement& row) {
  enum Column { kFunction = 2, kCaller, kFile, kLine, kModule };  // of the query in read_sites()
  const std::string caller = without_parameters(row.text(kCaller));
  const bool has_file = !row.is_null(kFile);
  std::string where(base_name(row.text(has_file ? kFile : kModule)));
  if (has_file && !row.is_null(kLine)) where += ":" + row.text(kLine);
  const std::string function = printable(row.text(kFunction));
  if (caller.empty()) return {function, printable(where), printable(where)};
  // A class and its function, without their namespaces.
  const size_t last = caller.rfind("::");
  const size_t outer =
      last != std::string::npos && last > 0 ? caller.rfind("::", last - 1) : std::string::npos;
  const std::string brief =
      outer != std::string::npos && !contains(caller, "<") ? caller.substr(outer + 2) : caller;
  return {function, printable(fmt::format("{} ({})", caller, where)),
          printable(has_file ? fmt::format("{}, {}", where, brief) : brief)};
}

void read_sites(Run& run) {
  for (Statement row = run.database.prepare(
           "SELECT id, thread, last_call_start_s FROM mpi_streams ORDER BY id");
       row.step();) {
    append(run.sites, row);
    Run::Thread& thread = run.threads[index_in(run.threads, row.integer(1))];
    thread.streams.push_back(static_cast<int>(row.integer(0)));
    if (!row.is_null(2)) thread.in_call_since_ns = to_nanoseconds(row.real(2));
  }
  std::map<std::pair<std::string, std::string>, int> known;
  for (Statement row = run.database.prepare(
           "SELECT stream, site, function, caller, file, line, module, calls, time_ns, waiting_ns, "
           "bytes FROM mpi_sites");
       row.step();) {
    const Run::Place own = place_at(row);
    const auto [place, is_new] =
        known.try_emplace({own.function, own.caller}, static_cast<int>(known.size()));
    if (is_new) run.places.push_back(own);
    const auto amount = [&](int column) {
      return std::clamp<int64_t>(row.integer(column), 0, timeline::kLatestNs);
    };
    run.sites[index_in(run.sites, row.integer(0))][static_cast<int>(row.integer(1))] = {
        place->second, {amount(7), amount(8), amount(9), amount(10)}, !row.is_null(10)};
  }
}

void read_messages(Run& run) {
  for (Statement row = run.database.prepare(
           "SELECT sender, receiver, sent_s, received_s FROM mpi_messages ORDER BY sent_s");
       row.step();) {
    run.messages.push_back({index_in(run.threads, row.integer(0)),
                            index_in(run.threads, row.integer(1)),
                            {to_nanoseconds(row.real(2)), to_nanoseconds(row.real(3))}});
  }
}

void find_channels(Run& run) {
  for (const Run::Thread& thread : run.threads) {
    for (size_t band = 0; band < model::kBandCount; ++band)
      run.has_channel[band] |= model::seconds_in(thread.account, band) > 0;
  }
  run.has_channel[timeline::kLateChannel] = run.has_channel[model::kMpiBand] = !run.places.empty();
}

void read_markers(Run& run) {
  for (Statement row =
           run.database.prepare("SELECT process, thread, phase_depths, steps FROM markers");
       row.step();) {
    run.markers.push_back(
        {optional_index(run.processes, row, 0), optional_index(run.threads, row, 1),
         static_cast<int>(std::clamp<int64_t>(row.integer(2), 0, kMostPhaseDepths)),
         row.integer(3)});
  }
}

// Of a row that has start_s and end_s as its second and third columns.
Range range_of_row(const Statement& row) {
  return {to_nanoseconds(row.real(1)), to_nanoseconds(row.real(2))};
}

void read_waits(Run& run) {
  for (Statement row =
           run.database.prepare("SELECT thread, start_s, end_s, waker, coalesce(woken_s, end_s), "
                                "through, inferred FROM waits ORDER BY thread, end_s");
       row.step();) {
    const int thread = index_in(run.threads, row.integer(0));
    run.threads[thread].waits.push_back({thread, optional_index(run.threads, row, 3),
                                         range_of_row(row), to_nanoseconds(row.real(4)),
                                         row.text(5), row.integer(6) != 0});
  }
  for (Statement row = run.database.prepare(
           "SELECT thread, start_s, end_s FROM critical_path ORDER BY start_s, end_s");
       row.step();)
    run.critical_path.push_back({index_in(run.threads, row.integer(0)), range_of_row(row)});
}

void assign_roles(Run& run) {
  const std::vector<db::RoleGraph::Role>& roles = run.report.graph.roles;
  for (int role = 0; role < std::ssize(roles); ++role) {
    for (const int id : roles[role].threads) run.threads[index_in(run.threads, id)].role = role;
  }
}

}  // namespace

int64_t to_nanoseconds(double seconds) {
  constexpr double kLimitNs = static_cast<double>(timeline::kLatestNs) / 16;
  return std::isnan(seconds) ? 0 : std::llround(std::clamp(seconds * 1e9, -kLimitNs, kLimitNs));
}

Run::Run(const std::string& run)
    : path(run), is_running(is_being_recorded(run)), database(open_run(run)) {
  try {
    report = db::read_report(database);
    db::each_piece(report, WordRestorer(run));
    wall_ns = std::max<int64_t>(to_nanoseconds(report.run.wall_s), 1);
    read_nodes(*this);
    read_threads(*this);
    group_threads(*this);
    order_nodes(*this);
    read_sites(*this);
    read_markers(*this);
    read_waits(*this);
    read_messages(*this);
    assign_roles(*this);
    find_channels(*this);
    for (const auto* list : {&report.verdict.findings, &report.verdict.notes}) {
      for (const Finding& finding : *list) {
        for (const int thread : finding.focus.threads) index_in(threads, thread);
      }
    }
  } catch (const Error& error) {
    throw Error(fmt::format("the report {} is damaged: {}", shell_quote(run), error.what()));
  }
}

std::span<const int> Run::members(Lane lane) const {
  switch (lane.kind) {
    case Lane::kThread:
      return {&threads[lane.id].id, 1};
    case Lane::kWorker:
      return workers[lane.id].active.empty() ? workers[lane.id].threads : workers[lane.id].active;
    case Lane::kNode:
      return nodes[lane.id].active.empty() ? nodes[lane.id].threads : nodes[lane.id].active;
    case Lane::kProcess:
      return processes[lane.id].busy;
    default:
      return everyone;
  }
}

model::Account Run::account_of(std::span<const int> ids) const {
  model::Account total;
  for (const int id : ids) total.add(threads[id].account);
  return total;
}

const Run::Site* Run::site_of(int stream, int site) const {
  const auto found = sites[stream].find(site);
  return found != sites[stream].end() ? &found->second : nullptr;
}

std::string Run::name_of_thread(int thread) const {
  const Thread& own = threads[thread];
  if (own.worker != kNone) return workers[own.worker].name;
  return fmt::format("{} (pid {})", processes[own.process].name, processes[own.process].pid);
}

std::string Run::name_of_process(int process) const {
  const int thread = caller_in(process);
  return thread != kNone ? name_of_thread(thread) : "an unknown rank";
}

std::string Run::name_of_role(std::span<const int> ids) const {
  int role = kNone;
  for (const int id : ids) {
    const int own = threads[id].role;
    if (own == kNone) continue;
    if (role != kNone && own != role) return "";
    role = own;
  }
  if (role == kNone || report.graph.roles.size() == 1) return "";
  return printable(report.graph.roles[role].name);
}

int Run::caller_in(int process) const {
  if (process < 0 || process >= std::ssize(processes)) return kNone;
  int best = kNone;
  int64_t most = -1;
  for (const int id : processes[process].threads) {
    timeline::CallTotal total;
    for (const int stream : threads[id].streams) {
      for (const auto& [number, site] : sites[stream]) total.add(site.total);
    }
    if (total.calls > most) std::tie(best, most) = std::pair(id, total.calls);
  }
  return best;
}

}  // namespace perfwrap::gui
