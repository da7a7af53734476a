// The terms that both kinds of comparison are made of.
#pragma once

#include "analyzer/predict/noise.h"
#include "report/compare/compare.h"

namespace perfwrap::compare {

using model::noise_s;

inline constexpr const char* kEqualWork =
    "Equal work is assumed; if that is wrong, give --work NA,NB.";

// A run's time is the sum of lost_s, plus stalled_s, plus useful_s over cpus.
struct Parts {
  std::map<std::string, double> lost_s;
  double stalled_s = 0;  // nothing ran, for no reason that a rule knows
  double useful_s = 0;   // CPU time
  double cpus = 1;       // kept busy with useful work, once the losses are gone
  double scale = 1;      // by which all but the loss to starting were multiplied
};

// The time before the first step and after the last, or else what starting was seen to cost.
double fixed_s_of(const db::Report& report);
// Its time for `scale` times its work, and the parts of that.
double scaled_s(const db::Report& report, double scale);
Parts parts_of(const db::Report& report, double scale);
// How many CPUs its workers could use at once.
double width_of(const db::Report& report);
// Whether it ended as timeout(1), or a scheduler's SIGTERM, ends a job.
bool met_time_limit(const db::Report& report);
// Marked or inferred. 0 if it has none.
double steps_of(const db::Report& report);
// Both runs' marks of work. Or else their steps, if they took different numbers of the same step.
std::optional<Work> known_work(const db::Report& a, const db::Report& b);

// What `report`, which is called `name`, lost to the rule.
std::string loss_summary(const std::string& rule, const db::Report& report, const char* name);
// That the recording is incomplete, or that the job may have been cut short.
void warn_of_ending(const db::Report& report, const char* name, Comparison& comparison);
// Drops the causes that are too small, sorts the others, and sets the rest and is_same.
void settle(Comparison& comparison);

}  // namespace perfwrap::compare
