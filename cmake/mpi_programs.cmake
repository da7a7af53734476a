# Builds programs with one MPI library's own compiler wrapper, so that Open MPI and MPICH can stand
# side by side. Debian names the wrappers mpicc.openmpi and mpicc.mpich.
#
#   add_mpi_program(OUTPUT COMPILER SOURCE [FLAG...])
function(add_mpi_program output compiler source)
  cmake_path(ABSOLUTE_PATH source)
  add_custom_command(OUTPUT "${output}" DEPENDS "${source}" VERBATIM
                     COMMAND "${compiler}" -O2 -g "${source}" -o "${output}" ${ARGN})
  add_custom_target("build_${output}" ALL DEPENDS "${output}")
endfunction()

find_program(MPICXX_openmpi NAMES mpicxx.openmpi mpicxx REQUIRED)
find_program(MPICC_openmpi NAMES mpicc.openmpi mpicc REQUIRED)
find_program(MPIFORT_openmpi NAMES mpifort.openmpi)
find_program(MPICXX_mpich NAMES mpicxx.mpich)
find_program(MPICC_mpich NAMES mpicc.mpich)
find_program(MPIFORT_mpich NAMES mpifort.mpich)
