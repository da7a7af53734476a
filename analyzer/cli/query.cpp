#include "analyzer/cli/verbs.h"
#include "analyzer/render/rows.h"

namespace perfwrap::cli {

int query(const std::string& run, const std::string& sql, const std::string& format) {
  const store::Database database = open_with_progress(run);
  store::Query rows(database, sql);
  (format == "csv"    ? render::write_csv
   : format == "json" ? render::write_json
                      : render::write_table)(rows, stdout);
  return 0;
}

}  // namespace perfwrap::cli
