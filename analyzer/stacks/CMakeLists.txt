add_folder(
  FILES hot_spots path_times profile
  USES analyzer/ledger)
