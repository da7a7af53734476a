add_folder(
  FILES append_life attached binary call_blocks.h call_paths debug_info driver_waits frame_table helpers ingest
        known_names.h limits.h live_run mark_folder mark_reader marks.h merge path_activity record_log recording.h
        series.h short_lives spool_file spool_tail stack_facts stored_words symbols thresholds.h wait_events
  USES privacy
  LIBRARIES PkgConfig::LIBDW)
