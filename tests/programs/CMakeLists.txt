foreach(name pool lives marked no_peeking starts cramped confined locks_memory lowest_descriptor probes_mpi
             names_tracer)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE Threads::Threads)
endforeach()
foreach(name marked confined probes_mpi)
  target_link_libraries(${name} PRIVATE dl)
endforeach()
# Binding at the first call needs the stack and the thread-local data that these do without.
target_link_options(cramped PRIVATE LINKER:-z,now)
add_executable(names_tracer_static names_tracer.c)
target_link_libraries(names_tracer_static PRIVATE -static)
find_program(MUSL_GCC musl-gcc)
if(MUSL_GCC)
  add_custom_command(OUTPUT greets_musl DEPENDS greets.c VERBATIM
                     COMMAND "${MUSL_GCC}" "${CMAKE_CURRENT_SOURCE_DIR}/greets.c" -o greets_musl)
  add_custom_target(build_greets_musl ALL DEPENDS greets_musl)
endif()
# Where a weak symbol would fail.
target_compile_options(marked PRIVATE -fno-pie)
target_link_options(marked PRIVATE -no-pie)
add_executable(starts_asan starts.c)
target_compile_options(starts_asan PRIVATE -fsanitize=address)
target_link_options(starts_asan PRIVATE -fsanitize=address)
add_executable(pool_static pool.c)
target_link_libraries(pool_static PRIVATE Threads::Threads -static)

add_library(soft_pmu MODULE ../testbeds/soft_pmu.c)
target_link_libraries(soft_pmu PRIVATE dl)
set_target_properties(soft_pmu PROPERTIES PREFIX "")

add_library(pinning_plugin MODULE pinning_plugin.c)
add_library(interposer MODULE interposer.c)
add_library(writes_state MODULE writes_state.c)
add_library(skewed_clock MODULE skewed_clock.c)

find_package(OpenMP COMPONENTS CXX REQUIRED)
add_executable(hot hot.cpp)
target_compile_options(hot PRIVATE -g)
target_link_libraries(hot PRIVATE OpenMP::OpenMP_CXX Threads::Threads)
add_executable(inner_teams inner_teams.cpp)
target_link_libraries(inner_teams PRIVATE OpenMP::OpenMP_CXX Threads::Threads)

foreach(kind unknown serial)
  add_library(${kind}_mpi SHARED other_mpi.c)
  target_compile_definitions(${kind}_mpi PRIVATE LIBRARY $<$<STREQUAL:${kind},unknown>:PROFILING>)
  add_executable(uses_${kind}_mpi other_mpi.c)
  target_link_libraries(uses_${kind}_mpi PRIVATE ${kind}_mpi)
  add_library(plugin_${kind}_mpi MODULE other_mpi.c)
  target_link_libraries(plugin_${kind}_mpi PRIVATE ${kind}_mpi)
endforeach()

foreach(mpi openmpi mpich)
  if(MPICC_${mpi})
    foreach(name mpi_counts mpi_threads mpi_large mpi_steps mpi_escapes mpi_waits mpi_halo mpi_dies
                 mpi_messages mpi_polls mpi_short_threads)
      add_mpi_program(${name}_${mpi} "${MPICC_${mpi}}" ${name}.c -pthread -w)
    endforeach()
    add_mpi_program(mpi_counts_cxx_${mpi} "${MPICXX_${mpi}}" mpi_counts.c -w)
  endif()
  if(MPIFORT_${mpi})
    foreach(binding 1 2 3)
      add_mpi_program(mpi_counts_f${binding}_${mpi} "${MPIFORT_${mpi}}" mpi_counts.F90
                      -DBINDING=${binding} -fallow-argument-mismatch -ffree-line-length-none -w)
    endforeach()
  endif()
endforeach()

if(MPICC_openmpi)
  add_mpi_program(mpi_tool.so "${MPICC_openmpi}" mpi_tool.c -shared -fPIC)
endif()

pkg_check_modules(X11 IMPORTED_TARGET x11)
if(X11_FOUND)
  add_executable(drop drop.c)
  target_link_libraries(drop PRIVATE PkgConfig::X11)
endif()

add_library(stand_in_nvml MODULE stand_in_nvml.c)
set_target_properties(stand_in_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY stand_in)

pkg_check_modules(OSMESA IMPORTED_TARGET osmesa)
if(OSMESA_FOUND)
  add_executable(renders renders.c)
  target_link_libraries(renders PRIVATE PkgConfig::OSMESA)
endif()

set(raced shim/agent_start.cpp shim/memory.cpp shim/mpi_handles.cpp shim/mpi_library.cpp shim/mpi_polls.cpp
          shim/mpi_recorder.cpp shim/next.cpp shim/seccomp.cpp shim/session.cpp shim/system.cpp shim/totals.cpp
          agent/held_records.cpp agent/mpi_streams.cpp agent/output.cpp agent/proc.cpp)
list(TRANSFORM raced PREPEND "${PROJECT_SOURCE_DIR}/preload/")
add_executable(ring_race ring_race.cpp ${raced} )
set_target_properties(ring_race PROPERTIES UNITY_BUILD OFF)
target_compile_options(ring_race PRIVATE -O0 -g1 -fsanitize=thread)
target_link_options(ring_race PRIVATE -fsanitize=thread)
target_link_libraries(ring_race PRIVATE privacy)
