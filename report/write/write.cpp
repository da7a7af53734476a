#include "report/write/write.h"

namespace perfwrap::db {

void write_report(const Database& database, const Analysis& analysis, const Detail& detail,
                  const std::string& source) {
  const Recording& recording = analysis.model.recording;
  write_nodes(database, analysis, detail);
  write_processes(database, analysis, detail);
  SymbolWriter symbols(database);
  write_mpi(database, symbols, analysis, detail);

  write_stacks(database, symbols, analysis, detail);
  write_verdict(database, analysis, source);
  write_ledger(database, analysis);
  write_waits(database, analysis);
  write_roles(database, analysis, detail);
  write_marks(database, analysis);
  write_pace(database, analysis);

  write_tracks(database, recording, detail);
}

}  // namespace perfwrap::db
