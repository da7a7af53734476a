add_compile_options($<$<BOOL:${PERFWRAP_QUICK_BUILD}>:-Og>)

# The logic builds everywhere, and is tested without a window.
find_package(fmt REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS model/*.cpp)
add_library(perfwrap_view_model STATIC ${sources})
target_link_libraries(perfwrap_view_model PUBLIC perfwrap_analyzer Threads::Threads)
if(NOT PERFWRAP_VIEWER)
  set_target_properties(perfwrap_view_model PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

pkg_check_modules(IMGUI IMPORTED_TARGET imgui)
pkg_check_modules(GLFW IMPORTED_TARGET glfw3>=3.3)
find_path(GL_INCLUDE_DIR GL/glcorearb.h)
find_path(FONT_DIR DejaVuSans-Bold.ttf PATHS /usr/share/fonts /usr/local/share/fonts
          PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts TTF)
if(NOT (IMGUI_FOUND AND GLFW_FOUND AND GL_INCLUDE_DIR AND FONT_DIR))
  message(STATUS "Building without the viewer: it needs Dear ImGui, GLFW, OpenGL's headers and DejaVu Sans")
  set_target_properties(perfwrap_view_model PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS views/*.cpp)
add_library(perfwrap_views STATIC ${sources})
target_link_libraries(perfwrap_views PUBLIC perfwrap_view_model PkgConfig::IMGUI)

file(GLOB sources CONFIGURE_DEPENDS app/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(perfwrap_view_app STATIC ${sources})
target_compile_definitions(perfwrap_view_app PRIVATE GLFW_INCLUDE_NONE GL_GLEXT_PROTOTYPES
                           PERFWRAP_FONT_DIR="${FONT_DIR}")
target_include_directories(perfwrap_view_app SYSTEM PRIVATE "${GL_INCLUDE_DIR}")
# Dear ImGui's archive holds its GLFW back end, so GLFW comes after it.
target_link_libraries(perfwrap_view_app PUBLIC perfwrap_views PkgConfig::IMGUI PkgConfig::GLFW
                      ${CMAKE_DL_LIBS})

add_executable(perfwrap-view app/main.cpp)
target_link_libraries(perfwrap-view PRIVATE perfwrap_view_app)
add_dependencies(perfwrap perfwrap-view)
install_program(perfwrap-view "${PERFWRAP_PRIVATE_DIR}")
