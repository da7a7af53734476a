// MPI's totals and communicators.
#include <cmath>

#include "report/write/write.h"

namespace perfwrap::db {
namespace {

void write_communicators(const Database& database, const model::Model& model) {
  Inserter<row::MpiCommunicators> members(database);
  for (const MpiStream& stream : model.recording.streams) {
    for (const spool::MpiMembers& run : stream.members) {
      members.add({.process = model.recording.threads[stream.thread].process,
                   .comm = run.comm,
                   .size = run.size,
                   .first = run.first,
                   .stride = run.stride,
                   .count = run.count});
    }
  }
  Inserter<row::MpiJoinedCommunicators> joined(database);
  Inserter<row::MpiGroups> groups(database);
  std::map<const void*, int> ids;
  for (ProcessId process = 0; process < count_of(model.recording.processes); ++process) {
    for (const auto& [number, comm] : model.communicators.of(process)) {
      if (comm.members == nullptr) continue;
      const auto [group, is_new] = ids.try_emplace(comm.peers, count_of(ids));
      for (int rank = 0; is_new && rank < count_of(*comm.peers); ++rank)
        groups.add({.peers = group->second, .rank = rank, .process = comm.peer(rank)});
      joined.add({.process = process,
                  .comm = number,
                  .joined = comm.id,
                  .peers = group->second,
                  .is_inter = comm.members != comm.peers});
    }
  }
}

}  // namespace

void write_mpi(const Database& database, SymbolWriter& symbols, const Analysis& analysis,
               const Detail& detail) {
  const model::Model& model = analysis.model;
  Inserter<row::MpiStreams> streams(database);
  Inserter<row::MpiSiteRows> sites(database);
  for (int id = 0; id < count_of(model.recording.streams); ++id) {
    const MpiStream& stream = model.recording.streams[id];
    const spool::MpiStream& about = stream.description;
    const std::optional<int> rank = model.recording.process_of(stream.thread).rank;
    const bool decoded = about.decodes_arguments != 0;
    streams.add({.id = id,
                 .thread = stream.thread,
                 .rank = rank,
                 .last_call_site = unless_negative(about.current_site),
                 .last_call_start_s =
                     only_if(about.current_site >= 0, to_seconds(about.in_call_since_ns))});
    for (const auto& [index, call] : stream.sites) {
      const spool::MpiSite& site = call.site;
      const model::MpiTime& time = model.mpi.sites[id].at(index);
      sites.add({.stream = id,
                 .site = index,
                 .rank = rank,
                 .function = symbols.symbol(site.function.empty() ? "?" : site.function),
                 .caller = symbols.symbol(call.place.function),
                 .file = symbols.file(call.place.file),
                 .line = if_positive(call.place.line),
                 .module = symbols.module(site.module, site.module_bytes, site.module_modified_s),
                 .module_offset = only_if(!site.module.empty(), site.offset),
                 .calls = call.total.calls,
                 .time_ns = call.total.time_ns,
                 .bytes = only_if(decoded, call.total.bytes),
                 .received_bytes = only_if(decoded, call.total.received_bytes),
                 .waiting_ns = only_if(decoded, std::llround(time.waiting_s * 1e9)),
                 .transfer_ns = only_if(decoded, std::llround(time.transfer_s * 1e9))});
    }
  }
  if (detail.keeps_communicators) write_communicators(database, model);
}

}  // namespace perfwrap::db
