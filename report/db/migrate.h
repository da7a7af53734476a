// All that is known of earlier formats of report.db. The file stays as it is, since it may be the
// only copy: what it lacks is added to the connection, as temporary tables and views.
#pragma once

#include "report/db/database.h"

namespace perfwrap::db {

void migrate_from_version_1(Database& database);

}  // namespace perfwrap::db
