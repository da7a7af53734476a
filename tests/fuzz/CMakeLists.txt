add_executable(fuzz main.cpp parsers.cpp recording.cpp)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE cli report_write preload_agent made_up_job)
