#include "report/helper.h"

#include "analyzer/mpi/clocks.h"
#include "analyzer/mpi/errand.h"
#include "analyzer/waits/mpi_edges.h"
#include "report/write/call_chunks.h"
#include "report/write/write.h"

namespace perfwrap {
namespace {

// In the same order as the leader, which gathers the results of each step.
void match_for_leader(const model::Briefing& briefing) {
  const Recording& recording = briefing.recording;
  db::Detail detail;
  db::CallRows rows;
  std::optional<db::CallChunkWriter> chunks;
  if (!briefing.errand.orders.empty()) {
    WireReader(briefing.errand.orders).read(detail);
    chunks.emplace(rows, recording, detail);
  }
  model::MpiEdges edges(recording, chunks ? &*chunks : nullptr);
  model::find_mpi_waits(recording, *briefing.communicators, briefing.errand.windows, &edges);
  edges.take();
  if (!chunks) return;
  chunks->finish(recording);
  db::write_call_blocks(rows, recording, detail);
  recording.crew->gather(rows.for_leader());
}

}  // namespace

void help_leader(Crew& crew) {
  ingest::CallShelf shelf;
  try {
    for (;;) {
      const model::Briefing briefing(crew, shelf);
      if (briefing.errand.kind == model::Errand::kWaits) {
        match_for_leader(briefing);
      } else {
        model::compare_clocks_for_leader(briefing.recording, *briefing.communicators,
                                         briefing.errand.kind == model::Errand::kClocksByMessages);
      }
    }
  } catch (const CrewHasEnded&) {  // NOLINT(bugprone-empty-catch): the leader tells the user
  }
}

}  // namespace perfwrap
