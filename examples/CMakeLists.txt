add_mpi_program(cartpole "${MPICXX_openmpi}" cartpole.cpp -std=c++20 -DOMPI_SKIP_MPICXX -Wall -Wextra)

find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  add_executable(openmp_pool openmp_pool.cpp)
  target_link_libraries(openmp_pool PRIVATE OpenMP::OpenMP_CXX)
endif()

foreach(name checkpoints replay_buffer)
  add_executable(${name} ${name}.cpp)
endforeach()
