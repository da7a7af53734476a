add_executable(fuzz main.cpp parsers.cpp recording.cpp)
# Its mutations wrap around, as the analysis does.
target_compile_options(fuzz PRIVATE -fwrapv)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE cli report_write preload_agent made_up_job)

add_custom_command(OUTPUT small.so DEPENDS ../programs/interposer.c VERBATIM
  COMMAND "${CMAKE_C_COMPILER}" -shared -fPIC -s -fno-omit-frame-pointer -Wl,-z,noseparate-code
          "${CMAKE_CURRENT_SOURCE_DIR}/../programs/interposer.c" -o small.so)
target_sources(fuzz PRIVATE small.so)
