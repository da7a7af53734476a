-- ## Only in `perfwrap query`

CREATE TABLE mpi_calls (            -- each recorded MPI call; see docs/mpi.md
  rank INTEGER,
  thread INTEGER REFERENCES threads,
  stream INTEGER REFERENCES mpi_streams,
  site INTEGER,                     -- [number] as in mpi_sites
  kind TEXT,                        -- call, folded, received, sent or finished
  function TEXT,
  start_ns INTEGER,
  end_ns INTEGER,
  time_ns INTEGER,                  -- inside MPI
  calls INTEGER,                    -- [count]
  bytes INTEGER,
  comm INTEGER,                     -- [number] as in mpi_communicators
  peer INTEGER,                     -- [rank] in that communicator
  tag INTEGER                       -- [number] of a collective: its place in the communicator's sequence
);
