find_package(GTest REQUIRED)
# A new test needs no line here.
file(GLOB tests CONFIGURE_DEPENDS *_test.cpp rules/*_test.cpp)
add_executable(unit_tests ${tests})
target_compile_definitions(unit_tests PRIVATE PERFWRAP_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
# Unoptimised, and many in one file, they compile several times as fast.
target_compile_options(unit_tests PRIVATE -O0)
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
target_link_libraries(unit_tests PRIVATE
  cli gui_model report_write preload_agent made_up_job ZLIB::ZLIB GTest::gtest_main)
