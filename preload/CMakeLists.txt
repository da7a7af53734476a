add_folder(
  FILES fixed_text.h rendezvous.h system_call.h
  USES schemas)

add_subdirectory(shim)
add_subdirectory(agent)
add_subdirectory(launch)
