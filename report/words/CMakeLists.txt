add_folder(
  FILES filter pieces redact restore
  USES report/db privacy
  LIBRARIES analyzer_ingest)
