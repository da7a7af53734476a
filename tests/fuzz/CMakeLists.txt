find_package(fmt REQUIRED)
add_executable(fuzz main.cpp parsers.cpp recording.cpp ../bench/made_up_job.cpp)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz PRIVATE perfwrap_analyzer perfwrap_agent_parts)
