#include "report/export/trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/figures.h"
#include "privacy/harmless.h"
#include "report/words/filter.h"

namespace perfwrap::db {
namespace {

constexpr const char* kOnCpuTrack = "on a CPU";
constexpr const char* kQueuedTrack = "queued for a CPU";

int64_t ns_of(double seconds) {
  constexpr double kLatestS = 4e9;  // sums of two stay in range
  return std::llround(std::clamp(seconds, 0.0, kLatestS) * 1e9);
}

int64_t ns_in(const Statement& row, int column) {
  return ns_of(row.real(column));
}

std::string unit_of(const std::string& track) {
  using namespace timeline;
  if (track == kOnCpuTrack || track == kQueuedTrack) return "threads";
  if (track == kMemoryTrack || track == kGpuMemoryTrack) return "bytes";
  if (track == kGpuBusyTrack) return "GPUs";
  if (track.starts_with(kRdmaPacketsTrack)) return "packets/s";
  return track.starts_with(kNetworkTrack) || track.starts_with(kRdmaTrack) ? "bytes/s" : "events/s";
}

std::vector<Trace::Curve> curves_from(const std::map<std::string, timeline::Track>& tracks) {
  std::vector<Trace::Curve> curves;
  for (const auto& [name, track] : tracks) {
    if (track.first() == track.end()) continue;
    Trace::Curve& curve = curves.emplace_back(Trace::Curve{name, unit_of(name)});
    for (int slot = track.first(); slot <= track.end(); ++slot) {
      if (curve.points.empty() || curve.points.back().second != track.at(slot))
        curve.points.emplace_back(std::llround(slot * track.slot_ns()), track.at(slot));
    }
  }
  return curves;
}

Statement rows_by(const Database& database, const char* select, Trace::Marker marker,
                  const char* order) {
  const auto or_null = [](int64_t id) {
    return id != Trace::kNobody ? std::optional(id) : std::nullopt;
  };
  Statement rows = database.prepare(
      fmt::format("{} WHERE thread IS ? AND process IS ? ORDER BY {}", select, order));
  rows.bind(or_null(marker.thread), or_null(marker.process));
  return rows;
}

}  // namespace

Trace::Trace(const Database& database) : database_(database) {
  Statement run = database.prepare("SELECT wall_s, start_epoch_s FROM run");
  if (!run.step()) throw Error("the report is damaged: it has no run");
  wall_ns = ns_in(run, 0);
  start_epoch_ns = ns_in(run, 1);
  for (Statement row = database.prepare("SELECT id, host FROM nodes"); row.step();)
    hosts[row.integer(0)] = row.text(1);
  read_processes();
  const WordFilter filter(database);
  for (auto& [id, process] : processes) {
    process.name = filter.text(process.name);
    for (Thread& thread : process.threads) thread.name = filter.text(thread.name);
  }
  for (Statement row = database.prepare(
           "SELECT coalesce(process, -1), coalesce(thread, -1) FROM markers ORDER BY 1, 2");
       row.step();) {
    if (row.integer(0) == kNobody || processes.contains(row.integer(0)))
      markers.push_back({row.integer(0), row.integer(1)});
  }
  Verdict verdict = read_verdict(database);
  each_piece(verdict, filter);
  for (const perfwrap::Finding& each : verdict.findings) {
    const auto& span = each.focus.span;
    findings.push_back(
        {{each.rule, span ? ns_of(span->start_s) : 0, span ? ns_of(span->end_s) : wall_ns},
         each.summary.plain(),
         each.fix.text()});
  }
  for (Statement row = database.prepare("SELECT node, coalesce(process, -1), rowid FROM tracks");
       row.step();) {
    track_rows_.insert({{row.integer(0), row.integer(1)}, row.integer(2)});
  }
}

void Trace::read_processes() {
  std::map<int64_t, std::vector<int64_t>> streams;  // by thread
  for (Statement row = database_.prepare("SELECT thread, id FROM mpi_streams ORDER BY id");
       row.step();)
    streams[row.integer(0)].push_back(row.integer(1));
  for (Statement row = database_.prepare(
           "SELECT process, node, p.pid, p.name, rank, t.id, tid, t.name, active, "
           "end_s, worker, min(worker) OVER own = max(worker) OVER own, min(worker) OVER own "
           "FROM threads AS t JOIN processes AS p ON p.id = process "
           "WHERE node IN (SELECT id FROM nodes) WINDOW own AS (PARTITION BY process) ORDER BY "
           "t.id");
       row.step();) {
    const bool is_one_worker = row.integer(11) != 0;
    const auto named = [&](int worker, const std::string& program) {
      return fmt::format("{} ({})", row.text(worker), program);
    };
    const std::string name = row.is_null(7) ? row.text(3) : harmless_thread_name(row.text(7));
    Process& process =
        processes
            .try_emplace(row.integer(0),
                         Process{row.integer(1), row.integer(2),
                                 is_one_worker ? named(12, row.text(3)) : row.text(3),
                                 row.optional_integer(4)})
            .first->second;
    process.threads.push_back({row.integer(5), row.integer(6),
                               is_one_worker || row.is_null(10) ? name : named(10, name),
                               row.integer(8) != 0, ns_in(row, 9), streams[row.integer(5)]});
  }
}

timeline::Stretches Trace::stretches_of(const Thread& thread) const {
  Statement row = database_.prepare("SELECT data FROM stretches WHERE thread = ?");
  return row.bind(thread.id).step() ? timeline::unpack_stretches(row.blob(0))
                                    : timeline::Stretches();
}

std::vector<Trace::State> Trace::states_of(const Thread& thread) const {
  std::vector<State> states;
  for (const timeline::Stretch& stretch : stretches_of(thread)) {
    State state{stretch.start_ns, stretch.end_ns};
    if (state.end_ns <= state.start_ns) continue;
    state.ns = timeline::banded(stretch.shares, stretch.overhead);
    for (double& part : state.ns) part *= static_cast<double>(state.end_ns - state.start_ns);
    state.band = std::ranges::max_element(state.ns) - state.ns.begin();
    if (state.ns[state.band] <= 0) continue;
    if (states.empty() || states.back().band != state.band ||
        states.back().end_ns != state.start_ns) {
      states.push_back(state);
      continue;
    }
    states.back().end_ns = state.end_ns;
    for (size_t band = 0; band < model::kBandCount; ++band)
      states.back().ns[band] += state.ns[band];
  }
  return states;
}

std::map<int64_t, Trace::Site> Trace::sites_of(int64_t stream) const {
  std::map<int64_t, Site> sites;
  Statement row = database_.prepare(
      "SELECT site, function, caller, coalesce(file || coalesce(':' || line, ''), module), "
      "bytes IS NOT NULL FROM mpi_sites WHERE stream = ?");
  for (row.bind(stream); row.step();) {
    const std::string file(base_name(row.text(3)));
    sites[row.integer(0)] = {
        row.text(1),
        row.is_null(2) ? file : fmt::format("{} ({})", without_parameters(row.text(2)), file),
        row.integer(4) != 0};
  }
  return sites;
}

void Trace::each_call(int64_t stream, int64_t from_ns, int64_t to_ns,
                      const std::function<void(const timeline::Call&)>& visit) const {
  // Chunks may overlap, so a call waits here until no later chunk can have an earlier one.
  std::vector<timeline::Call> waiting;
  const auto visit_before = [&](int64_t time_ns) {
    std::ranges::stable_sort(waiting, {}, &timeline::Call::start_ns);
    auto call = waiting.begin();
    for (; call != waiting.end() && call->start_ns < time_ns; ++call) visit(*call);
    waiting.erase(waiting.begin(), call);
  };
  Statement row = database_.prepare(
      "SELECT start_ns, data FROM call_chunks WHERE stream = ? AND end_ns >= ? AND start_ns <= ? "
      "ORDER BY start_ns");
  for (row.bind(stream, from_ns, to_ns); row.step();) {
    visit_before(row.integer(0));
    for (const timeline::Call& call : timeline::unpack_calls(row.blob(1), static_cast<int>(stream)))
      waiting.push_back(call);
  }
  visit_before(INT64_MAX);
}

std::map<int64_t, std::vector<int64_t>> Trace::groups() const {
  std::map<int64_t, std::vector<int64_t>> groups;
  for (Statement row = database_.prepare(
           "SELECT peers, coalesce(process, -1) FROM mpi_groups ORDER BY peers, rank");
       row.step();)
    groups[row.integer(0)].push_back(row.integer(1));
  return groups;
}

std::vector<row::MpiJoinedCommunicators> Trace::communicators() const {
  return select<row::MpiJoinedCommunicators>(database_, "WHERE NOT is_inter ORDER BY joined");
}

std::optional<Trace::Span> Trace::unfinished_call(int64_t stream) const {
  Statement row = database_.prepare(
      "SELECT function, last_call_start_s FROM mpi_streams "
      "JOIN mpi_sites ON stream = id AND site = last_call_site WHERE id = ?");
  return row.bind(stream).step() ? std::optional(Span{row.text(0), ns_in(row, 1)}) : std::nullopt;
}

std::vector<Trace::Span> Trace::phases_of(Marker marker) const {
  std::vector<Span> phases;
  for (Statement row = rows_by(database_, "SELECT phase, start_s, end_s, depth FROM phase_spans",
                               marker, "start_s, depth");
       row.step();) {
    phases.push_back({row.text(0), ns_in(row, 1), ns_in(row, 2), row.integer(3)});
  }
  return phases;
}

std::vector<Trace::Step> Trace::steps_of(Marker marker) const {
  std::vector<Step> steps;
  for (Statement row = rows_by(database_, "SELECT end_s, work FROM steps", marker, "end_s");
       row.step();)
    steps.push_back({ns_in(row, 0), row.real(1)});
  return steps;
}

Trace::Tracks Trace::tracks_of(int64_t node, int64_t process) const {
  Tracks tracks;
  Statement row = database_.prepare("SELECT name, data FROM tracks WHERE rowid = ?");
  for (auto [at, end] = track_rows_.equal_range({node, process}); at != end; ++at, row.reset()) {
    if (!row.bind(at->second).step()) continue;
    tracks.try_emplace(row.text(0), wall_ns)
        .first->second.add(timeline::Track::unpack(row.blob(1), wall_ns));
  }
  return tracks;
}

std::vector<Trace::Curve> Trace::process_curves(int64_t process) const {
  const Process& about = processes.at(process);
  Tracks tracks = tracks_of(about.node, process);
  timeline::Track& on_cpu = tracks.try_emplace(kOnCpuTrack, wall_ns).first->second;
  timeline::Track& queued = tracks.try_emplace(kQueuedTrack, wall_ns).first->second;
  for (const Thread& thread : about.threads) {
    for (const timeline::Stretch& stretch : stretches_of(thread)) {
      on_cpu.add(stretch.start_ns, stretch.end_ns, stretch.on_cpu());
      // So a kernel without queue times gives no curve, and not one of zeros.
      if (stretch.queued() > 0) queued.add(stretch.start_ns, stretch.end_ns, stretch.queued());
    }
  }
  return curves_from(tracks);
}

std::vector<Trace::Curve> Trace::node_curves(int64_t node) const {
  return curves_from(tracks_of(node, kNobody));
}

}  // namespace perfwrap::db
