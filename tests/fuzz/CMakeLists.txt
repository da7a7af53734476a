add_executable(fuzz main.cpp parsers.cpp recording.cpp)
# Its mutations wrap around, as the analysis does.
target_compile_options(fuzz PRIVATE -fwrapv)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE cli report_write preload_agent made_up_job)
