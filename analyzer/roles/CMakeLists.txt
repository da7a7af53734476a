add_folder(
  FILES groups thread_pools workers
  USES analyzer/mpi)
