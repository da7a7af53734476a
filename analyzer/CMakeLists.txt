find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

set(schema_file "${PROJECT_SOURCE_DIR}/schemas/report.sql")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${schema_file}")
file(READ "${schema_file}" schema)
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/report_schema.h" @ONLY
     CONTENT "#pragma once\ninline constexpr const char* kReportSchema = R\"sql(@schema@)sql\";\n")

add_library(perfwrap_analyzer STATIC
  analyze.cpp
  ingest/ingest.cpp ingest/merge.cpp ingest/spool_file.cpp ingest/symbols.cpp
  model/allocation.cpp model/gaps.cpp model/ledger.cpp model/masks.cpp model/model.cpp
  model/occupancy.cpp model/programs.cpp model/slurm.cpp model/spin.cpp model/thread_time.cpp
  model/what_if.cpp model/words.cpp model/workers.cpp model/worlds.cpp
  rules/judge.cpp rules/launcher_line.cpp rules/mask_advice.cpp rules/pool_size.cpp
  rules/situation.cpp
  rules/binding.cpp rules/cpu_quota.cpp rules/idle_cores.cpp rules/nested_threads.cpp
  rules/outside_load.cpp rules/smt_sharing.cpp rules/too_many_workers.cpp
  store/database.cpp store/json_text.cpp store/mpi_calls_table.cpp store/query.cpp store/report.cpp
  store/write_analysis.cpp store/write_recording.cpp
  compare/compare.cpp
  render/json.cpp render/rows.cpp render/text.cpp)
target_link_libraries(perfwrap_analyzer
  PUBLIC perfwrap_common fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::SQLITE PkgConfig::LIBDW)
set_source_files_properties(analyze.cpp PROPERTIES
  COMPILE_DEFINITIONS PERFWRAP_VERSION="${PROJECT_VERSION}")

add_executable(perfwrap
  cli/main.cpp cli/compare.cpp cli/query.cpp cli/report.cpp cli/run.cpp cli/sbatch.cpp)
target_link_libraries(perfwrap PRIVATE perfwrap_analyzer perfwrap_launch CLI11::CLI11)
set_target_properties(perfwrap PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_dependencies(perfwrap perfwrap_shim perfwrap-agent)
install(TARGETS perfwrap DESTINATION bin)
