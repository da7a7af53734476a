// Time inside MPI, split into waiting for a late peer and moving data, and who waited for whom.
#pragma once

#include "analyzer/mpi/matching.h"
#include "base/windows.h"

namespace perfwrap::model {

// These add up to the time in the calls that ended.
struct MpiTime {
  double waiting_s = 0, transfer_s = 0;
  double unsplit_s = 0;  // either of the two: polls, folds, one-sided synchronisation, lost ranks
  double setup_s = 0;    // MPI_Init and MPI_Finalize
  double file_s = 0;

  [[nodiscard]] double total_s() const {
    return waiting_s + transfer_s + unsplit_s + setup_s + file_s;
  }
  void add(const MpiTime& other, double share = 1);
};

struct MpiWindow {
  MpiTime time;
  double by_messages_s = 0;  // the part of the waiting that was for single messages
  double leading_s = 0;      // as a root, it kept all the others of a broadcast waiting
  double hidden_s = 0;       // in folded calls, and those that could not be matched
};

struct RankWaits {
  std::vector<MpiWindow> windows;
  MpiTime total;
  double caused_s = 0;         // of others' waiting
  double between_polls_s = 0;  // outside MPI, in loops that did nothing else
  // From the end of MPI_Init to the start of MPI_Finalize, or as near as was recorded.
  int64_t start_ns = 0, end_ns = 0;
  bool finalized = false;
  PW_FIELDS(windows, total, caused_s, between_polls_s, start_ns, end_ns, finalized)
};

struct Link {
  int64_t messages = 0, bytes = 0;  // from the first process to the second, outside folds
  double waited_s = 0;              // by the second for the first
};

struct MpiWaits {
  std::map<int, RankWaits> ranks;  // by process
  std::map<std::pair<int, int>, Link> links;
  std::vector<std::map<int64_t, MpiTime>> sites;                            // by stream
  std::vector<std::map<std::pair<int64_t, WaitPattern>, double>> patterns;  // likewise: the waiting
  std::vector<Progress> progress;                                           // by process
  int64_t folded_calls = 0;

  // Whether much of the run went to calls that may have been waiting or not.
  [[nodiscard]] bool is_mostly_unsplit(double wall_s) const;
};

// `also` hears of each call, fold, message and collective, unless it is null. Of a crew, only the
// leader gets the whole result.
MpiWaits find_mpi_waits(const Recording& recording, const Communicators& communicators,
                        const Windows& windows, MatchListener* also);

}  // namespace perfwrap::model
