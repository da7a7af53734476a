// The report.db that a RUN folder has already. It may hold what the spool and the job's binaries no
// longer do, so it is replaced only by a report that was made from at least as much.
#pragma once

#include "analyzer/ingest/known_names.h"
#include "report/db/database.h"

namespace perfwrap::db {

class EarlierReport {
 public:
  // Nothing if it is missing or damaged. Throws NewerVersion.
  static std::optional<EarlierReport> open(const std::string& path);

  [[nodiscard]] const std::string& source() const { return source_; }
  [[nodiscard]] ingest::KnownNames names() const;

  // Whether it was made from spool data that `files` lack, and whether they have any that it lacks.
  [[nodiscard]] bool has_read_more_than(const std::vector<SourceFile>& files) const;
  [[nodiscard]] bool has_read_less_than(const std::vector<SourceFile>& files) const;
  // `is_coarse` says that a report of the recording would leave out detail.
  [[nodiscard]] bool is_richer_than(const Recording& recording, const std::string& run_folder,
                                    bool is_coarse) const;

  Database take() { return std::move(database_); }

 private:
  // Of all spool files together.
  struct Totals {
    int64_t files = 0, bytes = 0;
  };

  explicit EarlierReport(Database database);
  [[nodiscard]] bool has_richer_rows(const Recording& recording, bool is_coarse) const;
  [[nodiscard]] double number(const char* query) const;

  Database database_;
  std::string source_;
  // A report of release 1.0 lists no files. Its source has their totals.
  std::map<std::string, SourceFile> files_;
  std::optional<Totals> totals_;
  int64_t damaged_bytes_ = 0;
};

}  // namespace perfwrap::db
