// Programs such as mpi4py 4 test for MPI_Send_c and its like with weak references. They find the
// shim's even when the library is too old to have them. Such a call must work all the same, so it
// is turned into a call of the function with int counts.
#pragma once

#include "preload/shim/mpi_library.h"
#include "schemas/mpi_functions.h"

namespace perfwrap::shim {

using CallWithWords = int (*)(Word* words, const void* caller);

// Returns MPI_ERR_COUNT if a count does not fit.
int call_narrowed(const mpi::Function& function, Word* words, CallWithWords call,
                  const void* caller);

}  // namespace perfwrap::shim
