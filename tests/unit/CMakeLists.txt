find_package(GTest REQUIRED)
add_executable(unit_tests
  check_test.cpp site_test.cpp compare_properties_test.cpp compare_test.cpp sweep_test.cpp
  formats_test.cpp harmless_test.cpp launcher_line_test.cpp memory_rules_test.cpp model_test.cpp
  preload_test.cpp rules_test.cpp stacks_test.cpp waits_test.cpp
  timeline_test.cpp view_data_test.cpp view_logic_test.cpp view_session_test.cpp)
target_compile_definitions(unit_tests PRIVATE PERFWRAP_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
target_compile_options(unit_tests PRIVATE -O0)  # they compile in half the time
target_link_libraries(unit_tests PRIVATE
  perfwrap_view_model made_up_job perfwrap_analyzer perfwrap_agent_parts perfwrap_launch ZLIB::ZLIB GTest::gtest_main)
