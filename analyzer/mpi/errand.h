// How the leader of a crew has its helpers replay the calls of their own spool files. It sends each
// as much of the recording as the replay looks at.
#pragma once

#include "analyzer/ingest/ingest.h"
#include "analyzer/mpi/communicators.h"
#include "base/windows.h"

namespace perfwrap::model {

struct Errand {
  enum Kind : uint8_t { kClocksByCollectives, kClocksByMessages, kWaits };
  Kind kind = kWaits;
  Windows windows{};
  std::string orders{};  // see MatchListener
  PW_FIELDS(kind, windows, orders)
};

// Does nothing but in the leader of a crew.
void send_errand(const Errand& errand, const Recording& recording,
                 const Communicators& communicators);

// What a helper gets. Of other members' processes, threads and streams it has only the outlines.
struct Briefing {
  // Waits for the leader. Throws CrewHasEnded.
  Briefing(Crew& crew, ingest::CallShelf& shelf);

  Errand errand;
  Recording recording;
  std::optional<Communicators> communicators;
};

}  // namespace perfwrap::model
