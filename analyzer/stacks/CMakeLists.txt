add_folder(
  FILES hot_spots path_times profile samples
  USES analyzer/ledger)
