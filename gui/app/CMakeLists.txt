# Dear ImGui's archive holds its GLFW back end, so GLFW comes after it.
add_folder(
  FILES canvas fonts input window
  USES gui/views PkgConfig::IMGUI PkgConfig::GLFW ${CMAKE_DL_LIBS})
target_compile_definitions(gui_app PRIVATE GLFW_INCLUDE_NONE GL_GLEXT_PROTOTYPES
                           PERFWRAP_FONT_DIR="${FONT_DIR}")
target_include_directories(gui_app SYSTEM PRIVATE "${GL_INCLUDE_DIR}")

add_executable(perfwrap-view main.cpp)
target_link_libraries(perfwrap-view PRIVATE gui_app)
install_program(perfwrap-view "${PERFWRAP_PRIVATE_DIR}")
