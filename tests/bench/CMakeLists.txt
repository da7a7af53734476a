add_mpi_program(mpi_cost "${MPICC_openmpi}" mpi_cost.c)
add_mpi_program(floor.so "${MPICC_openmpi}" floor.c -shared -fPIC)
add_executable(load load.c)
target_link_libraries(load PRIVATE Threads::Threads)
