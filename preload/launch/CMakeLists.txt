add_folder(
  FILES attach child deferred environment launch local_agent recording run_folder sentinel signal_relay task_folder
  USES preload privacy)
target_compile_definitions(preload_launch
  PUBLIC PERFWRAP_VERSION="${PROJECT_VERSION}"
  PRIVATE PERFWRAP_BIN_TO_PRIVATE="../${PERFWRAP_PRIVATE_DIR}")

add_executable(signal-sentinel sentinel_main.cpp)
target_link_libraries(signal-sentinel PRIVATE preload_launch)
install_program(signal-sentinel "${PERFWRAP_PRIVATE_DIR}")
