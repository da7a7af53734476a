add_folder(
  FILES background beats blame bursts channels closed_streams components.h device_load device_waits efficiency graph
        inference last_calls lateness leaders linker.h main_share model mpi_edges parts pauses poll_wakers polls
        process_ends regions role_names roles settling spin_waits stalls step_counts step_curve
        steps streams teams trail
  USES analyzer/site analyzer/stacks)
