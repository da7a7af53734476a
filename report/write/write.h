// Fills the tables of schemas/report.sql. Row ids are the recording's own.
#pragma once

#include "analyzer/analysis.h"
#include "report/write/call_rows.h"
#include "report/write/detail.h"
#include "report/write/symbols.h"

namespace perfwrap::db {

// All but the tables of CallRows and of write_timeline, which need no verdict. `source` is for the
// column of that name.
void write_report(const Database& database, const Analysis& analysis, const Detail& detail,
                  const std::string& source);

// Its parts, one in each file.
void write_verdict(const Database& database, const Analysis& analysis, const std::string& source);
void write_ledger(const Database& database, const Analysis& analysis);
void write_nodes(const Database& database, const Analysis& analysis, const Detail& detail);
void write_processes(const Database& database, const Analysis& analysis, const Detail& detail);
void write_mpi(const Database& database, SymbolWriter& symbols, const Analysis& analysis,
               const Detail& detail);
void write_call_blocks(CallRows& rows, const Recording& recording, const Detail& detail);
void write_waits(const Database& database, const Analysis& analysis);
void write_roles(const Database& database, const Analysis& analysis, const Detail& detail);
void write_stacks(const Database& database, SymbolWriter& symbols, const Analysis& analysis,
                  const Detail& detail);
void write_pace(const Database& database, const Analysis& analysis);
void write_marks(const Database& database, const Analysis& analysis);
void write_timeline(const Database& database, const model::Model& model, const Detail& detail);
void write_tracks(const Database& database, const Recording& recording, const Detail& detail);

// The node's, with those of each device thinned.
std::vector<spool::NetworkSample> thinned_network_samples(const Recording& recording, NodeId node,
                                                          const Detail& detail);

// As report.db names it. NULL for an unknown one.
inline std::optional<std::string> state_name(spool::State state) {
  constexpr std::array kStates = {"runnable", "on_worker", "on_lock", "on_storage", "asleep"};
  if (state >= spool::State::Unknown) return std::nullopt;
  return kStates[static_cast<size_t>(state)];
}

inline bool has_queue_times(const Recording& recording, NodeId node) {
  return recording.nodes[node].description.has_queue_times != 0;
}

// These give NULL otherwise.
template <class T>
std::optional<T> only_if(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}
inline std::optional<std::string> unless_empty(const std::string& text) {
  return only_if(!text.empty(), text);
}
inline std::optional<int64_t> unless_negative(int64_t value) {
  return only_if(value >= 0, value);
}
inline std::optional<int64_t> if_positive(int64_t value) {
  return only_if(value > 0, value);
}

}  // namespace perfwrap::db
