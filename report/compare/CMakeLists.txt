add_folder(
  FILES baseline.cpp compare core_speed functions parts sweep verify
  USES report/db
  LIBRARIES analyzer_rules)
