add_folder(
  FILES fixed_text.h rendezvous.h system_call.h
  USES schemas)

if(NOT PERFWRAP_SANITIZE)
  add_subdirectory(shim)
endif()
add_subdirectory(agent)
add_subdirectory(launch)
