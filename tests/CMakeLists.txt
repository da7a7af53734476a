add_subdirectory(bench)
add_subdirectory(programs)
add_subdirectory(unit)
add_subdirectory(recorded)
