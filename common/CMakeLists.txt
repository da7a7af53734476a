add_library(perfwrap_common STATIC
  call_block.cpp compression.cpp cpu_set.cpp file.cpp harmless.cpp harmless_command.cpp
  harmless_rank_table.cpp placeholders.cpp private_file.cpp secrets.cpp spool_codec.cpp starters.cpp
  text.cpp vocabulary.cpp)
target_link_libraries(perfwrap_common PRIVATE PkgConfig::ZSTD ZLIB::ZLIB)
