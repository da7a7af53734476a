add_compile_options($<$<BOOL:${PERFWRAP_QUICK_BUILD}>:-Og>)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

foreach(name report mpi_calls)
  set(schema_file "${PROJECT_SOURCE_DIR}/schemas/${name}.sql")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${schema_file}")
  file(READ "${schema_file}" ${name}_schema)
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/report_schema.h" @ONLY CONTENT [[#pragma once
inline constexpr const char* kReportSchema = R"sql(@report_schema@)sql";
inline constexpr const char* kMpiCallsSchema = R"sql(@mpi_calls_schema@)sql";
]])

# perfwrap explain prints the manual's own pages.
file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/rules/*.md")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(entries "")
foreach(page IN LISTS pages)
  cmake_path(GET page STEM rule)
  file(READ "${page}" text)
  string(APPEND entries "{\"${rule}\", R\"page(${text})page\"},\n")
endforeach()
file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/rule_pages.inc" CONTENT "@entries@" @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  check/*.cpp compare/*.cpp ingest/*.cpp model/*.cpp render/*.cpp rules/*.cpp site/*.cpp store/*.cpp
  timeline/*.cpp)
if(PERFWRAP_OTF2)
  pkg_check_modules(OTF2 IMPORTED_TARGET otf2>=3)
endif()
if(PERFWRAP_OTF2 AND OTF2_FOUND)
  list(FILTER sources EXCLUDE REGEX "/otf2_absent.cpp$")
else()
  message(STATUS "Building without OTF2 3: export will write Perfetto's format only")
  list(FILTER sources EXCLUDE REGEX "/otf2/[a-z_]*.cpp$")
endif()
add_library(perfwrap_analyzer STATIC analyze.cpp restore_words.cpp ${sources})
# With CMAKE_UNITY_BUILD, each folder is compiled as one file.
set_target_properties(perfwrap_analyzer PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
endforeach()
# A recording may come from anyone, and its numbers may overflow when they are added.
target_compile_options(perfwrap_analyzer PUBLIC -fwrapv)
target_link_libraries(perfwrap_analyzer
  PUBLIC perfwrap_common fmt::fmt Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::SQLITE PkgConfig::LIBDW
          $<TARGET_NAME_IF_EXISTS:PkgConfig::OTF2>)
set_source_files_properties(analyze.cpp PROPERTIES
  COMPILE_DEFINITIONS PERFWRAP_VERSION="${PROJECT_VERSION}")

file(GLOB verbs CONFIGURE_DEPENDS cli/*.cpp)
add_executable(perfwrap ${verbs})
target_link_libraries(perfwrap PRIVATE perfwrap_analyzer perfwrap_launch CLI11::CLI11 ZLIB::ZLIB)
add_dependencies(perfwrap perfwrap_shim perfwrap-agent)
install_program(perfwrap bin)
