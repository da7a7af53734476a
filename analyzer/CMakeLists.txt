# Each stage uses only those before it.
foreach(stage ingest site mpi roles ledger stacks waits predict rules)
  add_subdirectory(${stage})
endforeach()

add_folder(
  FILES analysis gaps launch_verdicts launches mask_plan
  USES analyzer/rules)
