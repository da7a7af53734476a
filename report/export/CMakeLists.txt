if(OTF2_FOUND)
  set(otf2_files otf2/archive.cpp otf2/calls otf2/definitions otf2/location)
  set(otf2_library PkgConfig::OTF2)
else()
  message(STATUS "Building without OTF2 3: export will write Perfetto's format only")
  set(otf2_files otf2_absent.cpp)
endif()

add_folder(
  FILES otf2.h perfetto speedscope trace ${otf2_files}
  USES report/words report/render
  LIBRARIES analyzer_mpi nlohmann_json::nlohmann_json ${otf2_library})
