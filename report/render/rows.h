// The result of a query, written as it arrives.
#pragma once

#include <cstdio>

#include "report/db/query.h"

namespace perfwrap::render {

void write_table(db::Query& query, FILE* out);
// RFC 4180. Text that a spreadsheet would run as a formula gets an apostrophe in front.
void write_csv(db::Query& query, FILE* out);
// An array of objects.
void write_json(db::Query& query, FILE* out);

}  // namespace perfwrap::render
