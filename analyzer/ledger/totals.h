// The ledger's sums for the whole run and for each worker.
#pragma once

#include "analyzer/ledger/measurements.h"

namespace perfwrap::model {

struct RunTotals {
  double useful_cpu_s = 0;         // less spinning and waiting in MPI
  double stalled_s = 0;            // wall time in which no thread wanted a CPU
  double shared_core_s = 0;        // cores ran two of the job's threads at once
  double active_threads = 0;       // the most that lived at once
  std::optional<double> probe_ns;  // the mean of the nodes that have workers
  std::optional<int64_t> probe_version;
};
RunTotals total_of_run(const Measurements& model);

struct WorkerTotals {
  Account account;       // of all its threads
  int64_t mpi_ns = 0;    // likewise
  double blocked_s = 0;  // of its active ones
  CpuSet cpus;           // the masks that those had for longest, together
};
WorkerTotals total_of_worker(const Measurements& model, const Worker& worker);

}  // namespace perfwrap::model
