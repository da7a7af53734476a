cmake_minimum_required(VERSION 3.20)
project(perfwrap VERSION 1.0.0 LANGUAGES C CXX)

option(PERFWRAP_PAPI "Record hardware counters, if PAPI is installed" ON)
option(PERFWRAP_OTF2 "Export to OTF2, if its library is installed" ON)
option(PERFWRAP_VIEWER "Build the desktop viewer, if Dear ImGui and GLFW are installed" ON)
option(PERFWRAP_EXAMPLES "Build the examples, which need MPI" OFF)
option(PERFWRAP_TESTS "Build the tests and benchmarks, and the examples too" OFF)
option(PERFWRAP_SANITIZE "Build the analysis, its tests and the fuzzer, under ASan and UBSan; needs clang" OFF)
option(PERFWRAP_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
option(CMAKE_UNITY_BUILD "Compile each folder as one file, which takes half the time" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${PERFWRAP_WERROR}>:-Werror>)
include(cmake/folders.cmake)

# The build folder has the layout of an installation, so perfwrap finds its parts the same way in both.
set(PERFWRAP_PRIVATE_DIR lib/perfwrap)
# The libraries that a tarball or a wheel brings. They stay out of the folder above, which a job may
# get in its search path.
set(PERFWRAP_BUNDLED_DIR ${PERFWRAP_PRIVATE_DIR}/bundled)

# The old kind of run path wins over LD_LIBRARY_PATH, which a job's modules fill with other versions
# of hwloc and SQLite. The build gets the same, since CMake would pad its own with empty entries,
# which stand for the working folder.
function(install_program target folder)
  file(RELATIVE_PATH bundled "/${folder}" "/${PERFWRAP_BUNDLED_DIR}")
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}"
                        INSTALL_RPATH "$ORIGIN/${bundled}" INSTALL_RPATH_USE_LINK_PATH ON
                        BUILD_WITH_INSTALL_RPATH ON)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags LINKER:--as-needed)
  install(TARGETS ${target} DESTINATION "${folder}")
endfunction()

find_package(Threads REQUIRED)
include(packaging/required_libraries.cmake)
foreach(library PAPI OTF2)
  if(NOT PERFWRAP_${library})
    unset(${library}_FOUND CACHE)
  endif()
endforeach()
if(PERFWRAP_PAPI)
  pkg_check_modules(PAPI IMPORTED_TARGET papi)
endif()
if(PERFWRAP_OTF2)
  pkg_check_modules(OTF2 IMPORTED_TARGET otf2>=3)
endif()

if(PERFWRAP_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                      -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=float-cast-overflow
                      -fno-sanitize-coverage=trace-cmp,stack-depth)
  add_link_options(-fsanitize=address,undefined)
endif()

# Each uses only those before it.
foreach(folder base schemas catalog privacy preload analyzer report check gui cli)
  add_subdirectory(${folder})
endforeach()
if(NOT PERFWRAP_SANITIZE)
  add_subdirectory(packaging)
endif()
if(PERFWRAP_EXAMPLES OR PERFWRAP_TESTS)
  include(cmake/mpi_programs.cmake)
  add_subdirectory(examples)
endif()
if(PERFWRAP_TESTS OR PERFWRAP_SANITIZE)
  add_subdirectory(tests)
endif()
