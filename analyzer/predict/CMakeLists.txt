add_folder(
  FILES baseline burst_marks burst_trace cpus delays ledger_trace losses machine mixes next_request noise.h overlap pace
        placement_changes program_changes question replay scaling shares team_work thread_clocks trace.h
  USES analyzer/waits)
