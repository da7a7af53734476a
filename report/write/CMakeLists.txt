add_folder(
  FILES call_blocks.cpp call_chunks call_rows.h call_tree cut_stretches detail detailed_ranks
        ledger.cpp marks.cpp mpi.cpp nodes.cpp pace.cpp
        processes.cpp roles.cpp stacks.cpp symbols.h timeline.cpp tracks.cpp verdict.cpp waits.cpp write
  USES analyzer report/db report/timeline)
# So no column that must have a value is left out of its row.
target_compile_options(report_write PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wmissing-field-initializers>)
