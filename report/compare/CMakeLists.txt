add_folder(
  FILES baseline.cpp compare core_speed functions parts runs sweep verify
  USES report/db
  LIBRARIES analyzer_rules)
