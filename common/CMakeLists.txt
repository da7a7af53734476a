add_library(perfwrap_common STATIC
  call_block.cpp compression.cpp cpu_set.cpp file.cpp harmless.cpp secrets.cpp spool_codec.cpp text.cpp)
target_link_libraries(perfwrap_common PRIVATE PkgConfig::ZSTD ZLIB::ZLIB)
