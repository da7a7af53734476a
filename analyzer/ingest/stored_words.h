// Release 1.0 stored the job's words in the spool. They are hidden as it is read.
#pragma once

#include <string>

#include "privacy/private_file.h"

namespace perfwrap::ingest {

// The same each time for one recording, so that the words can be found again without writing.
Placeholders placeholders_for(const std::string& run_folder);

// Reads the whole spool. Empty for one that hides its words already.
HiddenWords words_in_spool(const std::string& run_folder);

// Gives such a run the private file that it lacks, so that its command outlives its spool, as it
// did in the report.db of that release. Does nothing for any other path, or if it cannot write.
void save_stored_words(const std::string& run_folder);

}  // namespace perfwrap::ingest
