// A report's timeline as the exports see it. The lists are read at once, and the rest on demand.
#pragma once

#include <functional>
#include <map>

#include "report/db/call_events.h"
#include "report/db/rows.h"
#include "report/timeline/bands.h"
#include "report/timeline/call.h"
#include "report/timeline/stretch.h"
#include "report/timeline/track.h"

namespace perfwrap::db {

class Trace {
 public:
  static constexpr int64_t kNobody = -1;

  struct Thread {
    int64_t id = 0, tid = 0;
    std::string name;
    bool is_active = false;
    int64_t end_ns = 0;
    std::vector<int64_t> streams;
  };
  struct Process {
    int64_t node = 0, pid = 0;
    std::string name;  // "rank 3 (lmp)"
    std::optional<int64_t> rank;
    std::vector<Thread> threads;
  };
  struct Site {
    std::string function, place;
    bool has_bytes = false;
  };
  struct Span {
    std::string name;
    int64_t start_ns = 0, end_ns = 0;
    int64_t depth = 0;
  };
  // A time in which a thread spent most on one band of the ledger.
  struct State {
    int64_t start_ns = 0, end_ns = 0;
    size_t band = 0;
    std::array<double, model::kBandCount> ns{};
  };
  struct Step {
    int64_t end_ns = 0;
    double work = 0;
  };
  // Each value holds until the next.
  struct Curve {
    std::string name, unit;
    std::vector<std::pair<int64_t, double>> points;
  };
  struct Finding {
    Span span;  // named for its rule
    std::string summary, fix;
  };
  // Who made marks. A line of marks has no thread, and may have no process.
  struct Marker {
    int64_t process = kNobody, thread = kNobody;
  };

  // `database` must outlive it.
  explicit Trace(const Database& database);

  int64_t wall_ns = 0, start_epoch_ns = 0;
  std::map<int64_t, std::string> hosts;
  std::map<int64_t, Process> processes;
  std::vector<Marker> markers;
  std::vector<Finding> findings;

  [[nodiscard]] std::vector<State> states_of(const Thread& thread) const;
  [[nodiscard]] std::map<int64_t, Site> sites_of(int64_t stream) const;
  // In the order of their starts, with their waits.
  void each_call(int64_t stream, int64_t from_ns, int64_t to_ns,
                 const std::function<void(const timeline::Call&)>& visit) const;
  // As they were recorded, with their messages.
  [[nodiscard]] CallEvents events_of(int64_t stream) const { return CallEvents(database_, stream); }
  // The process behind each rank, or kNobody.
  [[nodiscard]] std::map<int64_t, std::vector<int64_t>> groups() const;
  // Without the intercommunicators, in the order of their joined numbers.
  [[nodiscard]] std::vector<row::MpiJoinedCommunicators> communicators() const;
  // The call that the stream was still in when it was last seen. It has no end.
  [[nodiscard]] std::optional<Span> unfinished_call(int64_t stream) const;
  // In the order of their starts, the outer first.
  [[nodiscard]] std::vector<Span> phases_of(Marker marker) const;
  [[nodiscard]] std::vector<Step> steps_of(Marker marker) const;

  // The threads on a CPU and queued for one, memory, and the counters of all threads together.
  [[nodiscard]] std::vector<Curve> process_curves(int64_t process) const;
  // The network and the GPUs.
  [[nodiscard]] std::vector<Curve> node_curves(int64_t node) const;

 private:
  using Tracks = std::map<std::string, timeline::Track>;

  void read_processes();
  [[nodiscard]] timeline::Stretches stretches_of(const Thread& thread) const;
  [[nodiscard]] Tracks tracks_of(int64_t node, int64_t process) const;

  const Database& database_;
  std::multimap<std::pair<int64_t, int64_t>, int64_t> track_rows_;  // by node and process
};

}  // namespace perfwrap::db
