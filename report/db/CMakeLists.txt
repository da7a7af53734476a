include("${PROJECT_SOURCE_DIR}/cmake/report_rows.cmake")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/include")
generate_report_rows("${PROJECT_SOURCE_DIR}/schemas/report.sql" "${generated}/report_rows.inc")
foreach(name report mpi_calls)
  set(schema_file "${PROJECT_SOURCE_DIR}/schemas/${name}.sql")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${schema_file}")
  file(READ "${schema_file}" ${name}_schema)
endforeach()
file(CONFIGURE OUTPUT "${generated}/report_schema.h" @ONLY CONTENT [[#pragma once
inline constexpr const char* kReportSchema = R"sql(@report_schema@)sql";
inline constexpr const char* kMpiCallsSchema = R"sql(@mpi_calls_schema@)sql";
]])

add_folder(
  FILES call_events call_tree database inside json_text migrate mpi_calls_table overview query report role_graph
        rows.h setup texts
  USES catalog
  LIBRARIES PkgConfig::SQLITE nlohmann_json::nlohmann_json)
