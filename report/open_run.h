// From a RUN to its report: runs ingest, the model and the rules, and stores the result.
#pragma once

#include <string>

#include "base/crew.h"
#include "report/db/database.h"

namespace perfwrap {

// `run` is a RUN folder or a report.db. A folder's report is built first if it is missing or stale.
// An earlier one is never replaced by a poorer one: if the spool has lost data, it is what is read.
// A report appears whole or not at all; in a folder that cannot be written it is built and not
// kept. The helpers of a crew must be in help_leader.
db::Database open_run(const std::string& run, Crew* crew = nullptr);

// Whether it is a RUN folder to which a recorder has written lately, and will again.
bool is_being_recorded(const std::string& run);

// Differs between builds whose reports may.
std::string analysis_digest();

struct Recording;
// All of a RUN folder's spool. Throws Error if there is none.
Recording read_run(const std::string& run);

}  // namespace perfwrap
