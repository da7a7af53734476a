// Fills the tables of schemas/report.sql. Row ids are the model's indices.
#pragma once

#include "analyzer/finding.h"
#include "analyzer/model/model.h"
#include "analyzer/store/database.h"
#include "analyzer/store/detail.h"

namespace perfwrap::store {

// What was recorded: nodes, processes, threads, MPI.
void write_recording(const Database& database, const model::Model& model,
                     const Detail& detail = {});
// What was made of it: the run's totals, workers, the ledger, findings.
void write_analysis(const Database& database, const model::Model& model, const Verdict& verdict,
                    const std::string& source);

// Stretches, summaries and tracks, once the call chunks are there.
void write_timeline(const Database& database, const model::Model& model, const Detail& detail);
void write_tracks(const Database& database, const Recording& recording, const Detail& detail);

void write_call_blocks(const Database& database, const Recording& recording, const Detail& detail);
// The fabric, the accelerators and the containers.
void write_site(const Database& database, const Recording& recording, const Detail& detail);
// Who waited for whom: in MPI, and in pools.
void write_waits(const Database& database, const model::Model& model);
// Frames, stacks, samples and the profile.
void write_stacks(const Database& database, const model::Model& model, const Detail& detail);
void write_marks(const Database& database, const model::Model& model);

// The node's, with those of each device thinned.
std::vector<spool::NetworkSample> thinned_network_samples(const Recording& recording, int node,
                                                          const Detail& detail);

// As report.db names it. NULL for an unknown one.
std::optional<const char*> state_name(spool::State state);

// NULL for the empty text.
inline std::optional<std::string_view> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
}

template <class T>
std::optional<T> only_if(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

template <class T>
std::optional<T> unless_negative(T value) {
  return only_if(value >= 0, value);
}

}  // namespace perfwrap::store
