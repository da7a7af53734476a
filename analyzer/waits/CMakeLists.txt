add_folder(
  FILES background blame bursts channels components.h efficiency graph inference last_calls lateness leaders model
        mpi_edges parts regions role_names roles spin_waits teams
  USES analyzer/stacks)
