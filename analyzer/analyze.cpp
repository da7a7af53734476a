#include "analyzer/analyze.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "analyzer/ingest/ingest.h"
#include "analyzer/rules/rule.h"
#include "analyzer/scratch_file.h"
#include "analyzer/store/call_chunks.h"
#include "analyzer/store/sweep_folder.h"
#include "analyzer/store/write.h"
#include "common/error.h"
#include "common/file.h"
#include "report_schema.h"

namespace perfwrap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".perfwrap-report-";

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
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return std::nullopt;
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

void build(const std::string& folder, const std::string& source, store::Database database) {
  Recording recording = ingest::read_recording(folder);
  store::CallChunkWriter calls(database, recording);
  const model::Model model(std::move(recording), &calls);
  calls.finish(model.recording);
  store::write_recording(database, model);
  store::write_analysis(database, model, rules::judge(model), source);
  store::write_timeline(database, model);
  database.execute("COMMIT");
}

bool copy_into(const File& from, File to) {
  std::string buffer(1 << 20, '\0');
  for (off_t at = 0;;) {
    const ssize_t size = pread(from.fd(), buffer.data(), buffer.size(), at);
    if (size <= 0) return size == 0 && to.close();
    if (!to.write({buffer.data(), static_cast<size_t>(size)})) return false;
    at += size;
  }
}

// The copy gets its name only once it is whole.
void keep(const File& built, const std::string& folder, const std::string& path) {
  for (const std::string& name : list_folder(folder)) {
    // Of an analysis that was killed while it copied. One that still runs only loses its copy.
    if (name.starts_with(kDraftPrefix)) unlink((fs::path(folder) / name).c_str());
  }
  std::string draft = fmt::format("{}/{}XXXXXX", folder, kDraftPrefix);
  File copy(mkostemp(draft.data(), O_CLOEXEC));
  if (copy && !(copy_into(built, std::move(copy)) && rename(draft.c_str(), path.c_str()) == 0))
    unlink(draft.c_str());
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
    if (fs::is_regular_file(path, error)) return store::Database::open(path);
    if (store::is_sweep(run))
      throw Error(shell_quote(run) + " is a sweep; name one of the runs inside it");
    throw Error(shell_quote(run) + " is neither a RUN folder of perfwrap nor a report.db");
  }
  const std::string source = describe_source(run, files);
  if (auto current = open_if_current(path, source)) return std::move(*current);

  // SQLite's many small writes are slow on shared storage, so it works on a local disk.
  ScratchFile scratch(run);
  store::Database built = store::Database::open_empty(scratch.path());
  store::Database building = store::Database::create(scratch.path());
  const File file = scratch.release();
  build(run, source, std::move(building));
  keep(file, run, path);
  built.vet(run);
  return built;
}

}  // namespace perfwrap
