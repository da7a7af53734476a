add_folder(
  FILES call_kind channels clocks collectives communicators errand matching mpi_waits open_calls switchboard worlds
  USES analyzer/ingest)
