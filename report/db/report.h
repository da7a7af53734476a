// A report as the renderers and compare see it, read from report.db alone.
#pragma once

#include "report/db/database.h"
#include "report/db/inside.h"
#include "report/db/overview.h"
#include "report/db/role_graph.h"
#include "report/db/setup.h"
#include "schemas/account.h"
#include "schemas/finding.h"

namespace perfwrap::db {

// The fields are those of schemas/report.sql.
struct Report {
  struct Host {
    std::string name;
    double probe_ns = 0;  // 0 if unknown
  };
  struct Run {
    Strings command;
    double wall_s = 0;
    std::optional<int64_t> exit_status;
    bool complete = false;
    double recorder_cpu_s = 0;
    std::string workers;
    int64_t cores = 0, cpus = 0;
    double cpu_s = 0, useful_cpu_s = 0, stalled_s = 0;
    std::optional<double> probe_ns;
    std::optional<int64_t> probe_version;
    double shared_core_s = 0, active_threads = 0;
    std::string directory;
    Strings settings;  // NAME=value, as perfwrap itself was started
    Strings cpu_models;
    std::string program;  // the name of the busiest worker's executable
    std::optional<int64_t> attached_pid;
    std::vector<Host> hosts;  // that have workers
  };
  // Of the threads that had both counters, while they had them.
  struct Counted {
    double instructions = 0, cycles = 0, cpu_s = 0;
  };
  struct Worker {
    std::string name, host;
    int64_t pid = 0;
    std::optional<int64_t> rank;
    std::optional<std::string> cpus;
    double cpu_s = 0;
    std::optional<double> queue_s, blocked_s, mpi_s;
    std::optional<double> mpi_waiting_s, mpi_transfer_s, ipc, misses_per_1000_instructions;
    Strings devices;  // such as "GPU 0"
    bool has_verbs_open = false;
  };
  struct NotMeasured {
    Text what, reason;
  };

  Run run;
  std::vector<Worker> workers;
  model::Account ledger;  // of the workers' active threads
  bool has_queue_times = true, spinning_inferred = false;
  Inside inside;
  RoleGraph graph;
  Verdict verdict;
  std::vector<LaunchVerdict> launches;
  std::optional<NextRequest> request;
  std::vector<NotMeasured> not_measured;
  Counted counted;
  std::vector<Fact> setup;
  Overview overview;  // left empty by read_report, since only pages need it
  bool is_redacted = false;

  // The total of the program's marks of work, if it made any.
  [[nodiscard]] std::optional<double> work() const;
  [[nodiscard]] double steps() const;
};

// The findings, notes and losses, and which rules could not judge.
Verdict read_verdict(const Database& database);
Report read_report(const Database& database);

}  // namespace perfwrap::db
