#include "analyzer/analyze.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "analyzer/ingest/ingest.h"
#include "analyzer/rules/rule.h"
#include "analyzer/store/call_chunks.h"
#include "analyzer/store/sweep_folder.h"
#include "analyzer/store/write.h"
#include "common/error.h"
#include "common/file.h"
#include "report_schema.h"

namespace perfwrap {
namespace {

namespace fs = std::filesystem;

// A file with a name of its own, removed at the end unless it was renamed.
class Draft {
 public:
  // Empty if none of the folders can be written.
  explicit Draft(const Strings& folders) {
    for (const std::string& folder : folders) {
      std::string path = folder + "/.perfwrap-report-XXXXXX";
      if (!File(mkstemp(path.data()))) continue;
      path_ = path;
      break;
    }
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(path_.c_str()); }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// Spool files only grow, so their sizes tell whether a report is current, also after a copy.
std::string describe_source(const std::string& folder, const Strings& files) {
  uintmax_t bytes = 0;
  for (const std::string& name : files) {
    std::error_code error;
    const uintmax_t size = fs::file_size(fs::path(folder) / spool::kFolder / name, error);
    if (!error) bytes += size;
  }
  return fmt::format("perfwrap {}, schema of {} bytes, {} files, {} bytes", PERFWRAP_VERSION,
                     std::string_view(kReportSchema).size(), files.size(), bytes);
}

std::optional<store::Database> open_if_current(const std::string& path, const std::string& source) {
  try {
    store::Database database = store::Database::open(path);
    store::Statement row = database.prepare("SELECT source FROM run");
    if (row.step() && row.text(0) == source) return database;
  } catch (const NewerVersion&) {
    throw;  // not ours to overwrite
  } catch (const Error&) {
    return std::nullopt;  // missing or damaged: the spool makes a new one
  }
  return std::nullopt;
}

void build(const std::string& folder, const std::string& source, const std::string& path) {
  store::Database database = store::Database::create(path);
  store::CallChunkWriter calls(database);
  const model::Model model(ingest::read_recording(folder), &calls);
  calls.finish(model.recording);
  store::write_recording(database, model);
  store::write_analysis(database, model, rules::judge(model), source);
  store::write_timeline(database, model);
  database.execute("COMMIT");
}

void keep(const std::string& built, const std::string& folder, const std::string& path) {
  const Draft copy({folder});
  std::error_code error;
  if (!copy.path().empty() &&
      fs::copy_file(built, copy.path(), fs::copy_options::overwrite_existing, error)) {
    fs::rename(copy.path(), path, error);
  }
}

}  // namespace

store::Database open_run(const std::string& run) {
  std::error_code error;
  const fs::file_status status = fs::status(run, error);
  if (error) throw Error(fmt::format("cannot open {}: {}", shell_quote(run), error.message()));
  if (fs::is_regular_file(status)) return store::Database::open(run);

  const std::string path = run + "/report.db";
  const Strings files = ingest::spool_files(run);
  if (files.empty()) {
    if (path_exists(path)) return store::Database::open(path);
    if (store::is_sweep(run))
      throw Error(shell_quote(run) + " is a sweep; name one of the runs inside it");
    throw Error(shell_quote(run) + " is neither a RUN folder of perfwrap nor a report.db");
  }
  const std::string source = describe_source(run, files);
  if (auto current = open_if_current(path, source)) return std::move(*current);

  // SQLite's many small writes are slow on shared storage, so it works on a local disk.
  const char* temporary = getenv("TMPDIR");
  const Draft built({temporary != nullptr && *temporary != 0 ? temporary : "/tmp", "/tmp", run});
  if (built.path().empty()) throw Error("found no folder to build the report in; set TMPDIR");
  build(run, source, built.path());
  keep(built.path(), run, path);
  return store::Database::open(built.path());
}

}  // namespace perfwrap
