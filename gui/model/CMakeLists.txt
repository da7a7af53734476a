add_folder(
  FILES box.h cache columns.h cpu_use flame loader marks matrix palette pane picture rows run session source
        summary time_view topology tracks waits words wrap
  USES gui report report/words report/compare report/render report/timeline)
