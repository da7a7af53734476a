// Walks over all text of a report that may have come from the job, each piece with its kind.
#pragma once

#include <functional>

#include "report/db/report.h"

namespace perfwrap::db {

using Visit = std::function<void(Piece&)>;

// These leave out perfwrap's own prose.
void each_piece(Report& report, const Visit& visit);
void each_piece(Verdict& verdict, const Visit& visit);

// The same for one text, and for one command.
std::string visited(const Visit& visit, std::string text, TextKind kind = TextKind::Value);
Strings visited(const Visit& visit, Strings command);

}  // namespace perfwrap::db
