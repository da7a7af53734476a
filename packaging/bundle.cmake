# CPack runs this on the installed files, before it packs them. It adds the shared libraries that the
# programs need, and their licences.
cmake_minimum_required(VERSION 3.20)
set(stage "${CPACK_TEMPORARY_INSTALL_DIRECTORY}")
list(TRANSFORM CPACK_PERFWRAP_PROGRAMS PREPEND "${CPACK_PERFWRAP_BUILD}/" OUTPUT_VARIABLE built)

# glibc and the display's libraries must be the machine's own.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${built} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|util)\\.so" "^lib(E?GL|OpenGL|X|xcb|wayland)")
file(MAKE_DIRECTORY "${stage}/${CPACK_PERFWRAP_BUNDLED_DIR}")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH "${library}" real)
  configure_file("${real}" "${stage}/${CPACK_PERFWRAP_BUNDLED_DIR}/${name}" COPYONLY)
endforeach()

# No folder of the build machine stays in a search path.
foreach(program IN LISTS CPACK_PERFWRAP_PROGRAMS)
  cmake_path(GET program PARENT_PATH folder)
  file(RELATIVE_PATH bundled "/${folder}" "/${CPACK_PERFWRAP_BUNDLED_DIR}")
  file(RPATH_SET FILE "${stage}/${program}" NEW_RPATH "$ORIGIN/${bundled}")
endforeach()
file(RPATH_REMOVE FILE "${stage}/${CPACK_PERFWRAP_BUNDLED_DIR}/../libperfwrap.so")

execute_process(COMMAND "${CMAKE_CURRENT_LIST_DIR}/collect-licences" "${stage}/share/doc/perfwrap/licences"
                        ${libraries} ${CPACK_PERFWRAP_COMPILED_IN} COMMAND_ERROR_IS_FATAL ANY)
