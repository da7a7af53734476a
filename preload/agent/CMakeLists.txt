if(PAPI_FOUND)
  set(papi_file papi_events.cpp)
  set(papi_library PkgConfig::PAPI)
else()
  message(STATUS "Building without PAPI: there will be no hardware counters")
  set(papi_file papi_absent.cpp)
endif()

add_folder(
  FILES agent cgroups counters cpu_use frames held_records job job_events.cpp mark_lines memory memory_map
        mounts mpi_streams native_sampler neighbours network node output pace.h papi_events.h perf_event
        proc programs remote_memory software stacks survivors thread tmpfs_files python/binary python/code
        python/interpreter python/layout.h python/layouts.inc site/fabric site/gpus site/nvml site/site
        site/sockets site/surroundings ${papi_file}
  USES preload privacy PkgConfig::HWLOC
  LIBRARIES PkgConfig::LIBELF ${papi_library} ${CMAKE_DL_LIBS})

add_executable(perfwrap-agent main.cpp)
target_link_libraries(perfwrap-agent PRIVATE preload_agent)
install_program(perfwrap-agent "${PERFWRAP_PRIVATE_DIR}")
