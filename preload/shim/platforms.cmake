# LD_PRELOAD names the shim as lib/perfwrap/$PLATFORM/libperfwrap.so, so that each loader finds what it can use.
# glibc's fills in its name for the processor: those for 64 bits lead to the shim, and those for 32 bits to an
# empty library, which spares the program a warning. musl's fills in nothing, and silently skips what is not there.
set(private "${PROJECT_BINARY_DIR}/${PERFWRAP_PRIVATE_DIR}")

function(link_platform platform target)
  file(MAKE_DIRECTORY "${private}/${platform}")
  file(CREATE_LINK "../${target}" "${private}/${platform}/libperfwrap.so" SYMBOLIC)
  install(DIRECTORY "${private}/${platform}" DESTINATION "${PERFWRAP_PRIVATE_DIR}")
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(platform x86_64 haswell xeon_phi)
    link_platform(${platform} libperfwrap.so)
  endforeach()
  add_custom_command(OUTPUT "${private}/empty-32-bit.so" VERBATIM
    COMMAND "${CMAKE_C_COMPILER}" -m32 -shared -nostdlib -Wl,-z,noexecstack -x c /dev/null -o "${private}/empty-32-bit.so")
  add_custom_target(perfwrap_shim_32 ALL DEPENDS "${private}/empty-32-bit.so")
  install(FILES "${private}/empty-32-bit.so" DESTINATION "${PERFWRAP_PRIVATE_DIR}")
  foreach(platform i386 i486 i586 i686)
    link_platform(${platform} empty-32-bit.so)
  endforeach()
elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  link_platform(aarch64 libperfwrap.so)
endif()

# Becomes /etc/ld.so.preload in a container, where this folder is bound too.
file(CONFIGURE OUTPUT "${private}/container.preload" CONTENT "/.perfwrap/lib/$PLATFORM/libperfwrap.so\n" @ONLY)
install(FILES "${private}/container.preload" DESTINATION "${PERFWRAP_PRIVATE_DIR}")
