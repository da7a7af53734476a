add_folder(
  FILES filter pieces redact replace.h restore
  USES report/db privacy
  LIBRARIES analyzer_ingest)
