// The parts of the text report that look inside the program. Each is empty if there is nothing to
// say.
#pragma once

#include "report/db/report.h"

namespace perfwrap::render {

// Steps, work and phases.
std::string progress_text(const db::Inside& inside);
// Where the ranks of a hung or killed job were.
std::string last_calls_text(const db::Inside& inside);
// Which ranks ended the job with MPI_Abort.
std::string abort_sentence(const db::Inside& inside);
// The worker that the others waited for, if that took a fair part of the run.
std::string lateness_text(const db::Report& report);
// The functions in which the workers spent most of their time, as one sentence.
std::string busiest_sentence(const db::Inside& inside);
// Efficiency and MPI.
std::string details_text(const db::Report& report);
std::string functions_text(const db::Inside& inside);

// "step (sim.c:12)", for a row with the columns function, file, line and module.
std::string function_text(const db::Row& row);

}  // namespace perfwrap::render
