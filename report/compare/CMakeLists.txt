add_folder(
  FILES baseline.cpp compare core_speed parts sweep verify
  USES report/db
  LIBRARIES analyzer_rules)
