# All that is installed beside the programs, and the tarball. Two components are installed only when
# they are asked for by name:
#
#   python   the module, in a wheel's site-packages
#   bundle   the shared libraries that the programs need, for the tarball and the release's wheel
include(CMakePackageConfigHelpers)
set(top "${PROJECT_SOURCE_DIR}")
set(made "${CMAKE_CURRENT_BINARY_DIR}")

add_library(marks INTERFACE)
target_include_directories(marks INTERFACE $<INSTALL_INTERFACE:include>)
target_link_libraries(marks INTERFACE ${CMAKE_DL_LIBS})
install(TARGETS marks EXPORT perfwrap)
install(EXPORT perfwrap NAMESPACE perfwrap:: FILE perfwrapConfig.cmake DESTINATION lib/cmake/perfwrap)
write_basic_package_version_file(perfwrapConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES "${made}/perfwrapConfigVersion.cmake" DESTINATION lib/cmake/perfwrap)
install(FILES "${top}/marks/perfwrap.h" DESTINATION include)
install(FILES "${top}/marks/perfwrap.py" "${top}/marks/perfwrap_mark.m" DESTINATION share/perfwrap)

add_custom_command(OUTPUT perfwrap.1 DEPENDS perfwrap man-page perfwrap.1.in VERBATIM
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/man-page" perfwrap.1
          ${CMAKE_CROSSCOMPILING_EMULATOR} "$<TARGET_FILE:perfwrap>")
add_custom_target(man_page ALL DEPENDS perfwrap.1)
install(FILES "${made}/perfwrap.1" DESTINATION share/man/man1)
install(FILES completion.bash RENAME perfwrap DESTINATION share/bash-completion/completions)
install(FILES modulefile RENAME "${PROJECT_VERSION}" DESTINATION share/modulefiles/perfwrap)
install(FILES "${top}/README.md" "${top}/CHANGELOG.md" "${top}/LICENSE" "${top}/NOTICES.md"
        DESTINATION share/doc/perfwrap)
install(DIRECTORY "${top}/docs" "${top}/examples" "${top}/marks" "${top}/schemas"
        DESTINATION share/doc/perfwrap
        PATTERN __pycache__ EXCLUDE PATTERN CMakeLists.txt EXCLUDE PATTERN demo EXCLUDE
        REGEX "/schemas/.*\\.cpp$" EXCLUDE)
install(FILES "${top}/catalog/settings.h" DESTINATION share/doc/perfwrap/catalog)

# Compilers of conda and Spack add their own folders to a library's search path. The shim needs only
# the job's glibc.
install(CODE "set(private \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${PERFWRAP_PRIVATE_DIR}\")")
install(CODE [[
  file(GLOB preloaded "${private}/*.so")
  foreach(library IN LISTS preloaded)
    file(RPATH_REMOVE FILE "${library}")
  endforeach()]])

if(SKBUILD)
  # Type checkers read only packages, and only those with this file.
  file(TOUCH "${made}/py.typed")
  set(into_wheel DESTINATION "${SKBUILD_PLATLIB_DIR}/perfwrap" COMPONENT python EXCLUDE_FROM_ALL)
  install(FILES "${top}/marks/perfwrap.py" RENAME __init__.py ${into_wheel})
  install(FILES "${made}/py.typed" ${into_wheel})
endif()

# For the bundle: the programs, and one file of each library that is compiled into them.
set(programs bin/perfwrap ${PERFWRAP_PRIVATE_DIR}/perfwrap-agent
    ${PERFWRAP_PRIVATE_DIR}/signal-sentinel)
set(inside fmt/core.h CLI/CLI.hpp nlohmann/json.hpp)
if(TARGET perfwrap-view)
  list(APPEND programs ${PERFWRAP_PRIVATE_DIR}/perfwrap-view)
  list(APPEND inside imgui/imgui.h stb/stb_truetype.h)
  set(compiled_in "${FONT_DIR}/DejaVuSans.ttf")
endif()
if(OTF2_FOUND)
  list(APPEND inside otf2/otf2.h)
endif()
foreach(header IN LISTS inside)
  string(MAKE_C_IDENTIFIER "PERFWRAP_FOUND_${header}" found)
  find_file(${found} "${header}")
  if(${found})
    list(APPEND compiled_in "${${found}}")
  endif()
endforeach()
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.a
                OUTPUT_VARIABLE runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
if(EXISTS "${runtime}")
  list(APPEND compiled_in "${runtime}")
endif()
configure_file(bundle.cmake.in bundle.cmake @ONLY)
install(SCRIPT "${made}/bundle.cmake" COMPONENT bundle EXCLUDE_FROM_ALL)

set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR}" perfwrap ALL /
                                 "${PROJECT_BINARY_DIR}" perfwrap bundle /)
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "perfwrap-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
