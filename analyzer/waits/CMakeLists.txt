add_folder(
  FILES background blame bursts channels components.h efficiency graph inference last_calls lateness leaders model
        mpi_edges parts role_names roles teams
  USES analyzer/stacks)
