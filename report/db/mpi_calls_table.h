#pragma once

#include "report/db/database.h"

namespace perfwrap::db {

// Lets this connection read the compressed blocks of MPI calls as the table mpi_calls
// (docs/mpi.md).
void add_mpi_calls_table(const Database& database);

}  // namespace perfwrap::db
