// What the viewer reads of a report at once: all that does not grow with the length of the run.
// It never changes afterwards, so any thread may read it. Every index in it has been checked.
#pragma once

#include <span>

#include "base/cpu_set.h"
#include "base/id.h"
#include "report/db/report.h"
#include "report/timeline/bins.h"

namespace perfwrap::gui {

struct Range {
  int64_t from_ns = 0, to_ns = 0;

  [[nodiscard]] int64_t length_ns() const { return to_ns - from_ns; }
  [[nodiscard]] int64_t overlap_ns(int64_t start_ns, int64_t end_ns) const {
    return timeline::overlap_ns(start_ns, end_ns, from_ns, to_ns);
  }
  bool operator==(const Range& other) const = default;
};

// From a report's seconds, whatever they hold.
int64_t to_nanoseconds(double seconds);

// A strip of the timeline, which shows the sum of some threads.
struct Lane {
  // The first four are in the order of timeline::Summary.
  enum Kind : uint8_t { kThread, kWorker, kNode, kJob, kProcess };
  Kind kind = kJob;
  int id = 0;
};

struct Run {
  struct Cpu {
    int id = 0;
    int core = kNone, package = kNone, numa_node = kNone;
    bool allocated = false;
  };
  struct Node {
    std::string host;
    std::vector<Cpu> cpus;  // by package, NUMA node and core
    std::vector<int> threads, active, workers, processes;
  };
  struct Process {
    std::string name;
    int node = 0;
    int64_t pid = 0;
    std::optional<int64_t> rank;
    std::vector<int> threads;
    // Those of no worker, and the ones among them that stand for the rest.
    std::vector<int> non_workers, busy;
    bool coordinates = false;
  };
  // A row of the table waits, which keeps only the longest.
  struct Wait {
    int thread = 0, waker = kNone;
    Range range;
    int64_t woken_ns = 0;  // when the waker acted, or else the wait's end
    std::string through;
    bool inferred = false;
  };
  // Of MPI, between two threads.
  struct Message {
    int sender = 0, receiver = 0;
    Range range;
  };
  // Of the critical path.
  struct Link {
    int thread = 0;
    Range range;
  };
  struct Thread {
    int id = 0, process = 0, node = 0, worker = kNone;
    int role = kNone;  // of which it is a member, in report.graph
    int64_t tid = 0;
    std::string name, created_by, mask;
    bool active = false;
    model::Account account;
    double late_s = 0;
    std::vector<int> streams;
    std::optional<int64_t> in_call_since_ns;  // if it was inside MPI when it was last seen
    std::vector<Wait> waits;                  // by their ends
  };
  struct Worker {
    std::string name;
    std::vector<int> threads, active;
  };
  struct Marker {
    int process = kNone, thread = kNone, phase_depths = 0;
    int64_t steps = 0;
  };
  // An MPI function, as called from one line.
  struct Place {
    std::string function, caller;
    std::string brief_caller;  // with what tells most first, for a narrow column
  };
  struct Site {
    int place = 0;
    timeline::CallTotal total;
    bool has_bytes = false;
  };

  // `run` is as for open_run(). Throws Error.
  explicit Run(const std::string& run);

  [[nodiscard]] Range whole() const { return {0, wall_ns}; }
  [[nodiscard]] bool is_whole(Range range) const {
    return range.from_ns <= 0 && range.to_ns >= wall_ns;
  }
  [[nodiscard]] std::span<const int> members(Lane lane) const;
  [[nodiscard]] model::Account account_of(std::span<const int> ids) const;
  // Null for a fold.
  [[nodiscard]] const Site* site_of(int stream, int site) const;
  // Its worker's name or, failing that, its own.
  [[nodiscard]] std::string name_of_thread(int thread) const;
  [[nodiscard]] std::string name_of_process(int process) const;
  // That of all those threads that have a role. Empty if they differ, or the run has only one.
  [[nodiscard]] std::string name_of_role(std::span<const int> ids) const;
  // The one that made most of its MPI calls, or else its first. kNone for an unknown process.
  [[nodiscard]] int caller_in(int process) const;
  // The thread that the call waited for, or kNone.
  [[nodiscard]] int late_thread(const timeline::Call& call) const {
    return call.waited_ns > 0 ? caller_in(call.late) : kNone;
  }

  std::string path;
  // Its folder was still being recorded, and written to, just before it was read.
  bool is_running;
  db::Database database;
  db::Report report;
  int64_t wall_ns = 1;
  std::vector<Node> nodes;
  std::vector<int> node_order;  // those with workers first, in the order of their workers
  std::vector<Process> processes;
  std::vector<Thread> threads;
  std::vector<Worker> workers;
  std::vector<int> everyone;  // the workers' active threads or, without workers, all
  std::vector<Marker> markers;
  std::vector<Link> critical_path;  // in order
  std::vector<Message> messages;    // by their starts
  std::vector<Place> places;
  std::vector<std::map<int, Site>> sites;                   // by stream
  std::array<bool, timeline::kChannelCount> has_channel{};  // whether any lane can show it
};

}  // namespace perfwrap::gui
