include("${PROJECT_SOURCE_DIR}/cmake/mpi_table.cmake")
generate_mpi_table("${PROJECT_SOURCE_DIR}/schemas/mpi_functions.txt"
                   "${PROJECT_BINARY_DIR}/generated/mpi_functions.inc")

# The shim is linked as C, so that it needs glibc alone: MATLAB and conda bring their own libstdc++.
add_library(perfwrap_shim SHARED
  shim/processes.cpp shim/session.cpp shim/system.cpp shim/seccomp.cpp shim/guarded.cpp shim/next.cpp
  shim/memory.cpp shim/totals.cpp shim/threads.cpp shim/exec.cpp shim/reaping.cpp shim/mpi_probes.cpp
  shim/agent_start.cpp shim/marks.cpp shim/mpi_completion.cpp shim/mpi_handles.cpp
  shim/mpi_library.cpp shim/mpi_narrowing.cpp shim/mpi_polls.cpp shim/mpi_recorder.cpp
  shim/mpi_targets.cpp shim/mpi_threads.cpp shim/mpi_wrappers.cpp)
target_compile_options(perfwrap_shim PRIVATE
  -O2 -fno-plt -fno-exceptions -fno-rtti -fasynchronous-unwind-tables
  -fno-stack-protector -fno-tree-vectorize -U_FORTIFY_SOURCE)
# Binding at the first call would take 3 kB of stack, and thread-local data.
target_link_options(perfwrap_shim PRIVATE
  -nodefaultlibs LINKER:--as-needed LINKER:-z,noseparate-code LINKER:-z,nodelete LINKER:-z,now
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/shim/exports.map")
# In a container with an older glibc, a symbol that has another version or library there would stop every
# program from starting. So the shim is linked against empty stand-ins, which leave its references without either.
foreach(library libc.so.6 libdl.so.2 libpthread.so.0)
  set(stand_in "${CMAKE_CURRENT_BINARY_DIR}/empty-${library}")
  add_custom_command(OUTPUT "${stand_in}" VERBATIM
    COMMAND "${CMAKE_C_COMPILER}" -shared -nostdlib -Wl,-soname,${library} -x c /dev/null -o "${stand_in}")
  target_sources(perfwrap_shim PRIVATE "${stand_in}")
  target_link_libraries(perfwrap_shim PRIVATE "-Wl,--push-state,--no-as-needed,${stand_in},--pop-state")
endforeach()
target_link_libraries(perfwrap_shim PRIVATE gcc)
set_target_properties(perfwrap_shim PROPERTIES
  OUTPUT_NAME perfwrap CXX_VISIBILITY_PRESET hidden LINKER_LANGUAGE C UNITY_BUILD OFF
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/shim/exports.map"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PERFWRAP_PRIVATE_DIR}")
include(shim/platforms.cmake)

pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)
if(PERFWRAP_PAPI)
  pkg_check_modules(PAPI IMPORTED_TARGET papi)
endif()
pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)
add_library(perfwrap_agent_parts STATIC
  agent/agent.cpp agent/cgroups.cpp agent/counters.cpp agent/cpu_use.cpp agent/frames.cpp
  agent/held_records.cpp agent/job.cpp agent/job_events.cpp agent/mark_lines.cpp agent/memory.cpp agent/memory_map.cpp agent/mounts.cpp
  agent/mpi_streams.cpp agent/native_sampler.cpp agent/neighbours.cpp agent/network.cpp
  agent/node.cpp agent/output.cpp agent/perf_event.cpp agent/proc.cpp agent/programs.cpp
  agent/remote_memory.cpp agent/software.cpp
  agent/stacks.cpp agent/survivors.cpp agent/thread.cpp agent/tmpfs_files.cpp
  agent/site/fabric.cpp agent/site/gpus.cpp agent/site/nvml.cpp agent/site/site.cpp
  agent/site/sockets.cpp agent/site/surroundings.cpp
  agent/python/binary.cpp agent/python/code.cpp agent/python/interpreter.cpp)
target_link_libraries(perfwrap_agent_parts
  PUBLIC perfwrap_common PkgConfig::HWLOC Threads::Threads PRIVATE PkgConfig::LIBELF ${CMAKE_DL_LIBS})
if(PERFWRAP_PAPI AND PAPI_FOUND)
  target_sources(perfwrap_agent_parts PRIVATE agent/papi_events.cpp)
  target_link_libraries(perfwrap_agent_parts PRIVATE PkgConfig::PAPI)
else()
  message(STATUS "Building without PAPI: there will be no hardware counters")
  target_sources(perfwrap_agent_parts PRIVATE agent/papi_absent.cpp)
endif()
add_executable(perfwrap-agent agent/main.cpp)
target_link_libraries(perfwrap-agent PRIVATE perfwrap_agent_parts)
install_program(perfwrap-agent "${PERFWRAP_PRIVATE_DIR}")

add_executable(signal-witness launch/witness_main.cpp)
install_program(signal-witness "${PERFWRAP_PRIVATE_DIR}")

add_library(perfwrap_launch STATIC
  launch/attach.cpp launch/child.cpp launch/environment.cpp launch/launch.cpp launch/local_agent.cpp
  launch/recording.cpp launch/run_folder.cpp launch/signal_relay.cpp launch/witness.cpp)
target_compile_definitions(perfwrap_launch
  PUBLIC PERFWRAP_VERSION="${PROJECT_VERSION}"
  PRIVATE PERFWRAP_BIN_TO_PRIVATE="../${PERFWRAP_PRIVATE_DIR}")
target_link_libraries(perfwrap_launch PUBLIC perfwrap_common)

install(TARGETS perfwrap_shim DESTINATION "${PERFWRAP_PRIVATE_DIR}")
