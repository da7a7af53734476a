# add_folder(FILES file... [USES folder...] [LIBRARIES library...])
#
# Makes the current folder a library, named for its path: analyzer/ledger is analyzer_ledger. A FILE without
# an ending stands for its .h and its .cpp.
#
# The project's root is in no include path. A folder gets one that leads to its own listed headers, and
# passes it on to those that USE it. So including anything else fails to build.
function(add_folder)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "" "FILES;USES;LIBRARIES")
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REPLACE "/" "_" target "${folder}")
  list(TRANSFORM given_USES REPLACE "/" "_")
  expand_files(files ${given_FILES})

  if(files MATCHES "\\.cpp")
    add_library(${target} STATIC ${files})
    target_link_libraries(${target} PUBLIC ${given_USES} PRIVATE ${given_LIBRARIES})
    offer_headers(${target} PUBLIC ${files})
    use_common_options(${target})
  else()
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${given_USES})
    offer_headers(${target} INTERFACE ${files})
  endif()
  list(TRANSFORM files PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
  set_property(TARGET ${target} PROPERTY FOLDER_FILES ${files} "${CMAKE_CURRENT_LIST_FILE}")
endfunction()

function(expand_files result)
  set(files ${ARGN})
  list(TRANSFORM files REPLACE ".+" "\\0.h;\\0.cpp" REGEX "^[^.]+$")
  set(${result} ${files} PARENT_SCOPE)
endfunction()

function(offer_headers target scope)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  set(include "${CMAKE_CURRENT_BINARY_DIR}/include")
  list(FILTER ARGN INCLUDE REGEX "\\.(h|inc)$")
  foreach(header IN LISTS ARGN)
    file(CONFIGURE OUTPUT "${include}/${folder}/${header}" @ONLY
         CONTENT "#include \"@CMAKE_CURRENT_SOURCE_DIR@/@header@\"\n")
  endforeach()
  target_include_directories(${target} ${scope} "${include}")
endfunction()

function(use_common_options target)
  # A recording may come from anyone, and its numbers may overflow when they are added.
  target_compile_options(${target} PRIVATE -fwrapv)
  # The standard library is most of what the compiler reads.
  if(target STREQUAL "base")
    target_precompile_headers(base PRIVATE <algorithm> <array> <cmath> <filesystem> <functional> <map>
      <memory> <optional> <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
  else()
    target_precompile_headers(${target} REUSE_FROM base)
  endif()
  # With CMAKE_UNITY_BUILD, each folder is compiled as one file.
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH inner)
    string(MAKE_C_IDENTIFIER "${target}_${inner}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
