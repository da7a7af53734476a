add_folder(
  FILES callers.cpp cpus.cpp curves.cpp details.cpp flame_graph.cpp keys.cpp lanes.cpp legend.cpp mpi_table.cpp overlays
        placement.cpp ranks.cpp roles.cpp screen.cpp sidebar.cpp time_axis toolbar.cpp ui views wait_overlays.cpp
        waterfall.cpp
  USES gui/model report/render PkgConfig::IMGUI)
