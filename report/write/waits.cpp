// Who waited for whom: in MPI, and in pools.
#include <fmt/ranges.h>

#include "report/write/write.h"

namespace perfwrap::db {
namespace {

void write_mpi_waits(const Database& database, const model::Model& model) {
  const Recording& recording = model.recording;
  Inserter<row::MpiWaits> waits(database);
  for (const auto& [process, rank] : model.mpi.ranks) {
    const model::MpiTime& time = rank.total;
    waits.add({.process = process,
               .rank = recording.processes[process].rank,
               .waiting_s = time.waiting_s,
               .transfer_s = time.transfer_s,
               .unsplit_s = time.unsplit_s,
               .setup_s = time.setup_s,
               .file_s = time.file_s,
               .caused_s = rank.caused_s});
  }
  Inserter<row::MpiPatterns> patterns(database);
  for (StreamId stream = 0; stream < count_of(model.mpi.patterns); ++stream) {
    for (const auto& [key, waiting_s] : model.mpi.patterns[stream]) {
      patterns.add({.stream = stream,
                    .site = key.first,
                    .pattern = std::string(kWaitPatternNames[static_cast<size_t>(key.second)]),
                    .waiting_s = waiting_s});
    }
  }
  Inserter<row::MpiMatrix> matrix(database);
  for (const auto& [pair, link] : model.mpi.links) {
    matrix.add({.sender = recording.processes[pair.first].rank,
                .receiver = recording.processes[pair.second].rank,
                .sender_process = pair.first,
                .receiver_process = pair.second,
                .messages = link.messages,
                .bytes = link.bytes,
                .waited_s = link.waited_s});
  }
  Inserter<row::Clocks> clocks(database);
  for (int index = 0; index < count_of(recording.agents); ++index) {
    const Agent::Clock& clock = recording.agents[index].clock;
    if (clock.reference == index) continue;
    clocks.add({.node = recording.agents[index].node,
                .reference = recording.agents[clock.reference].node,
                .offset_ns = clock.offset_ns,
                .drift_ppm = clock.drift * 1e6,
                .error_ns = clock.error_ns});
  }
}

void write_last_calls(const Database& database, const Analysis& analysis) {
  const Recording& recording = analysis.model.recording;
  Inserter<row::LastCalls> rows(database);
  for (const model::LastCall& call : analysis.last_calls) {
    std::multiset<int> missing;
    for (const ProcessId process : call.missing)
      missing.insert(recording.processes[process].rank.value_or(-1));
    rows.add({.process = call.process,
              .rank = call.rank,
              .inside = call.inside,
              .function = unless_empty(call.site != nullptr ? call.site->site.function : ""),
              .place = unless_empty(call.place),
              .for_s = to_seconds(std::max<int64_t>(call.until_ns - call.since_ns, 0)),
              .missing = fmt::format("[{}]", fmt::join(missing, ",")),
              .doing = unless_empty(call.doing)});
  }
}

void write_teams(const Database& database, const Analysis& analysis) {
  Inserter<row::Efficiency> figures(database);
  int position = 0;
  for (const auto& [team, each] : analysis.efficiencies) {
    figures.add({.position = ++position,
                 .first_worker = team->members[0].name,
                 .workers = count_of(team->members),
                 .span_s = each.span_s,
                 .load_balance = each.load_balance,
                 .communication_efficiency = each.communication,
                 .parallel_efficiency = each.load_balance * each.communication,
                 .cpu_availability = each.cpu_availability,
                 .computing = each.computing,
                 .serialisation_efficiency = each.serialisation,
                 .transfer_efficiency = each.transfer});
  }
  Inserter<row::LateWorkers> late(database);
  position = 0;
  for (const model::Lateness& each : analysis.late_members) {
    late.add({.position = ++position,
              .worker = each.member->name,
              .caused_s = each.member->caused_s,
              .always = each.always,
              .cause = each.cause,
              .reason = unless_empty(each.reason.plain())});
  }
  Inserter<row::Delays> delays(database);
  for (const auto& [key, lost_s] : analysis.delays)
    delays.add({.window_id = key.first, .cause = std::string(key.second), .lost_s = lost_s});
}

}  // namespace

void write_waits(const Database& database, const Analysis& analysis) {
  write_mpi_waits(database, analysis.model);
  write_last_calls(database, analysis);
  write_teams(database, analysis);
}

}  // namespace perfwrap::db
