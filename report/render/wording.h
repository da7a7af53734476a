// The sentences that the terminal and the pages share. None is wrapped or escaped.
#pragma once

#include "report/compare/compare.h"
#include "report/compare/sweep.h"

namespace perfwrap::render {

// These three start in lower case, to follow "perfwrap: ".
std::string headline(const db::Report& report);
std::string headline(const compare::Comparison& comparison);
std::string headline(const compare::Sweep& sweep);

// "Launch 2 (srun, step 4711.1): 2 workers kept ...", with what there is to say if it has no
// finding.
std::string launch_text(const LaunchVerdict& launch, size_t number);
// Why those #SBATCH lines, and what they save.
std::string request_text(const NextRequest& request);

// "1.8x to 2.2x faster", or "at most 2.2x faster"
std::string range_text(const Speedup& speedup, Basis basis);
// The range, and the time saved. The finding must have a speedup.
std::string gain_text(const Finding& finding);
// What comes before the findings, if anything: that there are none, and what sets the pace.
std::string opening_text(const db::Report& report);
// "binding, gil (the run was too short)." for each reason
Strings not_judged_texts(const std::vector<NotJudged>& rules, size_t all_rules = SIZE_MAX);
// The same, but "most rules" stands for a list that long.
Strings not_judged_texts(const Verdict& verdict);
// "hardware counters (the processor offers none)."
std::string not_measured_text(const db::Report::NotMeasured& gap);

struct Table {
  Strings header;
  std::vector<Strings> rows;
  size_t first_figure = SIZE_MAX;  // the columns from this one on are set to the right
};

Table points_table(const compare::Sweep& sweep);
// What ends the scaling, or that nothing does. Empty with fewer than two points.
std::string limit_text(const compare::Sweep& sweep);
// The runs that do not count, and then the warnings.
Strings caveats(const compare::Sweep& sweep);

}  // namespace perfwrap::render
