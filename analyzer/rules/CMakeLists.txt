# In the order in which their changes are applied: root causes before their symptoms. slow-io stands for
# slow_io.cpp, which defines kSlowIoRule, and for docs/rules/slow-io.md.
set(rules
  launch-refused
  small-shm
  debug-left-on
  cpu-quota
  binding
  outside-load
  nested-threads
  too-many-workers
  smt-sharing
  duplicated-job
  software-rendering
  shared-device
  rdma-unusable
  slow-transport
  memory-pressure
  slow-io
  lock-contention
  shared-cache-line
  polling
  worker-churn
  slowing-down
  allocation
  text-output
  gil
  communication
  taking-turns
  imbalance
  idle-device
  busy-device
  serial-bottleneck
  slow-stage
  memory-contention
  remote-memory
  startup
  idle-cores
  blocked
)

include("${PROJECT_SOURCE_DIR}/cmake/rule_list.cmake")
generate_rule_list("${CMAKE_CURRENT_BINARY_DIR}/include/rule_list.inc" rule_files ${rules})

add_folder(
  FILES advice batches focus heaviest_call held_up judge launcher_line list mask_advice mpi_patterns peers role_words
        rule.h situation stage_fix stages transport waste
        ${rule_files}
  USES analyzer/predict analyzer/site)
