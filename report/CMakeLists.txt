foreach(part timeline db write words compare render export)
  add_subdirectory(${part})
endforeach()

add_folder(
  FILES earlier_report helper open_run sweep_folder
  USES report/db privacy
  LIBRARIES report_write nlohmann_json::nlohmann_json)
target_compile_definitions(report PRIVATE PERFWRAP_VERSION="${PROJECT_VERSION}")

# A report is made again when any code that had a part in it has changed.
set(files "${PROJECT_SOURCE_DIR}/schemas/report.sql")
get_directory_property(stages DIRECTORY "${PROJECT_SOURCE_DIR}/analyzer" SUBDIRECTORIES)
list(TRANSFORM stages REPLACE ".*/" "analyzer_")
foreach(folder base schemas catalog privacy ${stages} analyzer report_timeline report_db report_write report)
  get_target_property(own ${folder} FOLDER_FILES)
  list(APPEND files ${own})
endforeach()
list(JOIN files "\n" lines)
file(CONFIGURE OUTPUT analysis_files.txt CONTENT "@lines@\n" @ONLY)
set(digest "${CMAKE_CURRENT_BINARY_DIR}/include/analysis_digest.h")
add_custom_command(OUTPUT "${digest}" DEPENDS ${files} VERBATIM
  COMMAND "${CMAKE_COMMAND}" -DLIST=analysis_files.txt "-DOUTPUT=${digest}"
          -P "${PROJECT_SOURCE_DIR}/cmake/digest.cmake")
target_sources(report PRIVATE "${digest}")
