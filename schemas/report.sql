-- report.db. Stock sqlite3, pandas and MATLAB read it with no extension.
-- Times count from the start of the command. A name's ending gives its unit. NULL is "not measured";
-- the table not_measured says why. Lists are JSON arrays. CPU sets are in the kernel's form, "0-3,8".
-- Tables and columns are only ever added.

PRAGMA application_id = 0x50575250;  -- "PWRP"
PRAGMA user_version = 1;

CREATE TABLE run (                  -- one row
  command TEXT NOT NULL,            -- JSON
  directory TEXT NOT NULL,
  host TEXT NOT NULL,
  start_epoch_s REAL NOT NULL,
  wall_s REAL NOT NULL,
  exit_status INTEGER,              -- 128 + N after signal N; NULL if the end was not recorded
  complete INTEGER NOT NULL,        -- 0 if a part of the job or of its time is missing
  recorder_cpu_s REAL NOT NULL,     -- of all agents together
  workers TEXT NOT NULL,            -- in words, such as "12 MATLAB workers"
  cores INTEGER NOT NULL,           -- allocated, on the nodes that have workers
  cpus INTEGER NOT NULL,            -- the same in hardware threads
  cpu_s REAL NOT NULL,              -- of all threads on those nodes
  useful_cpu_s REAL NOT NULL,       -- of all threads, less spinning and waiting in MPI
  stalled_s REAL NOT NULL,          -- wall time in which no thread wanted a CPU
  probe_ns REAL,                    -- the core-speed probe, as a mean over the nodes that have workers
  probe_version INTEGER,            -- only equal versions can be compared
  rules_judged INTEGER NOT NULL,    -- how many rules could answer; not_judged has the others
  perfwrap_version TEXT NOT NULL,   -- that recorded the run
  source TEXT NOT NULL              -- identifies the spool files and the analyzer, to tell when this is stale
);

CREATE TABLE findings (
  position INTEGER PRIMARY KEY,     -- from 1, the largest loss first
  rule TEXT NOT NULL,
  summary TEXT NOT NULL,
  evidence TEXT NOT NULL,           -- JSON
  basis TEXT NOT NULL,              -- measured, modelled or upper_bound
  fix_text TEXT NOT NULL,
  fix_paste TEXT,                   -- the last line of fix_text, if that is one to paste
  fix_env TEXT NOT NULL,            -- JSON object
  fix_command TEXT,                 -- JSON
  lost_s REAL,
  speedup_low REAL,
  speedup_expected REAL,
  speedup_high REAL
);

CREATE TABLE notes (                -- risks with no known cost; as findings
  position INTEGER PRIMARY KEY,
  rule TEXT NOT NULL,
  summary TEXT NOT NULL,
  evidence TEXT NOT NULL,
  basis TEXT NOT NULL,
  fix_text TEXT NOT NULL,
  fix_paste TEXT,
  fix_env TEXT NOT NULL,
  fix_command TEXT
);

CREATE TABLE losses (rule TEXT PRIMARY KEY, lost_s REAL NOT NULL);  -- also those too small for a finding
CREATE TABLE not_judged (rule TEXT NOT NULL, reason TEXT NOT NULL);
CREATE TABLE not_measured (what TEXT NOT NULL, reason TEXT NOT NULL);

CREATE TABLE nodes (
  id INTEGER PRIMARY KEY,
  host TEXT NOT NULL,
  kernel TEXT NOT NULL,
  cpu_model TEXT,
  memory_bytes INTEGER NOT NULL,
  probe_ns INTEGER,                 -- CPU time of a fixed kernel; less is faster
  topology_xml TEXT,                -- hwloc's
  has_workers INTEGER NOT NULL,     -- 0 for a login node
  allocated_by TEXT NOT NULL,       -- slurm, scheduler (another one) or machine (none)
  allocated_cpus TEXT NOT NULL,
  -- The allocation's account. These add up to the number of allocated CPUs times wall_s.
  job_s REAL NOT NULL,
  others_s REAL NOT NULL,
  taken_s REAL NOT NULL,            -- by interrupts and the hypervisor
  idle_s REAL NOT NULL,
  unattributed_s REAL NOT NULL
);

CREATE TABLE cpus (
  node INTEGER NOT NULL REFERENCES nodes,
  cpu INTEGER NOT NULL,             -- the kernel's number for the hardware thread
  core INTEGER,                     -- hwloc's logical numbers
  package INTEGER,
  numa_node INTEGER,
  allocated INTEGER NOT NULL,
  PRIMARY KEY (node, cpu)
);

CREATE TABLE windows (              -- equal parts of the run, in which the ledger is kept
  id INTEGER PRIMARY KEY,
  start_s REAL NOT NULL,
  end_s REAL NOT NULL
);

CREATE TABLE cpu_use (
  node INTEGER NOT NULL,
  cpu INTEGER NOT NULL,
  window_id INTEGER NOT NULL REFERENCES windows,
  observed_s REAL NOT NULL,         -- how much of the window was watched
  idle_s REAL NOT NULL,
  taken_s REAL NOT NULL,
  job_s REAL NOT NULL               -- by where the job's threads were seen, so an estimate unless they are pinned
);

CREATE TABLE cgroups (              -- those that limit the job
  node INTEGER NOT NULL REFERENCES nodes,
  path TEXT NOT NULL,
  version INTEGER NOT NULL,
  quota_cpus REAL,                  -- NULL here is "no limit"
  memory_limit_bytes INTEGER,       -- likewise
  throttled_s REAL,                 -- during the run, summed over CPUs
  throttled_periods INTEGER
);

CREATE TABLE neighbours (           -- other processes, looked for only while the job queued behind some
  node INTEGER NOT NULL REFERENCES nodes,
  pid INTEGER NOT NULL,
  name TEXT NOT NULL,
  same_user INTEGER NOT NULL,
  cpu_s REAL NOT NULL,              -- used within span_s
  span_s REAL NOT NULL
);

CREATE TABLE processes (
  id INTEGER PRIMARY KEY,
  node INTEGER NOT NULL REFERENCES nodes,
  pid INTEGER NOT NULL,
  parent INTEGER REFERENCES processes,  -- NULL if the parent is not of the job
  name TEXT NOT NULL,
  command TEXT NOT NULL,            -- JSON; of its last program
  rank INTEGER,                     -- in MPI_COMM_WORLD
  world_size INTEGER,
  mpi_library TEXT,
  peak_memory_bytes INTEGER         -- resident
);

CREATE TABLE programs (             -- what each process ran, starting with what it was forked from
  process INTEGER NOT NULL REFERENCES processes,
  start_s REAL NOT NULL,
  executable TEXT NOT NULL,
  command TEXT NOT NULL,            -- JSON
  command_cut INTEGER NOT NULL,     -- 1 if only its start was kept
  has_shim INTEGER NOT NULL         -- 0 for a static program, or one that dropped the preload
);

CREATE TABLE settings (             -- the allow-listed variables with which a process's last program started
  process INTEGER REFERENCES processes,  -- NULL: perfwrap itself
  name TEXT NOT NULL,
  value TEXT NOT NULL
);

CREATE TABLE memory_samples (
  process INTEGER NOT NULL REFERENCES processes,
  time_s REAL NOT NULL,
  resident_bytes INTEGER NOT NULL
);

CREATE TABLE workers (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  host TEXT NOT NULL,
  pid INTEGER NOT NULL,             -- the first, where short-lived processes replaced each other
  rank INTEGER,
  cpus TEXT,                        -- the masks that its active threads had for longest, together
  cpu_s REAL NOT NULL,              -- of all its threads
  queue_s REAL,
  blocked_s REAL,                   -- of its active threads: idle helpers are always blocked
  mpi_s REAL                        -- inside MPI calls, on a CPU or not; overlaps the three above
);

CREATE TABLE threads (
  id INTEGER PRIMARY KEY,
  process INTEGER NOT NULL REFERENCES processes,
  pid INTEGER NOT NULL,
  tid INTEGER NOT NULL,
  name TEXT,
  role TEXT NOT NULL,               -- worker, coordinator, launcher or helper
  worker TEXT REFERENCES workers (name),
  active INTEGER NOT NULL,          -- 1 if it does its worker's work, and is no idle helper
  creator INTEGER REFERENCES threads,
  created_by TEXT,                  -- the library that called pthread_create
  runs_in TEXT,                     -- the library that holds the thread's function
  start_s REAL NOT NULL,
  end_s REAL NOT NULL,
  end_seen INTEGER NOT NULL,        -- 0 if it was killed: its time after the last sample is missing
  cpus TEXT,                        -- the mask that it had for longest
  cpu_s REAL NOT NULL,
  queue_s REAL,
  blocked_s REAL,
  mpi_s REAL NOT NULL,
  time_slices INTEGER NOT NULL,
  read_bytes INTEGER,               -- by read and its like, also from pipes and the page cache
  written_bytes INTEGER,
  storage_read_bytes INTEGER,
  storage_written_bytes INTEGER
);

CREATE TABLE thread_samples (       -- running totals; at most 2048 a thread
  thread INTEGER NOT NULL REFERENCES threads,
  time_s REAL NOT NULL,
  cpu_s REAL NOT NULL,
  queue_s REAL,
  last_cpu INTEGER,                 -- where it ran last
  state TEXT                        -- runnable, on_worker, on_lock, on_storage or asleep
);

CREATE TABLE masks (
  thread INTEGER NOT NULL REFERENCES threads,
  time_s REAL NOT NULL,
  cpus TEXT NOT NULL,
  set_by_process INTEGER REFERENCES processes,  -- these three are NULL for a mask that was inherited,
  set_by_library TEXT,                          -- or changed by a raw system call or from outside
  set_by_call TEXT
);

CREATE TABLE ledger (               -- the states add up to the time that the thread lived in the window
  thread INTEGER NOT NULL REFERENCES threads,
  window_id INTEGER NOT NULL REFERENCES windows,
  -- On a CPU:
  working_s REAL NOT NULL,
  mpi_cpu_s REAL NOT NULL,
  spinning_s REAL NOT NULL,         -- in a thread runtime; inferred, not measured
  kernel_s REAL NOT NULL,
  -- Queued for one:
  throttled_s REAL,                 -- by a quota
  masked_s REAL,                    -- kept from idle CPUs by its mask
  behind_others_s REAL,
  behind_own_s REAL,
  -- Blocked, split by where samples caught it:
  on_worker_s REAL NOT NULL,        -- a pipe, a socket or a child
  on_lock_s REAL NOT NULL,
  on_storage_s REAL NOT NULL,
  asleep_s REAL NOT NULL,
  blocked_unknown_s REAL NOT NULL
);

CREATE TABLE counter_samples (      -- running totals, from when the thread proved busy
  thread INTEGER NOT NULL REFERENCES threads,
  time_s REAL NOT NULL,
  counted_cpu_s REAL NOT NULL,      -- the thread's CPU time since then
  event TEXT NOT NULL,              -- PAPI's name
  value INTEGER NOT NULL
);

CREATE VIEW counters (worker, event, value) AS
  SELECT worker, event, sum(total)
  FROM (SELECT thread, event, max(value) AS total FROM counter_samples GROUP BY thread, event)
  JOIN threads ON threads.id = thread
  WHERE worker IS NOT NULL
  GROUP BY worker, event;

CREATE TABLE mpi_streams (          -- one thread's calls
  id INTEGER PRIMARY KEY,
  thread INTEGER NOT NULL REFERENCES threads,
  rank INTEGER,
  last_call_site INTEGER,           -- the call that it was still in when last seen, if any
  last_call_start_s REAL
);

CREATE TABLE mpi_sites (            -- exact totals for each function and place that calls it
  stream INTEGER NOT NULL REFERENCES mpi_streams,
  site INTEGER NOT NULL,
  rank INTEGER,
  function TEXT NOT NULL,
  caller TEXT,
  file TEXT,
  line INTEGER,
  module TEXT,
  module_offset INTEGER,
  calls INTEGER NOT NULL,
  time_ns INTEGER NOT NULL,
  bytes INTEGER,                    -- what the rank gave or, for a receive, got; see docs/mpi.md
  received_bytes INTEGER,           -- by receives and file reads, and by MPI_Sendrecv
  PRIMARY KEY (stream, site)
);

CREATE VIEW mpi_profile (rank, function, calls, time_ns, bytes) AS
  SELECT rank, function, sum(calls), sum(time_ns), sum(bytes)
  FROM mpi_sites GROUP BY rank, function HAVING sum(calls) > 0;

CREATE TABLE mpi_communicators (    -- peers in order: `count` world ranks from `first` on, `stride` apart
  process INTEGER NOT NULL REFERENCES processes,
  comm INTEGER NOT NULL,            -- counts within the process
  size INTEGER NOT NULL,            -- of an intercommunicator: its remote group
  first INTEGER NOT NULL,           -- -1 is a process of another world
  stride INTEGER NOT NULL,
  count INTEGER NOT NULL
);

CREATE TABLE mpi_call_blocks (      -- compressed; `perfwrap query` shows them as the table mpi_calls
  stream INTEGER NOT NULL,
  start_ns INTEGER NOT NULL,
  tick_fs INTEGER NOT NULL,
  unfolded_calls INTEGER NOT NULL,
  folded_calls INTEGER NOT NULL,
  data BLOB NOT NULL                -- described in common/call_block.h
);
