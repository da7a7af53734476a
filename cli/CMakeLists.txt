add_folder(
  FILES attach.cpp check.cpp compare.cpp explain.cpp export.cpp gate gather live_job numbers options output parser
        predict.cpp progress_bar.cpp query.cpp ranks rebind.cpp report.cpp rerun run.cpp sbatch.cpp scratch_folder.h spelling
        sweep.cpp verbs.h verify.cpp view.cpp watch.cpp watch_screen
  USES analyzer check report report/export preload/launch gui
  LIBRARIES CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_executable(perfwrap main.cpp)
target_link_libraries(perfwrap PRIVATE cli)
install_program(perfwrap bin)
if(NOT PERFWRAP_SANITIZE)
  add_dependencies(perfwrap preload_shim perfwrap-agent signal-sentinel)
endif()
if(TARGET perfwrap-view)
  add_dependencies(perfwrap perfwrap-view)
endif()
