// All that is known of earlier formats of report.db. The file stays as it is, since it may be the
// only copy: what it lacks is added to the connection, as temporary tables and views.
#pragma once

#include "report/db/database.h"

namespace perfwrap::db {

void migrate_from_version_1(Database& database);
// Those that came within version 2 are empty in a report that was made before them.
void add_missing_tables(Database& database);

}  // namespace perfwrap::db
