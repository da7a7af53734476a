-- report.db, declared once. The build makes the rows that its writer and its readers use from this file
-- (cmake/report_rows.cmake), and scripts/schema_page.py makes docs/schema.md, which says what holds for all
-- tables. A column's unit follows from its name, type or reference, or starts its comment in brackets.
-- Names and columns are only ever added, and the text of a view never changes.

PRAGMA application_id = 0x50575250;  -- "PWRP"
PRAGMA user_version = 2;

-- ## The run and its verdict

CREATE TABLE run (                  -- one row
  command TEXT NOT NULL,            -- JSON
  directory TEXT NOT NULL,
  host TEXT NOT NULL,
  start_epoch_s REAL NOT NULL,      -- since 1970, in UTC
  wall_s REAL NOT NULL,             -- of the command, and up to 0.25 s more if its processes worked on
  exit_status INTEGER,              -- [number] 128 + N after signal N; NULL if the end was not recorded
  complete INTEGER NOT NULL,        -- [0 or 1] 0 if a part of the job or of its time is missing
  recorder_cpu_s REAL NOT NULL,     -- of all agents together
  workers TEXT NOT NULL,            -- in words, such as "12 MATLAB workers" or "2 launches of up to 4 workers"
  cores INTEGER NOT NULL,           -- [count] allocated, on the nodes that have workers
  cpus INTEGER NOT NULL,            -- [count] the same in hardware threads
  cpu_s REAL NOT NULL,              -- of all threads on those nodes, also what only their parents' totals show
  useful_cpu_s REAL NOT NULL,       -- of all threads, less spinning and waiting in MPI
  stalled_s REAL NOT NULL,          -- wall time in which no thread wanted a CPU
  probe_ns REAL,                    -- the core-speed probe, as a mean over the nodes that have workers
  probe_version INTEGER,            -- [number] only equal versions can be compared
  rules_judged INTEGER NOT NULL,    -- [count] how many rules could answer; not_judged has the others
  spinning_inferred INTEGER NOT NULL,  -- 1 if most of it comes from a model and not from native samples
  gil_inferred INTEGER NOT NULL,    -- likewise, for lack of Python stacks
  perfwrap_version TEXT NOT NULL,   -- that recorded the run
  source TEXT NOT NULL,             -- identifies the spool files and the analyzer's code, to tell when this is stale
  user TEXT,                        -- by $USER or $LOGNAME
  shared_core_s REAL NOT NULL,      -- how long cores ran two of the job's threads at once, at the least
  active_threads REAL NOT NULL,     -- [count] the most that lived at once, of those that do the workers' work
  attached_pid INTEGER              -- if perfwrap attach made it; it then holds only a part of the job's time
);

CREATE TABLE findings (             -- what costs the run time, or made it fail
  position INTEGER PRIMARY KEY,     -- from 1: failures, then the largest gain alone; with steps, startup is last
  rule TEXT NOT NULL,
  summary TEXT NOT NULL,
  evidence TEXT NOT NULL,           -- JSON
  basis TEXT NOT NULL,              -- measured, modelled or upper_bound
  fix_text TEXT NOT NULL,
  fix_paste TEXT,                   -- the last line of fix_text, if that is one to paste
  fix_env TEXT NOT NULL,            -- JSON object
  fix_command TEXT,                 -- JSON
  fix_needs TEXT NOT NULL,          -- code, launch or administrator
  lost_s REAL,                      -- wall time. NULL for a failure, such as an OOM kill, as are the next three
  speedup_low REAL,                 -- [factor]
  speedup_expected REAL,            -- [factor]
  speedup_high REAL                 -- [factor]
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
  fix_command TEXT,
  fix_needs TEXT NOT NULL
);

CREATE TABLE launches (             -- that follow each other in a script. No rows if the run is judged as one
  position INTEGER PRIMARY KEY,     -- from 1, in order of time
  name TEXT NOT NULL,               -- such as "srun, step 4711.0"
  command TEXT NOT NULL,            -- JSON; of the first, where several overlap
  start_s REAL NOT NULL,
  wall_s REAL NOT NULL,
  exit_status INTEGER,              -- [number]
  worker_count INTEGER NOT NULL,    -- [count]
  workers TEXT NOT NULL,            -- this and the next four are as in run
  cores INTEGER NOT NULL,           -- [count]
  cpus INTEGER NOT NULL,            -- [count]
  cpu_s REAL NOT NULL,
  rules_judged INTEGER NOT NULL     -- [count]
);

CREATE TABLE launch_findings (      -- each launch's findings and notes. Their gains are of that launch alone
  launch INTEGER NOT NULL,          -- [number] its position
  position INTEGER NOT NULL,        -- from 1, within the launch
  is_note INTEGER NOT NULL,         -- [0 or 1]
  rule TEXT NOT NULL,               -- this and the next twelve are as in findings
  summary TEXT NOT NULL,
  evidence TEXT NOT NULL,
  basis TEXT NOT NULL,
  fix_text TEXT NOT NULL,
  fix_paste TEXT,
  fix_env TEXT NOT NULL,
  fix_command TEXT,
  fix_needs TEXT NOT NULL,
  lost_s REAL,
  speedup_low REAL,                 -- [factor]
  speedup_expected REAL,            -- [factor]
  speedup_high REAL,                -- [factor]
  role TEXT,                        -- this and the next three are as in focus_places
  function TEXT,
  file TEXT,
  line INTEGER
);

CREATE TABLE request (              -- what to ask Slurm for next time. No row unless the whole job was seen, and ended well
  cpus INTEGER NOT NULL,            -- [count] on all nodes together
  memory_bytes INTEGER NOT NULL,    -- on each node
  peak_memory_bytes INTEGER NOT NULL,  -- the sum of the peaks of the processes that lived at once on one node
  time_s REAL NOT NULL,
  saved_core_hours REAL NOT NULL,   -- [core-hours] in each run; below 0 if it takes more
  lines TEXT NOT NULL,              -- for the batch script
  is_of_slurm_job INTEGER NOT NULL  -- [0 or 1] 1 if this run was under Slurm
);

CREATE TABLE focus_spans (          -- when most of a finding's loss fell; no row is the whole run
  rule TEXT PRIMARY KEY,
  start_s REAL NOT NULL,
  end_s REAL NOT NULL
);

CREATE TABLE focus_places (         -- the role and the function that a finding or note is about, if any
  rule TEXT PRIMARY KEY,
  role TEXT,
  function TEXT,
  file TEXT,
  line INTEGER
);

CREATE TABLE focus_threads (        -- those that a finding or note is about; no rows are all the workers
  rule TEXT NOT NULL,
  thread INTEGER NOT NULL REFERENCES threads
);

CREATE TABLE losses (               -- also those too small for a finding
  rule TEXT PRIMARY KEY,
  lost_s REAL NOT NULL,
  spared_cpu_s REAL                 -- that a change to the program would remove; NULL for a rule on placement
);

CREATE TABLE not_judged (           -- the rules that could not answer
  rule TEXT NOT NULL,
  reason TEXT NOT NULL
);

CREATE TABLE not_measured (         -- what is missing from the recording
  what TEXT NOT NULL,
  reason TEXT NOT NULL
);

CREATE TABLE typed_texts (          -- what the sentences of findings and notes are made of, for `--redact`
  sentence TEXT NOT NULL,
  pieces TEXT NOT NULL              -- JSON: for each piece its kind, its text, and for a command its words
);

CREATE TABLE spool_files (          -- what this report was made from. Only a report made from as much replaces it
  name TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  sound_bytes INTEGER NOT NULL      -- in blocks that were whole
);

-- ## Nodes, networks and devices

CREATE TABLE nodes (                -- the machines that were recorded
  id INTEGER PRIMARY KEY,
  host TEXT NOT NULL,
  kernel TEXT NOT NULL,
  cpu_model TEXT,
  memory_bytes INTEGER NOT NULL,
  probe_ns INTEGER,                 -- median CPU time of a fixed kernel; less is faster
  topology_xml TEXT,                -- hwloc's
  has_workers INTEGER NOT NULL,     -- 0 for a login node
  allocated_by TEXT NOT NULL,       -- slurm, scheduler (another one) or machine (none)
  allocated_cpus TEXT NOT NULL,
  job_s REAL NOT NULL,              -- this and the next four add up to the number of allocated CPUs times the run's wall_s
  others_s REAL NOT NULL,           -- used by other processes
  taken_s REAL NOT NULL,            -- by interrupts and the hypervisor
  idle_s REAL NOT NULL,
  unattributed_s REAL NOT NULL
);

CREATE TABLE cpus (                 -- each node's hardware threads
  node INTEGER NOT NULL REFERENCES nodes,
  cpu INTEGER NOT NULL,             -- [number] the kernel's number for the hardware thread
  core INTEGER,                     -- [number] hwloc's logical numbers
  package INTEGER,                  -- [number]
  numa_node INTEGER,                -- [number]
  allocated INTEGER NOT NULL,       -- [0 or 1]
  PRIMARY KEY (node, cpu)
);

CREATE TABLE windows (              -- equal parts of the run, in which the ledger is kept
  id INTEGER PRIMARY KEY,
  start_s REAL NOT NULL,
  end_s REAL NOT NULL
);

CREATE TABLE cpu_use (              -- each CPU's time in each window
  node INTEGER NOT NULL REFERENCES nodes,
  cpu INTEGER NOT NULL,             -- [number]
  window_id INTEGER NOT NULL REFERENCES windows,
  observed_s REAL NOT NULL,         -- how much of the window was watched
  idle_s REAL NOT NULL,
  taken_s REAL NOT NULL,
  job_s REAL NOT NULL,              -- by where the job's threads were seen, so an estimate unless they are pinned
  others_s REAL NOT NULL            -- the node's other processes, placed where the job leaves time unexplained
);
CREATE INDEX cpu_use_by_node ON cpu_use (node);

CREATE TABLE network_samples (      -- running totals of all traffic, the job's or not; silent devices have none
  node INTEGER NOT NULL REFERENCES nodes,
  device TEXT NOT NULL,
  time_s REAL NOT NULL,
  received_bytes INTEGER NOT NULL,
  sent_bytes INTEGER NOT NULL
);

CREATE TABLE interfaces (           -- each node's network interfaces
  node INTEGER NOT NULL REFERENCES nodes,
  name TEXT NOT NULL,
  kind TEXT NOT NULL,               -- loopback, ethernet or infiniband (IP over it)
  up INTEGER NOT NULL,              -- [0 or 1]
  megabits_per_s INTEGER
);

CREATE TABLE tcp_traffic (          -- the job's own, as far as it was seen: a connection's last moments are missed
  process INTEGER NOT NULL REFERENCES processes,
  interface TEXT,                   -- that has the address of its end
  peer_node INTEGER REFERENCES nodes,         -- NULL for a machine outside the job
  peer_process INTEGER REFERENCES processes,  -- known only within a node
  connections INTEGER NOT NULL,
  sent_bytes INTEGER NOT NULL,
  received_bytes INTEGER NOT NULL
);

CREATE TABLE rdma_ports (           -- as last seen, in the kernel's words
  node INTEGER NOT NULL REFERENCES nodes,
  device TEXT NOT NULL,
  port INTEGER NOT NULL,            -- [number]
  state TEXT NOT NULL,              -- such as ACTIVE or DOWN
  physical_state TEXT NOT NULL,
  link_layer TEXT NOT NULL,         -- InfiniBand, or Ethernet for RoCE
  megabits_per_s INTEGER,
  verbs_file TEXT                   -- in /dev/infiniband
);

CREATE TABLE rdma_samples (         -- the port's own running totals, the job's traffic or not
  node INTEGER NOT NULL REFERENCES nodes,
  device TEXT NOT NULL,
  port INTEGER NOT NULL,            -- [number]
  time_s REAL NOT NULL,
  received_bytes INTEGER,
  sent_bytes INTEGER,
  received_packets INTEGER,
  sent_packets INTEGER
);

CREATE TABLE gpus (                 -- those that NVML lists
  node INTEGER NOT NULL REFERENCES nodes,
  gpu INTEGER NOT NULL,             -- [number] as nvidia-smi counts. MIG instances come after the GPUs, and so may those of a confined step
  name TEXT,
  uuid TEXT,
  memory_bytes INTEGER
);

CREATE TABLE gpu_samples (          -- of the whole device
  node INTEGER NOT NULL REFERENCES nodes,
  gpu INTEGER NOT NULL,             -- [number]
  time_s REAL NOT NULL,
  busy_percent INTEGER,             -- of the last moments, in which a kernel ran
  used_bytes INTEGER
);

CREATE TABLE process_devices (      -- the accelerators that each process uses
  process INTEGER NOT NULL REFERENCES processes,
  kind TEXT NOT NULL,               -- GPU or NPU
  number TEXT NOT NULL,
  source TEXT NOT NULL              -- nvml, files (it has the device open) or settings
);

CREATE TABLE open_devices (         -- files of accelerators and RDMA adapters that a process was seen to have open
  process INTEGER NOT NULL REFERENCES processes,
  device TEXT NOT NULL              -- without /dev/, such as "infiniband/uverbs0"
);

CREATE TABLE surroundings (         -- where each process ran
  process INTEGER PRIMARY KEY REFERENCES processes,
  container TEXT,                   -- Docker, Apptainer, Kubernetes, Determined or "a container"; NULL here is none
  shm_bytes INTEGER,                -- the size of its /dev/shm
  shm_peak_bytes INTEGER,           -- the most that was seen in use, by anyone
  lockable_bytes INTEGER,           -- ulimit -l; -1 is unlimited
  has_ipc_lock INTEGER
);

CREATE TABLE cgroups (              -- those that limit the job
  node INTEGER NOT NULL REFERENCES nodes,
  path TEXT NOT NULL,
  version INTEGER NOT NULL,         -- [number]
  quota_cpus REAL,                  -- [CPUs] NULL here is "no limit"
  memory_limit_bytes INTEGER,       -- likewise
  throttled_s REAL,                 -- during the run, summed over CPUs
  throttled_periods INTEGER
);

CREATE TABLE neighbours (           -- other processes, looked for only while the job queued behind some
  node INTEGER NOT NULL REFERENCES nodes,
  pid INTEGER NOT NULL,
  name TEXT NOT NULL,
  same_user INTEGER NOT NULL,       -- [0 or 1]
  cpu_s REAL NOT NULL,              -- used within span_s
  span_s REAL NOT NULL
);

CREATE TABLE libraries (            -- that busy processes had loaded; once for each step
  node INTEGER NOT NULL REFERENCES nodes,
  kind TEXT NOT NULL,               -- BLAS or OpenMP
  path TEXT NOT NULL
);

CREATE TABLE file_systems (         -- under the working folders of busy processes; once for each step
  node INTEGER NOT NULL REFERENCES nodes,
  mount TEXT NOT NULL,
  type TEXT NOT NULL,
  source TEXT NOT NULL
);

-- ## Processes, workers and threads
-- # In a run of thousands of short lives, like ones that followed each other [share a row](model.md#short-lives). So count them with `sum(lives)`.

CREATE TABLE processes (            -- all processes of the job
  id INTEGER PRIMARY KEY,
  node INTEGER NOT NULL REFERENCES nodes,
  pid INTEGER NOT NULL,
  parent INTEGER REFERENCES processes,  -- NULL if the parent is not of the job
  name TEXT NOT NULL,
  command TEXT NOT NULL,            -- JSON; of its last program
  rank INTEGER,                     -- in MPI_COMM_WORLD
  world_size INTEGER,               -- [count]
  mpi_library TEXT,
  peak_memory_bytes INTEGER,        -- resident
  exit_status INTEGER,              -- [number] NULL if its end was not seen; of several lives, the highest
  lives INTEGER NOT NULL            -- [count] of processes that the row stands for; the pid is the first one's
);

CREATE TABLE programs (             -- what each process ran, starting with what it was forked from
  process INTEGER NOT NULL REFERENCES processes,
  start_s REAL NOT NULL,
  executable TEXT NOT NULL,
  command TEXT NOT NULL,            -- JSON
  command_cut INTEGER NOT NULL,     -- [0 or 1] 1 if only its start was kept
  has_shim INTEGER NOT NULL         -- 0 for a static program, or one that dropped the preload
);

CREATE TABLE settings (             -- the allow-listed variables with which a process's last program started
  process INTEGER REFERENCES processes,  -- NULL: perfwrap itself
  name TEXT NOT NULL,
  value TEXT NOT NULL
);

CREATE TABLE memory_samples (       -- each process's memory over time
  process INTEGER NOT NULL REFERENCES processes,
  time_s REAL NOT NULL,
  resident_bytes INTEGER NOT NULL
);

CREATE TABLE workers (              -- MPI ranks, and a pool's processes or threads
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

CREATE TABLE threads (              -- all threads of the job
  id INTEGER PRIMARY KEY,
  process INTEGER NOT NULL REFERENCES processes,
  pid INTEGER NOT NULL,
  tid INTEGER NOT NULL,
  name TEXT,
  role TEXT NOT NULL,               -- worker, coordinator, launcher or helper
  worker TEXT REFERENCES workers (name),
  active INTEGER NOT NULL,          -- [0 or 1] 1 if it does its worker's work, and is no idle helper
  creator INTEGER REFERENCES threads,
  created_by TEXT,                  -- the library that called pthread_create
  runs_in TEXT,                     -- the library that holds the thread's function
  start_s REAL NOT NULL,
  end_s REAL NOT NULL,
  end_seen INTEGER NOT NULL,        -- [0 or 1] 0 if it was killed: its time after the last sample is missing
  cpus TEXT,                        -- the mask that it had for longest
  cpu_s REAL NOT NULL,
  queue_s REAL,
  blocked_s REAL,
  mpi_s REAL NOT NULL,
  time_slices INTEGER NOT NULL,
  read_bytes INTEGER,               -- by read and its like, also from pipes and the page cache
  written_bytes INTEGER,
  storage_read_bytes INTEGER,
  storage_written_bytes INTEGER,
  lives INTEGER NOT NULL            -- [count] of threads that the row stands for; its times and bytes are their sums
);

CREATE TABLE thread_samples (       -- running totals; at most 2048 a thread
  thread INTEGER NOT NULL REFERENCES threads,
  time_s REAL NOT NULL,
  cpu_s REAL NOT NULL,
  queue_s REAL,
  last_cpu INTEGER,                 -- [number] where it ran last
  state TEXT                        -- runnable, on_worker, on_lock, on_storage or asleep
);

CREATE TABLE masks (                -- the CPUs on which a thread might run, from time_s on
  thread INTEGER NOT NULL REFERENCES threads,
  time_s REAL NOT NULL,
  cpus TEXT NOT NULL,
  set_by_process INTEGER REFERENCES processes,  -- this and the next two are NULL for a mask that was inherited, or changed by a raw system call or from outside
  set_by_library TEXT,
  set_by_call TEXT
);

CREATE TABLE ledger (               -- the states add up to the time that the thread lived in the window
  thread INTEGER NOT NULL REFERENCES threads,
  window_id INTEGER NOT NULL REFERENCES windows,
  working_s REAL NOT NULL,          -- on a CPU, as are the next three
  mpi_cpu_s REAL NOT NULL,
  spinning_s REAL NOT NULL,         -- in a loop that waits for another thread; see run.spinning_inferred
  kernel_s REAL NOT NULL,
  throttled_s REAL,                 -- queued for a CPU, as are the next three; by a quota
  masked_s REAL,                    -- kept from idle CPUs by its mask
  behind_others_s REAL,
  behind_own_s REAL,
  on_worker_s REAL NOT NULL,        -- blocked, as are the rest, split by where samples caught it; on a pipe, a socket or a child
  on_lock_s REAL NOT NULL,
  on_gil_s REAL NOT NULL,           -- see run.gil_inferred
  on_storage_s REAL NOT NULL,
  asleep_s REAL NOT NULL,
  blocked_unknown_s REAL NOT NULL,
  overhead_s REAL                   -- no state, but the part of working_s and kernel_s that was seen not to be computing
);

CREATE TABLE thread_ledger (        -- the same over the whole run
  thread INTEGER PRIMARY KEY REFERENCES threads,
  working_s REAL NOT NULL,
  mpi_cpu_s REAL NOT NULL,
  spinning_s REAL NOT NULL,
  kernel_s REAL NOT NULL,
  throttled_s REAL,
  masked_s REAL,
  behind_others_s REAL,
  behind_own_s REAL,
  on_worker_s REAL NOT NULL,
  on_lock_s REAL NOT NULL,
  on_gil_s REAL NOT NULL,
  on_storage_s REAL NOT NULL,
  asleep_s REAL NOT NULL,
  blocked_unknown_s REAL NOT NULL,
  overhead_s REAL
);

CREATE TABLE activities (           -- a thread's time on a CPU outside MPI, by what it did. What was not seen is computing
  thread INTEGER NOT NULL REFERENCES threads,
  activity TEXT NOT NULL,           -- one of those in docs/stacks.md
  cpu_s REAL NOT NULL
);

CREATE TABLE counter_samples (      -- running totals, from when the thread proved busy
  thread INTEGER NOT NULL REFERENCES threads,
  time_s REAL NOT NULL,
  counted_cpu_s REAL NOT NULL,      -- the thread's CPU time since then
  event TEXT NOT NULL,              -- PAPI's name
  value INTEGER NOT NULL            -- [events]
);

CREATE TABLE thread_counters (      -- the last of those
  thread INTEGER NOT NULL REFERENCES threads,
  counted_cpu_s REAL NOT NULL,
  event TEXT NOT NULL,
  value INTEGER NOT NULL            -- [events]
);

-- VIEW counters (                  -- each worker's hardware counters
--  worker TEXT
--  event TEXT                      -- PAPI's name
--  value INTEGER                   -- [events]
CREATE VIEW counters (worker, event, value) AS
  SELECT worker, event, sum(value)
  FROM thread_counters JOIN threads ON threads.id = thread
  WHERE worker IS NOT NULL
  GROUP BY worker, event;

-- ## MPI

CREATE TABLE mpi_streams (          -- one thread's calls
  id INTEGER PRIMARY KEY,
  thread INTEGER NOT NULL REFERENCES threads,
  rank INTEGER,
  last_call_site INTEGER,           -- [number] the call that it was still in when last seen, if any
  last_call_start_s REAL
);

CREATE TABLE mpi_site_rows (        -- behind the view mpi_sites, with ids for its names
  stream INTEGER NOT NULL REFERENCES mpi_streams,
  site INTEGER NOT NULL,            -- [number]
  rank INTEGER,
  function INTEGER NOT NULL REFERENCES symbols,
  caller INTEGER REFERENCES symbols,
  file INTEGER REFERENCES source_files,
  line INTEGER,
  module INTEGER REFERENCES modules,
  module_offset INTEGER,
  calls INTEGER NOT NULL,
  time_ns INTEGER NOT NULL,
  bytes INTEGER,
  received_bytes INTEGER,
  waiting_ns INTEGER,
  transfer_ns INTEGER,
  PRIMARY KEY (stream, site)
);

-- VIEW mpi_sites (                 -- exact totals for each function and place that calls it
--  stream INTEGER REFERENCES mpi_streams
--  site INTEGER                    -- [number] within the stream
--  rank INTEGER
--  function TEXT
--  caller TEXT
--  file TEXT
--  line INTEGER
--  module TEXT
--  module_offset INTEGER
--  calls INTEGER
--  time_ns INTEGER
--  bytes INTEGER                   -- what the rank gave or, for a receive, got; see docs/mpi.md
--  received_bytes INTEGER          -- by receives and file reads, and by MPI_Sendrecv
--  waiting_ns INTEGER              -- the parts of time_ns, as in mpi_waits
--  transfer_ns INTEGER
CREATE VIEW mpi_sites (stream, site, rank, function, caller, file, line, module, module_offset, calls, time_ns, bytes, received_bytes, waiting_ns, transfer_ns) AS
  SELECT stream, site, rank, called.name, calling.name, source_files.path, line, modules.path, module_offset, calls,
         time_ns, mpi_site_rows.bytes, received_bytes, waiting_ns, transfer_ns
  FROM mpi_site_rows LEFT JOIN symbols AS called ON called.id = function LEFT JOIN symbols AS calling ON calling.id = caller
  LEFT JOIN source_files ON source_files.id = file LEFT JOIN modules ON modules.id = module;

-- VIEW mpi_profile (               -- exact totals for each rank and function
--  rank INTEGER
--  function TEXT                   -- such as MPI_Allreduce
--  calls INTEGER
--  time_ns INTEGER
--  bytes INTEGER                   -- what the rank gave or, for a receive, got
CREATE VIEW mpi_profile (rank, function, calls, time_ns, bytes) AS
  SELECT rank, function, sum(calls), sum(time_ns), sum(bytes)
  FROM mpi_sites GROUP BY rank, function HAVING sum(calls) > 0;

CREATE TABLE mpi_communicators (    -- peers in order: `count` world ranks from `first` on, `stride` apart
  process INTEGER NOT NULL REFERENCES processes,
  comm INTEGER NOT NULL,            -- [number] counts within the process
  size INTEGER NOT NULL,            -- [count] of an intercommunicator: its remote group
  first INTEGER NOT NULL,           -- [MPI rank] -1 is a process of another world
  stride INTEGER NOT NULL,          -- [count]
  count INTEGER NOT NULL            -- [count]
);

CREATE TABLE mpi_joined_communicators (  -- which of them are one, as far as their members are known
  process INTEGER NOT NULL REFERENCES processes,
  comm INTEGER NOT NULL,            -- [number] as in mpi_communicators
  joined INTEGER NOT NULL,          -- [number] the same in all its processes
  peers INTEGER NOT NULL,           -- [number] a group of mpi_groups
  is_inter INTEGER NOT NULL         -- [0 or 1]
);

CREATE TABLE mpi_groups (           -- the processes behind a communicator's ranks
  peers INTEGER NOT NULL,           -- [number] of the group
  rank INTEGER NOT NULL,            -- in the group
  process INTEGER REFERENCES processes  -- NULL if it was not recorded
);

CREATE TABLE mpi_call_blocks (      -- compressed; `perfwrap query` shows them as the table mpi_calls
  stream INTEGER NOT NULL REFERENCES mpi_streams,
  start_ns INTEGER NOT NULL,
  tick_fs INTEGER NOT NULL,
  unfolded_calls INTEGER NOT NULL,
  folded_calls INTEGER NOT NULL,
  data BLOB NOT NULL                -- described in schemas/call_block.h
);
CREATE INDEX mpi_call_blocks_by_stream ON mpi_call_blocks (stream);

-- VIEW mpi_site_profile (          -- mpi_sites, summed over the ranks
--  function TEXT
--  caller TEXT
--  file TEXT
--  line INTEGER
--  module TEXT
--  ranks INTEGER                   -- [count]
--  calls INTEGER
--  time_ns INTEGER
--  waiting_ns INTEGER
--  transfer_ns INTEGER
--  bytes INTEGER
CREATE VIEW mpi_site_profile (function, caller, file, line, module, ranks, calls, time_ns, waiting_ns, transfer_ns, bytes) AS
  SELECT function, caller, file, line, module, count(DISTINCT rank), sum(calls), sum(time_ns), sum(waiting_ns),
         sum(transfer_ns), sum(bytes)
  FROM mpi_sites GROUP BY function, module, module_offset HAVING sum(calls) > 0;

CREATE TABLE mpi_waits (            -- the first five times add up to the rank's time in the calls that ended
  process INTEGER PRIMARY KEY REFERENCES processes,
  rank INTEGER,
  waiting_s REAL NOT NULL,          -- for a peer that had not yet come
  transfer_s REAL NOT NULL,
  unsplit_s REAL NOT NULL,          -- either of the two; see docs/mpi.md
  setup_s REAL NOT NULL,            -- MPI_Init and MPI_Finalize
  file_s REAL NOT NULL,
  caused_s REAL NOT NULL            -- of the others' waiting
);

CREATE TABLE mpi_patterns (         -- waiting_ns of mpi_sites, by why the call waited
  stream INTEGER NOT NULL REFERENCES mpi_streams,
  site INTEGER NOT NULL,            -- [number] within the stream
  pattern TEXT NOT NULL,            -- one of those in docs/mpi.md, such as late sender
  waiting_s REAL NOT NULL
);

CREATE TABLE mpi_messages (         -- point-to-point. Of a job with many, those of some evenly spaced stretches
  sender INTEGER NOT NULL REFERENCES threads,
  receiver INTEGER NOT NULL REFERENCES threads,
  sent_s REAL NOT NULL,             -- the start of the send
  received_s REAL NOT NULL          -- the end of the call that completed the receive
);

CREATE TABLE mpi_matrix (           -- from rank to rank, by their numbers in MPI_COMM_WORLD
  sender INTEGER,                   -- [MPI rank]
  receiver INTEGER,                 -- [MPI rank]
  sender_process INTEGER NOT NULL REFERENCES processes,
  receiver_process INTEGER NOT NULL REFERENCES processes,
  messages INTEGER NOT NULL,        -- point-to-point, outside folds
  bytes INTEGER NOT NULL,
  waited_s REAL NOT NULL            -- by `receiver` for `sender`, in any call
);

CREATE TABLE last_calls (           -- only if some rank was inside a call when it was last seen
  process INTEGER PRIMARY KEY REFERENCES processes,
  rank INTEGER,
  inside INTEGER NOT NULL,          -- [0 or 1] 0: the call is the last that it finished
  function TEXT,
  place TEXT,                       -- that called it, in words
  for_s REAL NOT NULL,              -- how long it had been inside, or outside
  missing TEXT NOT NULL,            -- JSON: the ranks that had not come to the call
  doing TEXT                        -- outside MPI, in words
);

CREATE TABLE clocks (               -- the agents whose times were moved to fit another's MPI calls
  node INTEGER NOT NULL REFERENCES nodes,
  reference INTEGER NOT NULL REFERENCES nodes,
  offset_ns INTEGER NOT NULL,       -- added at the start of the run
  drift_ppm REAL NOT NULL,          -- and in each second, in microseconds
  error_ns INTEGER NOT NULL         -- no rank is blamed for less
);

-- ## Inside the program

CREATE TABLE efficiency (           -- the POP figures of each MPI world and pool; see docs/model.md
  position INTEGER PRIMARY KEY,     -- from 1, the one that set the pace for longest first
  first_worker TEXT NOT NULL,
  workers INTEGER NOT NULL,         -- [count]
  span_s REAL NOT NULL,
  load_balance REAL NOT NULL,       -- [share, 0 to 1]
  communication_efficiency REAL NOT NULL,  -- [share, 0 to 1]
  parallel_efficiency REAL NOT NULL,  -- [share, 0 to 1] the product of the two
  cpu_availability REAL,            -- [share, 0 to 1] of the time that the workers wanted a CPU
  computing REAL,                   -- [share, 0 to 1] of their working_s and kernel_s; NULL without samples
  serialisation_efficiency REAL,    -- [share, 0 to 1] for ranks: communication_efficiency if messages took no time
  transfer_efficiency REAL          -- [share, 0 to 1] its other factor
);

CREATE TABLE openmp_regions (       -- means over a role's teams. The five parts add up to wall_s
  role INTEGER NOT NULL REFERENCES roles,  -- of the teams' first threads
  function TEXT,                    -- in which the region begins; NULL for all that lies outside the regions
  file TEXT,
  line INTEGER,
  threads INTEGER NOT NULL,         -- [count] in the largest team
  wall_s REAL NOT NULL,
  serial_s REAL NOT NULL,           -- the first thread works alone
  work_s REAL NOT NULL,             -- the other work, if it were divided evenly
  locks_s REAL NOT NULL,            -- in criticals and other locks
  fork_join_s REAL NOT NULL,        -- an estimate
  imbalance_s REAL NOT NULL         -- all other waiting
);

CREATE TABLE late_workers (         -- of the first world or pool: those that the others waited for
  position INTEGER PRIMARY KEY,
  worker TEXT NOT NULL,
  caused_s REAL NOT NULL,           -- summed over those who waited
  always INTEGER NOT NULL,          -- [0 or 1] 1 if it hardly ever waited itself
  cause TEXT NOT NULL,              -- work, shared-cpu, outside-load, quota, storage, sleep or unknown
  reason TEXT                       -- in words
);

CREATE TABLE roles (                -- threads that do the same job. Their ids follow the flow of work
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,               -- unique: the user's function, or else a word such as client or workers
  members INTEGER NOT NULL,         -- [count] the most that lived at once
  file TEXT,                        -- of that function
  line INTEGER,
  alive_s REAL NOT NULL,            -- this and the next two are summed over its members
  busy_s REAL NOT NULL,             -- at work: on a CPU or queued for one, asleep, or waiting for storage
  cpu_s REAL NOT NULL,              -- also of the helper threads that pass its messages
  waits INTEGER,                    -- [count] of its calls that may wait, over the whole run; NULL if not recorded
  wakes INTEGER,                    -- [count] of those that may wake another thread
  is_background INTEGER NOT NULL    -- [0 or 1] 1 if it only runs until it is told to stop, as a logger does
);

CREATE TABLE role_threads (         -- a thread that is in no role has no row
  thread INTEGER PRIMARY KEY REFERENCES threads,
  role INTEGER NOT NULL REFERENCES roles,
  is_member INTEGER NOT NULL        -- [0 or 1] 0 for a helper thread that passes the members' messages
);

CREATE TABLE wait_edges (           -- who waited for whom, and through what
  role INTEGER NOT NULL REFERENCES roles,
  waits_for INTEGER REFERENCES roles,  -- NULL if the job's threads did not end the wait
  through TEXT NOT NULL,            -- pipe, socket, semaphore, condition, barrier, lock, join, polling, spinning, mpi, device or unknown
  for_room INTEGER NOT NULL,        -- [0 or 1] 1 if it was ahead, and waited for room in a queue
  inferred INTEGER NOT NULL,        -- [0 or 1] 1 if the wake-up was not seen, but follows from timing or samples
  waited_s REAL NOT NULL,           -- summed over the members, and scaled from the bursts to the whole run
  function TEXT,                    -- in which most of the waiting was seen: the user's own, or else Python's
  file TEXT,
  line INTEGER
);

CREATE TABLE waits (                -- the longest single waits of the bursts, and who ended them
  thread INTEGER NOT NULL REFERENCES threads,
  start_s REAL NOT NULL,
  end_s REAL NOT NULL,
  through TEXT NOT NULL,            -- as in wait_edges
  waker INTEGER REFERENCES threads, -- NULL if unknown. A helper thread stands for whoever woke it
  woken_s REAL,                     -- when the waker acted
  inferred INTEGER NOT NULL         -- [0 or 1] as in wait_edges
);
CREATE INDEX waits_by_thread ON waits (thread, end_s);

CREATE TABLE critical_path (        -- the chain of work that set the run's length, in the replay. Short links are merged
  thread INTEGER NOT NULL REFERENCES threads,
  start_s REAL NOT NULL,
  end_s REAL NOT NULL
);

CREATE TABLE replay (               -- one row, unless the run was too short to replay
  replayed_s REAL,                  -- the run's length, replayed unchanged; NULL if no waits were timed
  timed_share REAL NOT NULL,        -- [0 to 1] of the run, for which timed waits stand. The rest is replayed from the ledger
  role INTEGER REFERENCES roles,    -- that sets the pace; NULL if none does
  function TEXT,                    -- in which it does so
  file TEXT,
  line INTEGER,
  summary TEXT,                     -- what sets the pace, in words. typed_texts has its pieces
  comes_first INTEGER               -- [0 or 1] that function, twice as fast, gains clearly more than the first finding
);

CREATE TABLE scaling (              -- the replay's answer to other numbers of CPUs, or of one role's members
  role INTEGER REFERENCES roles,    -- NULL for the curve of CPUs on each node, with the members as they are
  count INTEGER NOT NULL,           -- [count] of CPUs or members. Members get as many CPUs as they can use
  speedup REAL NOT NULL             -- [factor]
);

CREATE TABLE delays (               -- what the average worker lost inside the program, before any pricing
  window_id INTEGER NOT NULL REFERENCES windows,
  cause TEXT NOT NULL,              -- peer, feeder, transfer, storage, memory, gil, start, restart or unexplained
  lost_s REAL NOT NULL
);

CREATE TABLE symbols (              -- the name of each function, once
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL
);

CREATE TABLE source_files (         -- the path of each, once
  id INTEGER PRIMARY KEY,
  path TEXT NOT NULL
);

CREATE TABLE modules (              -- programs and libraries, each build once
  id INTEGER PRIMARY KEY,
  path TEXT NOT NULL,
  bytes INTEGER NOT NULL,
  modified_s INTEGER NOT NULL       -- since 1970, in UTC
);

CREATE TABLE frame_rows (           -- behind the view frames, with ids for its names
  id INTEGER PRIMARY KEY,
  function INTEGER REFERENCES symbols,
  file INTEGER REFERENCES source_files,
  line INTEGER,
  module INTEGER REFERENCES modules,
  module_offset INTEGER,
  follows_pause INTEGER,            -- [0 or 1] 1 if the instruction before is the one that spin loops use
  is_parallel_region INTEGER,       -- [0 or 1] 1 in the body of an OpenMP region of that function
  inline_depth INTEGER,             -- [count] 1 for a function that was inlined into the one at this offset, and so on
  class_name INTEGER REFERENCES symbols  -- of a Python method, from 3.11 on
);

-- VIEW frames (                    -- places in the code
--  id INTEGER
--  language TEXT                   -- python or native
--  function TEXT
--  file TEXT
--  line INTEGER
--  module TEXT                     -- of native code, with the offset in that file
--  module_offset INTEGER
CREATE VIEW frames (id, language, function, file, line, module, module_offset) AS
  SELECT frame_rows.id, CASE WHEN module IS NULL THEN 'python' ELSE 'native' END, name, source_files.path, line,
         modules.path, module_offset
  FROM frame_rows LEFT JOIN symbols ON symbols.id = function LEFT JOIN source_files ON source_files.id = file
  LEFT JOIN modules ON modules.id = module;

-- VIEW known_names (               -- what the binaries said of each address; a later analysis may find them gone
--  is_call_site INTEGER
--  module TEXT
--  module_bytes INTEGER            -- this and the next are NULL in a report of release 1.0
--  module_modified_s INTEGER
--  module_offset INTEGER
--  function TEXT
--  file TEXT
--  line INTEGER
--  follows_pause INTEGER           -- [0 or 1]
--  is_parallel_region INTEGER      -- [0 or 1]
--  inline_depth INTEGER            -- [count]
CREATE VIEW known_names (is_call_site, module, module_bytes, module_modified_s, module_offset, function, file, line, follows_pause,
                         is_parallel_region, inline_depth) AS
  SELECT is_call_site, modules.path, bytes, modified_s, module_offset, name, source_files.path, line, follows_pause,
         is_parallel_region, inline_depth
  FROM (SELECT 0 AS is_call_site, module, module_offset, function, file, line, follows_pause, is_parallel_region, inline_depth
        FROM frame_rows UNION SELECT 1, module, module_offset, caller, file, line, 0, 0, 0 FROM mpi_site_rows)
  JOIN modules ON modules.id = module LEFT JOIN symbols ON symbols.id = function LEFT JOIN source_files ON source_files.id = file;

CREATE TABLE stacks (               -- of Python. Follow `caller` for the outer frames
  id INTEGER PRIMARY KEY,
  caller INTEGER REFERENCES stacks,
  frame INTEGER NOT NULL REFERENCES frame_rows
);

CREATE TABLE stack_samples (        -- samples in a row that found a Python thread alike
  thread INTEGER NOT NULL REFERENCES threads,
  start_s REAL NOT NULL,            -- of the first and the last
  end_s REAL NOT NULL,
  samples INTEGER NOT NULL,
  weight_s REAL NOT NULL,           -- the time that they stand for
  stack INTEGER NOT NULL REFERENCES stacks,
  state TEXT,                       -- as in thread_samples
  gil TEXT                          -- holds or waits
);

CREATE TABLE native_samples (       -- taken since the thread's previous end_s
  thread INTEGER NOT NULL REFERENCES threads,
  end_s REAL NOT NULL,
  frame INTEGER REFERENCES frame_rows,  -- NULL for code without a file
  samples INTEGER NOT NULL,
  period_ns INTEGER NOT NULL        -- the CPU time that one stands for
);

CREATE TABLE call_path_rows (       -- behind the view call_paths
  id INTEGER PRIMARY KEY,
  caller INTEGER REFERENCES call_path_rows,
  frame INTEGER REFERENCES frame_rows,
  marker TEXT,                      -- in place of a frame
  is_own INTEGER NOT NULL           -- [0 or 1]
);

-- VIEW call_paths (                -- whole stacks, Python and native, by function and line. Follow `caller` for the outer frames
--  id INTEGER
--  caller INTEGER                  -- [id] a smaller one; NULL for an outermost frame
--  language TEXT                   -- python or native; NULL for a marker
--  function TEXT                   -- or one of the markers that docs/stacks.md lists, such as [cut]; NULL without a symbol
--  class_name TEXT
--  file TEXT
--  line INTEGER
--  module TEXT
--  is_own INTEGER                  -- [0 or 1] 1 for the user's code or the program's, 0 for a library's
--  is_inlined INTEGER              -- [0 or 1]
CREATE VIEW call_paths (id, caller, language, function, class_name, file, line, module, is_own, is_inlined) AS
  SELECT call_path_rows.id, caller, language, coalesce(marker, frames.function), name, frames.file, frames.line, frames.module,
         is_own, coalesce(inline_depth, 0) > 0
  FROM call_path_rows LEFT JOIN frame_rows ON frame_rows.id = frame LEFT JOIN frames ON frames.id = frame
  LEFT JOIN symbols ON symbols.id = class_name;

CREATE TABLE path_times (           -- time in a path itself, without what it calls. A thread's rows add up to its ledger
  thread INTEGER NOT NULL REFERENCES threads,
  start_s REAL NOT NULL,            -- of the part of the run in which it was sampled
  end_s REAL NOT NULL,
  path INTEGER NOT NULL REFERENCES call_path_rows,
  cpu_s REAL NOT NULL,
  queued_s REAL NOT NULL,
  blocked_s REAL NOT NULL,
  samples INTEGER NOT NULL
);

-- VIEW call_tree (                 -- each worker's time in each of call_paths, without what that calls
--  worker TEXT                     -- NULL for a thread that is no worker
--  role TEXT
--  path INTEGER                    -- [id] in call_paths
--  cpu_s REAL
--  wall_s REAL                     -- on a CPU, queued and blocked, summed over threads
--  samples INTEGER
CREATE VIEW call_tree (worker, role, path, cpu_s, wall_s, samples) AS
  SELECT worker, role, path, sum(path_times.cpu_s), sum(path_times.cpu_s + queued_s + path_times.blocked_s), sum(samples)
  FROM path_times JOIN threads ON threads.id = thread GROUP BY worker, role, path;

CREATE TABLE busiest_functions (    -- where the workers spent most of their time, with the libraries that each calls
  position INTEGER PRIMARY KEY,
  frame INTEGER NOT NULL REFERENCES frame_rows,
  entry TEXT,                       -- the library's function below which most of that time is
  state TEXT NOT NULL,              -- running or blocked
  time_s REAL NOT NULL,
  share REAL NOT NULL               -- [0 to 1] of the time of the workers' active threads
);

CREATE TABLE thread_profile (       -- CPU time outside MPI by the user's function, with the libraries that it calls
  thread INTEGER NOT NULL REFERENCES threads,
  frame INTEGER NOT NULL REFERENCES frame_rows,  -- the function's busiest line
  cpu_s REAL NOT NULL,
  samples INTEGER NOT NULL,
  entry TEXT                        -- as in busiest_functions
);

-- VIEW profile (                   -- each worker's CPU time outside MPI, by function
--  worker TEXT                     -- NULL for a thread that is no worker
--  role TEXT
--  language TEXT
--  function TEXT
--  file TEXT
--  line INTEGER
--  module TEXT
--  cpu_s REAL
--  samples INTEGER
CREATE VIEW profile (worker, role, language, function, file, line, module, cpu_s, samples) AS
  SELECT worker, role, language, function, file, line, module, sum(thread_profile.cpu_s), sum(samples)
  FROM thread_profile JOIN threads ON threads.id = thread JOIN frames ON frames.id = frame
  GROUP BY worker, role, frame;

-- VIEW counter_rates (             -- the ratios of each worker's counters
--  worker TEXT
--  ipc REAL                        -- [instructions/cycle]
--  misses_per_1000_instructions REAL  -- [misses/1000 instructions] of the outermost cache that was counted
CREATE VIEW counter_rates (worker, ipc, misses_per_1000_instructions) AS
  SELECT worker,
         1.0 * sum(CASE WHEN event = 'PAPI_TOT_INS' THEN value END) / sum(CASE WHEN event = 'PAPI_TOT_CYC' THEN value END),
         1e3 * min(CASE WHEN event GLOB 'PAPI_L?_?CM' OR event GLOB '*CACHE-MISSES' THEN value END)
           / sum(CASE WHEN event = 'PAPI_TOT_INS' THEN value END)
  FROM counters GROUP BY worker;

CREATE TABLE storage_waits (        -- as far as samples caught them
  thread INTEGER NOT NULL REFERENCES threads,
  mount TEXT NOT NULL,
  type TEXT NOT NULL,
  source TEXT NOT NULL,
  exact INTEGER NOT NULL,           -- [0 or 1] 0: only where its process had a file open
  waited_s REAL NOT NULL
);

CREATE TABLE page_samples (         -- of large processes on machines with several NUMA nodes
  process INTEGER NOT NULL REFERENCES processes,
  time_s REAL NOT NULL,
  numa_node INTEGER NOT NULL,       -- [number]
  pages INTEGER NOT NULL            -- of at most 512, picked at random
);

-- ## The pace
-- # A step is one round of the job's main loop. Without steps these have no rows.

CREATE TABLE pace (                 -- one row
  steps INTEGER NOT NULL,           -- [count]
  steps_per_s REAL NOT NULL,        -- [1/s] from the first step to the last
  source TEXT NOT NULL,             -- marks, or inferred
  start_s REAL NOT NULL,            -- of the first step; all before it is start-up
  end_s REAL NOT NULL,              -- of the last
  role TEXT,                        -- whose rounds were counted, if that thread has one
  mpi_function TEXT,                -- by whose calls they were counted
  shift_s REAL,                     -- when the pace changed at once, or another loop took over
  before_per_s REAL,                -- [1/s] the pace before that
  after_per_s REAL                  -- [1/s] and after
);

CREATE TABLE pace_windows (         -- equal parts of the time from the first step to the last
  start_s REAL NOT NULL,
  end_s REAL NOT NULL,
  steps_per_s REAL NOT NULL         -- [1/s]
);

CREATE TABLE pace_phases (          -- what the steps stop for again and again, and then what takes them
  position INTEGER PRIMARY KEY,
  function TEXT NOT NULL,
  file TEXT,
  line INTEGER,
  is_stall INTEGER NOT NULL,        -- [0 or 1] 0 for the function that takes the steps
  count INTEGER NOT NULL,           -- [count] how often it came
  time_s REAL NOT NULL
);

CREATE TABLE steady_gains (         -- a finding's gain without the start-up, as a long run would have it
  rule TEXT PRIMARY KEY,
  speedup REAL NOT NULL             -- [factor] of the steps a second
);

CREATE TABLE rebindings (           -- what perfwrap rebind did to the job, with or without steps
  time_s REAL NOT NULL,
  action TEXT NOT NULL,             -- tried, kept or undone
  threads INTEGER NOT NULL          -- [count] whose masks that concerned
);

-- ## The program's own marks
-- # A line of marks has no thread, and without `@PID` no process.

CREATE TABLE progress (             -- one row if there are steps or work
  steps INTEGER NOT NULL,           -- of whoever marked most
  work REAL,                        -- [the program's unit] of all together
  work_per_s REAL,                  -- [the program's unit/s] over run.wall_s
  step_median_s REAL,
  step_p90_s REAL,
  step_p99_s REAL,
  step_max_s REAL
);

CREATE TABLE markers (              -- who made steps or phases
  process INTEGER REFERENCES processes,
  thread INTEGER REFERENCES threads,
  steps INTEGER NOT NULL,
  phase_depths INTEGER NOT NULL     -- [count] 0 without phases
);

CREATE TABLE steps (                -- each marked step; of very many, several in a row
  process INTEGER REFERENCES processes,
  thread INTEGER REFERENCES threads,
  end_s REAL NOT NULL,
  duration_s REAL,                  -- NULL for the first
  work REAL NOT NULL,               -- [the program's unit]
  count INTEGER NOT NULL            -- [count] of steps, whose durations and work the row adds up
);
CREATE INDEX steps_by_marker ON steps (thread, process);

CREATE TABLE phase_spans (          -- each time that a phase ran; of very many, a sample
  process INTEGER REFERENCES processes,
  thread INTEGER REFERENCES threads,
  phase TEXT NOT NULL,
  depth INTEGER NOT NULL,           -- [number] from 0
  start_s REAL NOT NULL,
  end_s REAL NOT NULL,
  count INTEGER NOT NULL,           -- [count] this span, and those of its phase that were left out just before it
  time_s REAL NOT NULL              -- of those together
);
CREATE INDEX phase_spans_by_marker ON phase_spans (thread, process);

CREATE TABLE phases (               -- each includes the phases inside it
  position INTEGER PRIMARY KEY,     -- from 1, the longest first
  name TEXT NOT NULL,
  count INTEGER NOT NULL,           -- [count]
  time_s REAL NOT NULL,             -- the mean of those who marked it
  samples INTEGER NOT NULL,         -- that fell inside it; with fewer than 5 it has no ledger
  busy_cpus REAL                    -- [CPUs] of the whole job
);

CREATE TABLE phase_ledger (         -- the workers' active threads during a phase
  phase TEXT NOT NULL,
  state TEXT NOT NULL,              -- a column of the table ledger
  time_s REAL NOT NULL
);

-- ## The timeline
-- # For the viewer and the exports. The headers in `report/timeline` describe the blobs.

CREATE TABLE stretches (            -- the ledger from each sample to the next
  thread INTEGER PRIMARY KEY REFERENCES threads,
  late_s REAL NOT NULL,             -- of its mpi_cpu_s, waiting for a late rank
  data BLOB NOT NULL
);

CREATE TABLE call_chunks (          -- MPI calls with their waits. Chunks may overlap in time
  stream INTEGER NOT NULL REFERENCES mpi_streams,
  start_ns INTEGER NOT NULL,
  end_ns INTEGER NOT NULL,
  longest_ns INTEGER NOT NULL,
  calls INTEGER NOT NULL,           -- a fold counts as one
  totals BLOB NOT NULL,
  data BLOB NOT NULL
);
CREATE INDEX call_chunks_by_time ON call_chunks (stream, end_ns, start_ns, longest_ns, calls);

CREATE TABLE summaries (            -- of the two tables above, where those would be slow to add up
  kind TEXT NOT NULL,               -- thread; or worker, node or job, for their active threads
  id INTEGER NOT NULL,
  shift INTEGER NOT NULL,           -- [number] a bin is 2^shift ns long
  tile INTEGER NOT NULL,            -- [number] of 256 bins
  data BLOB NOT NULL,
  UNIQUE (kind, id, shift, tile)
);

CREATE TABLE tracks (               -- quantities over time
  name TEXT NOT NULL,               -- "memory" and "gpu memory" in bytes; "gpu busy" in GPUs; per second: a counter, "network DEVICE" and "rdma DEVICE" in bytes, "rdma packets DEVICE"
  node INTEGER NOT NULL REFERENCES nodes,
  process INTEGER REFERENCES processes,
  thread INTEGER REFERENCES threads,
  data BLOB NOT NULL
);
