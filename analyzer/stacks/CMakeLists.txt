add_folder(
  FILES hot_spots profile
  USES analyzer/ledger)
