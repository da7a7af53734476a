// Many runs side by side, such as an array's or a project's.
#pragma once

#include "report/db/report.h"

namespace perfwrap::compare {

struct ListedRun {
  std::string name;
  std::optional<db::Report> report;
  std::string problem;  // why there is none
};

struct RunTable {
  struct Cause {
    std::string rule;
    Strings runs;
    double lost_s = 0;
  };
  // Against the median of the runs whose commands differ from its own only in numbers.
  struct Outlier {
    std::string run;
    double wall_s = 0, median_s = 0;
  };
  struct SlowNode {
    std::string host;
    double factor = 1;
    bool is_by_probe = false;  // its cores are slower than the others'; else its runs took longer
  };

  std::vector<ListedRun> runs;
  std::vector<Cause> causes;  // the most frequent first
  std::vector<Outlier> outliers;
  std::vector<SlowNode> slow_nodes;
  int64_t missing_tasks = 0;  // of an array, that have no run
};

RunTable tabulate(std::vector<ListedRun> runs);

}  // namespace perfwrap::compare
