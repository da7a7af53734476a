add_folder(
  FILES entries groups thread_pools worker_names workers wrappers
  USES analyzer/mpi)
