add_folder(
  FILES entries groups thread_pools workers
  USES analyzer/mpi)
