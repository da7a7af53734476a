// A report as the renderers and compare see it, read from report.db alone.
#pragma once

#include "analyzer/model/account.h"
#include "analyzer/rules/finding.h"
#include "analyzer/store/database.h"
#include "analyzer/store/inside.h"

namespace perfwrap::store {

// The fields are those of schemas/report.sql.
struct Report {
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
  };
  struct Worker {
    std::string name, host;
    int64_t pid = 0;
    std::optional<int64_t> rank;
    std::optional<std::string> cpus;
    double cpu_s = 0;
    std::optional<double> queue_s, blocked_s, mpi_s;
    std::optional<double> mpi_waiting_s, mpi_transfer_s, ipc, misses_per_1000_instructions;
  };
  struct NotMeasured {
    std::string what, reason;
  };

  Run run;
  std::vector<Worker> workers;
  model::Account ledger;  // of the workers' active threads
  bool has_queue_times = true, spinning_inferred = false;
  Inside inside;
  Verdict verdict;
  std::vector<NotMeasured> not_measured;
};

Report read_report(const Database& database);

}  // namespace perfwrap::store
