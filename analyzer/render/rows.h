// The result of a query, written as it arrives.
#pragma once

#include <cstdio>

#include "analyzer/store/query.h"

namespace perfwrap::render {

void write_table(store::Query& query, FILE* out);
// RFC 4180. Text that a spreadsheet would run as a formula gets an apostrophe in front.
void write_csv(store::Query& query, FILE* out);
// An array of objects.
void write_json(store::Query& query, FILE* out);

}  // namespace perfwrap::render
