// Who the job's workers are: MPI ranks, the processes of a pool, or the threads of a pool.
// Launchers, shells and idle helpers are none, and a pool's parent is its coordinator.
#pragma once

#include "analyzer/ingest/recording.h"
#include "analyzer/ingest/stack_facts.h"

namespace perfwrap::model {

enum class WorkerKind : uint8_t { Rank, Process, Matlab, Thread };
enum class Role : uint8_t { Helper, Launcher, Coordinator, Worker };

struct Worker {
  std::string name;  // unique in the run
  WorkerKind kind = WorkerKind::Process;
  ProcessId process;  // the first, where short-lived ones replaced each other
  std::vector<int> threads;
  int pool = 0;          // shared by the ranks of one world, or the like children of one parent
  int team = 0;          // the same, but that threads which run different functions are apart
  bool is_task = false;  // a launcher started and numbered it, and no pool of the program's
};

struct Workers {
  ById<WorkerId, Worker> list;
  std::vector<int> processes;  // that have an active thread, in the workers' order
  // Of each worker that had several lives: from the start of the first to the end of the last.
  std::map<int, TimeSpan> restarted;

  ById<ThreadId, WorkerId> worker_of;
  ById<ThreadId, Role> role_of;
  // Whether it is one of the threads that do its worker's work, and no idle helper beside them.
  ById<ThreadId, bool> is_active;
};

Workers find_workers(const Recording& recording, const StackIndex& stacks,
                     const std::vector<int>& entries);

// A rank of MPI, or of a framework that numbers its processes, among others.
bool is_distributed(const Process& process);

// How many workers the largest pool has, and how many pools ever lived at once.
struct PoolShape {
  int workers = 0, pools = 0;
};
PoolShape pool_shape(const Recording& recording, const Workers& workers);

// "12 workers", "12 MATLAB workers", "4 worker threads"
std::string workers_text(const Workers& workers, int count);

}  // namespace perfwrap::model
