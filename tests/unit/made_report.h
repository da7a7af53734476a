// Reports with round figures, for the tests of what is worked out from several runs.
#pragma once

#include "report/db/report.h"

namespace perfwrap::test {

// Each worker has a CPU of its own.
inline db::Report made_report(int workers, double wall_s, double cpu_s) {
  db::Report report{.run = {.wall_s = wall_s,
                            .exit_status = 0,
                            .complete = true,
                            .cores = workers,
                            .cpus = workers,
                            .cpu_s = cpu_s,
                            .useful_cpu_s = cpu_s,
                            .probe_ns = 100,
                            .probe_version = 1,
                            .active_threads = static_cast<double>(workers)}};
  report.workers.resize(workers);
  report.ledger.in[model::kWorking] = cpu_s;
  return report;
}

// `before_s` is the time left after earlier fixes. The gain's range is a fifth either way.
inline Finding& add_finding(db::Report& report, const std::string& rule, double lost_s,
                            std::optional<double> before_s = std::nullopt) {
  const double gain = 1 / (1 - lost_s / before_s.value_or(report.run.wall_s));
  report.verdict.lost_s[rule] = lost_s;
  return report.verdict.findings.emplace_back(
      Finding{.rule = rule,
              .summary = "Found.",
              .lost_s = lost_s,
              .speedup = Speedup{gain / 1.2, gain, gain * 1.2}});
}

inline void mark_work(db::Report& report, double work) {
  report.inside.progress = db::Row{{{"work", work}}};
}

}  // namespace perfwrap::test
