# Those that every process runs come first. The linker keeps the order, so they share a few pages, and
# each page costs a start some microseconds.
expand_files(files
  processes.cpp session seccomp system next totals wait_recorder memory guarded
  agent_start descriptors exec.cpp file_locks.cpp followed.h futexes locks marks.cpp message_queues.cpp
  mpi_completion mpi_handles mpi_library mpi_narrowing mpi_payload.h mpi_polls.cpp mpi_probes.cpp
  mpi_recorder mpi_repeated_poll.h mpi_request_call.h mpi_requests.h mpi_targets mpi_threads
  mpi_wrappers.cpp read_write_locks.cpp reaping.cpp semaphores.cpp sleeps.cpp threads transfer_wrappers.h transfers.cpp
  stdio_calls.cpp variadic
  passages.h word_list deferred_start.cpp rays_allocator.cpp through_containers.cpp through_remote_shell.cpp
  through_srun.cpp)

# The shim is linked as C, so that it needs glibc alone: MATLAB and conda bring their own libstdc++. So it
# takes the headers of these folders, and none of their code.
add_library(preload_shim SHARED ${files})
offer_headers(preload_shim PRIVATE ${files})
foreach(folder schemas catalog preload)
  target_include_directories(preload_shim PRIVATE "${PROJECT_BINARY_DIR}/${folder}/include")
endforeach()
target_compile_options(preload_shim PRIVATE
  -O2 -fno-plt -fno-exceptions -fno-rtti -fasynchronous-unwind-tables
  -fno-stack-protector -fno-tree-vectorize -U_FORTIFY_SOURCE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Atomics would be calls, around which the wrappers save registers on a stack that may be small.
  target_compile_options(preload_shim PRIVATE -mno-outline-atomics)
endif()
# Binding at the first call would take 3 kB of stack, and thread-local data.
target_link_options(preload_shim PRIVATE
  -nostdlib LINKER:--as-needed LINKER:-z,noseparate-code LINKER:-z,nodelete LINKER:-z,now
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# In a container with an older glibc, a symbol that has another version or library there would stop every
# program from starting. So the shim is linked against empty stand-ins, which leave its references without either.
foreach(library libc.so.6 libpthread.so.0)
  set(stand_in "${CMAKE_CURRENT_BINARY_DIR}/empty-${library}")
  add_custom_command(OUTPUT "${stand_in}" VERBATIM
    COMMAND "${CMAKE_C_COMPILER}" -shared -nostdlib -Wl,-soname,${library} -x c /dev/null -o "${stand_in}")
  target_sources(preload_shim PRIVATE "${stand_in}")
  target_link_libraries(preload_shim PRIVATE "-Wl,--push-state,--no-as-needed,${stand_in},--pop-state")
endforeach()
target_link_libraries(preload_shim PRIVATE gcc)
set_target_properties(preload_shim PROPERTIES
  OUTPUT_NAME perfwrap CXX_VISIBILITY_PRESET hidden LINKER_LANGUAGE C UNITY_BUILD OFF
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${PERFWRAP_PRIVATE_DIR}")
include(platforms.cmake)
install(TARGETS preload_shim DESTINATION "${PERFWRAP_PRIVATE_DIR}")
