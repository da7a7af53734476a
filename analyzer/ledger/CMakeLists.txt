add_folder(
  FILES activities allocation gil ledger masks measurements memory occupancy phases spin thread_time totals traffic
  USES analyzer/roles)
