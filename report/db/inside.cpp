#include "report/db/inside.h"

#include <algorithm>

namespace perfwrap::db {
namespace {

Rows rows_of(const Database& database, const std::string& sql) {
  Query query(database, sql);
  const Strings columns = query.columns();
  Rows rows;
  while (auto values = query.next_row()) {
    Row& row = rows.emplace_back();
    for (size_t i = 0; i < columns.size(); ++i)
      row.cells.emplace_back(columns[i], std::move((*values)[i]));
  }
  return rows;
}

std::optional<Row> row_of(const Database& database, const std::string& sql) {
  Rows rows = rows_of(database, sql + " LIMIT 1");
  return rows.empty() ? std::nullopt : std::optional(std::move(rows[0]));
}

const Value& cell(const Row& row, std::string_view name) {
  static const Value null;
  const auto found = std::ranges::find(row.cells, name, &std::pair<std::string, Value>::first);
  return found != row.cells.end() ? found->second : null;
}

}  // namespace

bool Row::has(std::string_view name) const {
  return !std::holds_alternative<std::monostate>(cell(*this, name));
}

double Row::number(std::string_view name) const {
  const Value& value = cell(*this, name);
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<double>(*integer);
  return std::holds_alternative<double>(value) ? std::get<double>(value) : 0;
}

std::string Row::text(std::string_view name) const {
  const auto* text = std::get_if<std::string>(&cell(*this, name));
  return text != nullptr ? *text : "";
}

Inside read_inside(const Database& database) {
  Inside inside;
  inside.efficiency =
      row_of(database,
             "SELECT workers, span_s, load_balance, communication_efficiency, parallel_efficiency, "
             "cpu_availability, computing, serialisation_efficiency, transfer_efficiency FROM "
             "efficiency ORDER BY position");
  inside.mpi =
      row_of(database,
             "SELECT * FROM (SELECT count(*) AS ranks, avg(waiting_s) AS waiting_s, "
             "avg(transfer_s) AS transfer_s, avg(unsplit_s) AS unsplit_s, "
             "avg(setup_s) AS setup_s, avg(file_s) AS file_s FROM mpi_waits) WHERE ranks > 0");
  inside.progress = row_of(database, "SELECT * FROM progress");
  inside.pace = row_of(database, "SELECT * FROM pace");
  inside.pace_windows = rows_of(database, "SELECT * FROM pace_windows ORDER BY start_s");
  inside.pace_phases = rows_of(
      database,
      "SELECT function, file, line, is_stall, count, time_s FROM pace_phases ORDER BY position");
  inside.rebindings = rows_of(database, "SELECT * FROM rebindings ORDER BY time_s");
  inside.mpi_sites = rows_of(database,
                             "SELECT function, caller, file, line, module, calls, bytes, time_ns / "
                             "1e9 / n AS time_s, waiting_ns / 1e9 / n AS waiting_s, "
                             "transfer_ns / 1e9 / n AS transfer_s FROM mpi_site_profile, (SELECT "
                             "count(*) AS n FROM mpi_waits) "
                             "WHERE function NOT IN ('MPI_Init', 'MPI_Init_thread', "
                             "'MPI_Finalize') ORDER BY time_ns DESC LIMIT 20");
  inside.mpi_patterns = rows_of(database,
                                "SELECT pattern, function, caller, file, line, module, "
                                "sum(waiting_s) / (SELECT count(*) FROM mpi_waits) AS waiting_s "
                                "FROM mpi_patterns JOIN mpi_sites USING (stream, site) GROUP BY "
                                "pattern, function, module, module_offset "
                                "ORDER BY 7 DESC LIMIT 20");
  inside.openmp_regions = rows_of(database,
                                  "SELECT function, file, line, threads, wall_s, serial_s, work_s, "
                                  "locks_s, fork_join_s, imbalance_s "
                                  "FROM openmp_regions ORDER BY wall_s DESC LIMIT 20");
  for (const Row& row :
       rows_of(database,
               "SELECT activity, sum(activities.cpu_s) AS cpu_s FROM activities JOIN threads ON "
               "threads.id = thread WHERE active GROUP BY activity")) {
    inside.activities[enum_named(kActivityNames, row.text("activity"), Activity::Computing)] +=
        static_cast<float>(row.number("cpu_s"));
  }
  // The line and the entry are those of the row with max(cpu_s).
  const auto functions_by = [](const std::string& columns) {
    return " FROM (SELECT function, file, line, module, language, role, entry, max(p.cpu_s), "
           "sum(p.cpu_s) AS total, sum(samples) AS samples FROM thread_profile p JOIN threads ON "
           "threads.id = thread JOIN frames ON frames.id = frame GROUP BY " +
           columns + "language, function, coalesce(module, file))";
  };
  inside.functions = rows_of(
      database, "SELECT function, file, line, module, language, role, total AS cpu_s, entry" +
                    functions_by("role, ") +
                    " WHERE total >= 0.01 * (SELECT cpu_s FROM run) ORDER BY total DESC LIMIT 20");
  inside.all_functions =
      rows_of(database, "SELECT function, file, line, module, language, total AS cpu_s, samples" +
                            functions_by("") + " ORDER BY total DESC LIMIT 200");
  inside.has_native_callers =
      row_of(database, "SELECT 1 FROM call_paths WHERE caller IS NULL AND language = 'native'")
          .has_value();
  inside.busiest = rows_of(database,
                           "SELECT function, file, line, module, entry, state, time_s, share FROM "
                           "busiest_functions JOIN frames ON id = frame ORDER BY position");
  inside.late_workers =
      rows_of(database,
              "SELECT worker, caused_s, always, cause, reason FROM late_workers ORDER BY position");
  inside.last_calls = rows_of(database,
                              "SELECT rank, inside, function, place, for_s, missing, doing FROM "
                              "last_calls ORDER BY rank, process");
  inside.phases = rows_of(
      database, "SELECT name, count, time_s, samples, busy_cpus FROM phases ORDER BY position");
  for (const Row& row : rows_of(database, "SELECT * FROM phase_ledger")) {
    const auto state = enum_named(model::kStateNames, row.text("state"), model::kStateCount);
    if (state != model::kStateCount)
      inside.phase_ledgers[row.text("phase")].in[state] = row.number("time_s");
  }
  return inside;
}

}  // namespace perfwrap::db
