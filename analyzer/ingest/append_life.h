// The arithmetic of folding: a life that began after a row's last one ended is added to that row.
// Running totals go on from where the row's stood, so every sum stays exact.
#pragma once

#include "analyzer/ingest/spool_file.h"

namespace perfwrap::ingest {

struct Lifetime {
  int64_t start_ns = 0, end_ns = 0;
};

// The thread must have its record.
Lifetime lifetime_of(const SpoolFile::Thread& thread);

void append_thread(const SpoolFile& file, SpoolFile::Thread& row, SpoolFile::Thread life);
// Without its threads.
void append_process(SpoolFile::Process& row, const SpoolFile::Process& life);

// Keeps only how many calls the stream made during `when`, and its totals by call site.
void fold_calls(SpoolFile::Stream& stream, Lifetime when);
// Both have been through fold_calls().
void append_stream(SpoolFile::Stream& row, SpoolFile::Stream life);
// Gives such a stream its blocks again, once nothing more will be added.
void write_folded_calls(SpoolFile::Stream& stream, const std::shared_ptr<Spill>& spill);

}  // namespace perfwrap::ingest
