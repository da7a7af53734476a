cmake_minimum_required(VERSION 3.20)
project(perfwrap VERSION 0.1.0 LANGUAGES C CXX)

option(PERFWRAP_PAPI "Record hardware counters, if PAPI is installed" ON)
option(PERFWRAP_EXAMPLES "Build the examples, which need MPI" OFF)
option(PERFWRAP_TESTS "Build the tests and benchmarks, and the examples too" OFF)
option(PERFWRAP_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${PERFWRAP_WERROR}>:-Werror>)
include_directories("${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/generated")

# The build folder has the layout of an installation, so perfwrap finds its parts the same way in both.
set(PERFWRAP_PRIVATE_DIR lib/perfwrap)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

add_subdirectory(common)
add_subdirectory(preload)
add_subdirectory(analyzer)
install(FILES marks/perfwrap.h DESTINATION include)
install(FILES marks/perfwrap.py DESTINATION share/perfwrap)
if(PERFWRAP_EXAMPLES OR PERFWRAP_TESTS)
  include(cmake/mpi_programs.cmake)
  add_subdirectory(examples)
endif()
if(PERFWRAP_TESTS)
  add_subdirectory(tests)
endif()
