include("${PROJECT_SOURCE_DIR}/cmake/mpi_table.cmake")
generate_mpi_table("${CMAKE_CURRENT_SOURCE_DIR}/mpi_functions.txt"
                   "${CMAKE_CURRENT_BINARY_DIR}/include/mpi_functions.inc")

add_folder(
  FILES account.h activity.h call_block call_markers.h environment.h finding.h ids.h journal.h mpi_functions.h mpi_segment.h spool.h
        requests spool_codec wait_calls.h wait_log.h wait_pattern.h
  USES base
  LIBRARIES ZLIB::ZLIB)
