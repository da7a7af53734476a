#include "analyzer/cli/options.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/render/rows.h"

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
  add_run(parser, run);
  parser.argument("SQL", sql, "in SQLite's dialect");
  parser.choice("--format", format, {"table", "csv", "json"}, "how to print the rows");
  if (!parser.parse(words)) return 0;

  const store::Database database = open_with_progress(run);
  store::Query rows(database, sql);
  (format == "csv"    ? render::write_csv
   : format == "json" ? render::write_json
                      : render::write_table)(rows, stdout);
  return 0;
}

}  // namespace perfwrap::cli
