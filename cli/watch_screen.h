// What perfwrap watch shows of one look at a job.
#pragma once

#include "cli/live_job.h"

namespace perfwrap::cli {

struct Screen {
  size_t columns = 0, rows = 0;
  bool colour = false;
};

// `glance` is null while the job has no worker. The text fits the screen.
std::string watch_text(const std::string& run, const LiveJob& job, const Glance* glance,
                       Screen screen);
// On one line.
std::string watch_json(const LiveJob& job, const Glance* glance);

}  // namespace perfwrap::cli
