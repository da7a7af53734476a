// The result of a query, written to stdout as it arrives.
#pragma once

#include "report/db/query.h"

namespace perfwrap::render {

void write_table(db::Query& query);
// RFC 4180. Text that a spreadsheet would run as a formula gets an apostrophe in front.
void write_csv(db::Query& query);
// An array of objects.
void write_json(db::Query& query);

}  // namespace perfwrap::render
