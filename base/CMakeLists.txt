add_folder(
  FILES clock.h compression cpu_set crew edit_distance.h error.h fields.h figures file id.h median.h parallel.h progress.h scratch_file.h
        shell_line text typed_text varint.h weights.h windows.h wire.h
  USES fmt::fmt Threads::Threads
  LIBRARIES PkgConfig::ZSTD)
