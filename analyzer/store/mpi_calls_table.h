#pragma once

#include "analyzer/store/database.h"

namespace perfwrap::store {

// Lets this connection read the compressed blocks of MPI calls as the table mpi_calls
// (docs/mpi.md).
void add_mpi_calls_table(const Database& database);

}  // namespace perfwrap::store
