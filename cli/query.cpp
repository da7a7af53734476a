#include "cli/options.h"
#include "cli/verbs.h"
#include "report/render/rows.h"
#include "report/words/restore.h"

namespace perfwrap::cli {

int query_verb(const Strings& words) {
  Parser parser({
      "perfwrap query",
      "Runs one SQL statement that reads the report's tables.",
      {"perfwrap query RUN SQL [OPTIONS]"},
      {"perfwrap query run \"SELECT name, cpus, queue_s FROM workers\"",
       "perfwrap query run \"SELECT * FROM mpi_profile\" --format csv > mpi.csv",
       "perfwrap query run \"SELECT name FROM sqlite_schema WHERE type != 'index'\""},
  });
  std::string run;
  std::string sql;
  std::string format = "table";
  bool show_command = false;
  add_run(parser, run);
  parser.argument("SQL", sql, "in SQLite's dialect");
  parser.choice("--format", format, {"table", "csv", "json"}, "how to print the rows");
  parser.flag("--show-command", show_command,
              "print the words that report.db hides, if the run is yours");
  if (!parser.parse(words)) return 0;

  const db::Database database = open_with_progress(run);
  WordRestorer restorer(run);
  db::Query rows(database, sql, [&](const std::string& cell) {
    return show_command ? restorer.cell(cell) : cell;
  });
  if (format == "table") render::write_table(rows);
  if (format == "csv") render::write_csv(rows);
  if (format == "json") render::write_json(rows);
  return 0;
}

}  // namespace perfwrap::cli
