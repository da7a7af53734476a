add_folder(
  FILES harmless harmless_command.cpp harmless_rank_table.cpp placeholders private_file secrets
  USES catalog)
