add_folder(
  FILES request.h
  USES base)

# The logic builds everywhere, and is tested without a window.
add_subdirectory(model EXCLUDE_FROM_ALL)
if(NOT PERFWRAP_VIEWER)
  return()
endif()

pkg_check_modules(IMGUI IMPORTED_TARGET imgui)
pkg_check_modules(GLFW IMPORTED_TARGET glfw3>=3.3)
find_path(GL_INCLUDE_DIR GL/glcorearb.h)
find_path(FONT_DIR DejaVuSans-Bold.ttf PATHS /usr/share/fonts /usr/local/share/fonts
          PATH_SUFFIXES truetype/dejavu dejavu dejavu-sans-fonts TTF)
if(IMGUI_FOUND AND GLFW_FOUND AND GL_INCLUDE_DIR AND FONT_DIR)
  add_subdirectory(views)
  add_subdirectory(app)
else()
  message(STATUS "Building without the viewer: it needs Dear ImGui, GLFW, OpenGL's headers and DejaVu Sans")
endif()
