// What a report says about the inside of the program, as rows whose names are the keys of the JSON.
#pragma once

#include <map>

#include "report/db/query.h"
#include "schemas/account.h"
#include "schemas/activity.h"

namespace perfwrap::db {

struct Row {
  std::vector<std::pair<std::string, Value>> cells;

  [[nodiscard]] bool has(std::string_view name) const;
  // 0 and "" for NULL.
  [[nodiscard]] double number(std::string_view name) const;
  [[nodiscard]] std::string text(std::string_view name) const;
};
using Rows = std::vector<Row>;

struct Inside {
  std::optional<Row> efficiency, mpi, progress, pace;
  Rows pace_windows, pace_phases, rebindings;
  Rows mpi_sites, functions;          // the dearest few; times in MPI are the average rank's
  Rows mpi_patterns, openmp_regions;  // likewise
  ActivityTimes activities;           // of the workers' active threads
  Rows busiest;                       // the functions in which the workers spent most of their time
  Rows all_functions;                 // of all roles together, and without the least
  bool has_native_callers = false;
  Rows late_workers, last_calls, phases;
  std::map<std::string, model::Account> phase_ledgers;
};

Inside read_inside(const Database& database);

}  // namespace perfwrap::db
