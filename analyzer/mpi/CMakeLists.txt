add_folder(
  FILES call_kind channels clocks communicators matching mpi_waits open_calls worlds
  USES analyzer/ingest)
