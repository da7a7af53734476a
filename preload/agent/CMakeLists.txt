if(PAPI_FOUND)
  set(papi_file papi_events.cpp)
  set(papi_library PkgConfig::PAPI)
else()
  message(STATUS "Building without PAPI: there will be no hardware counters")
  set(papi_file papi_absent.cpp)
endif()

add_folder(
  FILES agent cgroups code/arm_decoder.cpp code/instruction.h code/sample_labels code/shared_lines
        code/surrounding_code code/x86_decoder.cpp
        counters cpu_use held_records job job_events.cpp mark_lines memory memory_map
        mounts mpi_streams neighbours network node output pace.h papi_events.h perf_event
        proc programs rebinder remote_memory software survivors thread tmpfs_files wait_bursts wait_kind python/binary python/code
        python/interpreter python/layout.h python/layouts.inc python/spin_lines site/fabric site/gpus site/nvml site/site
        site/sockets site/surroundings stacks/cpu_sampling stacks/frames stacks/perf_map
        stacks/perf_sampler stacks/process_code stacks/process_stacks stacks/registers.h stacks/stacks
        stacks/unwind_table stacks/unwinder ${papi_file}
  USES preload privacy PkgConfig::HWLOC
  LIBRARIES PkgConfig::LIBDW PkgConfig::LIBELF ${papi_library} ${CMAKE_DL_LIBS})

add_executable(perfwrap-agent main.cpp)
target_link_libraries(perfwrap-agent PRIVATE preload_agent)
install_program(perfwrap-agent "${PERFWRAP_PRIVATE_DIR}")
