#include "report/open_run.h"

#include <fmt/core.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <filesystem>

#include "analysis_digest.h"
#include "analyzer/ingest/ingest.h"
#include "base/error.h"
#include "base/figures.h"
#include "base/file.h"
#include "base/scratch_file.h"
#include "report/earlier_report.h"
#include "report/sweep_folder.h"
#include "report/write/call_chunks.h"
#include "report/write/detailed_ranks.h"
#include "report/write/write.h"
#include "schemas/environment.h"

namespace perfwrap {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".perfwrap-report-";

// A report that is larger is slow to copy and to open. One with a --max-size above the default may
// still take its 25th part.
constexpr int64_t kHandyReportBytes = 190'000'000, kLeastPartOfLimit = 25;
// Below this the unused ends of pages would be a large part of a report.
constexpr int64_t kSmallReportBytes = 4 << 20;

// By their sizes alone. One that cannot be read has none.
std::vector<SourceFile> measure_files(const std::string& folder, const Strings& names) {
  std::vector<SourceFile> files;
  for (const std::string& name : names) {
    const fs::path path = fs::path(folder) / spool::kFolder / name;
    std::error_code error;
    const auto size = static_cast<int64_t>(fs::file_size(path, error));
    const int64_t bytes = error || !File(path, O_RDONLY | O_NONBLOCK) ? 0 : size;
    files.push_back({name, bytes, bytes});
  }
  return files;
}

// Spool files only grow, so their sizes tell whether a report is current, also after a copy. The
// digest is of all code that has a part in making one.
std::string describe_source(const std::vector<SourceFile>& files) {
  int64_t bytes = 0;
  for (const SourceFile& file : files) bytes += file.bytes;
  return fmt::format("perfwrap {}, analysis {}, {} files, {} bytes", PERFWRAP_VERSION,
                     kAnalysisDigest, files.size(), bytes);
}

struct Attempt {
  int64_t planned_bytes = 0;
  std::optional<int64_t> most_bytes;
};

// The plan goes by estimates, so a report that outgrows its limit is made again with less. The last
// is the least that is whole, whatever its size.
std::vector<Attempt> attempts_for(const spool::Launch& launch) {
  const bool has_limit = launch.max_size_bytes > 0;
  const int64_t limit = has_limit ? launch.max_size_bytes / 2 : INT64_MAX;
  const int64_t aim =
      std::min(limit, std::max(kHandyReportBytes, launch.max_size_bytes / kLeastPartOfLimit));
  return {
      {aim / 10 * 9, aim}, {aim / 2, aim}, {aim / 5, limit}, {aim / 20, limit}, {0, std::nullopt}};
}

// The totals of very many ranks would fill a handy report, and each attempt at one takes minutes.
Attempt with_room_for_totals(Attempt attempt, const Recording& recording) {
  constexpr int64_t kBytesOfThread = 5000;
  if (!attempt.most_bytes || recording.streams.size() <= db::kMostRanksInDetail) return attempt;
  const int64_t limit =
      recording.launch.max_size_bytes > 0 ? recording.launch.max_size_bytes / 2 : INT64_MAX;
  const int64_t more =
      std::min(kBytesOfThread * count_of(recording.threads), limit - *attempt.most_bytes);
  return {attempt.planned_bytes + more / 2, *attempt.most_bytes + more};
}

Gap gap_of(const db::Detail& detail, const Recording& recording, bool is_least) {
  const Attempt first = with_room_for_totals(attempts_for(recording.launch)[0], recording);
  Strings parts;

  if (detail.most_rows != SIZE_MAX)
    parts.push_back(fmt::format("about {} samples of each thread", detail.most_rows));
  if (detail.most_windows != model::kMostWindows) parts.emplace_back("fewer windows of the ledger");
  if (!detail.keeps_communicators) parts.emplace_back("no members of communicators");
  if (!detail.keeps_addresses) parts.emplace_back("native samples by function");
  if (detail.bursts && !detail.bursts->keeps_all()) {
    parts.push_back("single MPI calls for " +
                    percent_text(static_cast<double>(detail.bursts->burst_ns),
                                 static_cast<double>(detail.bursts->period_ns)) +
                    " of the time");
  }
  return {"the timeline in full detail, for --max-size",
          fmt::format("to stay within {}{}, report.db keeps {}. Totals are exact",
                      bytes_text(static_cast<double>(*first.most_bytes)),
                      is_least ? " as far as its totals allow" : "", join(parts, ", "))};
}

void fill(db::Database database, Recording recording, const db::Detail& detail,
          const std::string& source) {
  db::CallRows rows(database);
  db::CallChunkWriter calls(rows, recording, detail);
  const model::Model model(std::move(recording), &calls, detail.most_windows);
  // Before the database can turn out to be full.
  Strings helpers_rows =
      model.recording.crew != nullptr ? model.recording.crew->gather("") : Strings();
  auto analysis = std::async([&] { return std::make_unique<const Analysis>(model); });
  calls.finish(model.recording);
  db::write_call_blocks(rows, model.recording, detail);
  for (std::string& each : helpers_rows) rows.add_helpers(std::exchange(each, {}));
  db::write_timeline(database, model, detail);
  db::write_report(database, *analysis.get(), detail, source);
  database.execute("COMMIT");
}

// SQLite has one error for this and for a database that has reached its own limit.
bool is_disk_full(const File& file) {
  constexpr uint64_t kLeastFreeBytes = 64 << 10;
  struct statvfs disk {};
  return fstatvfs(file.fd(), &disk) == 0 && disk.f_blocks > 0 &&
         disk.f_bavail * disk.f_frsize < kLeastFreeBytes;
}

struct Built {
  db::Database database;
  File file;
  std::vector<SourceFile> sources;
};

// Nothing if the earlier report is the richer one.
std::optional<Built> build(const std::string& folder, const std::string& source,
                           const std::optional<db::EarlierReport>& earlier, Crew* crew) {
  spool::Launch launch;
  try {
    launch = ingest::read_launch(folder);
  } catch (const NewerVersion&) {
    throw;
  } catch (const Error&) {
    if (earlier) return std::nullopt;
    throw;
  }
  const ingest::KnownNames names = earlier ? earlier->names() : ingest::KnownNames{};
  for (const Attempt& attempt : attempts_for(launch)) {
    Recording recording =
        ingest::read_recording(folder, db::budget_for(attempt.planned_bytes), names, crew);
    const auto [planned_bytes, most_bytes] = with_room_for_totals(attempt, recording);
    const db::Detail detail = db::plan_detail(recording, planned_bytes);
    if (earlier &&
        earlier->is_richer_than(recording, folder, recording.is_folded || !detail.is_full()))
      return std::nullopt;
    if (detail.is_thinned()) recording.gaps.push_back(gap_of(detail, recording, !most_bytes));
    if (!detail.is_brief.empty()) {
      recording.gaps.push_back({"the timelines of most ranks",
                                fmt::format("of over {} ranks, report.db keeps those of typical "
                                            "ones and of outliers. Totals are exact",
                                            db::kMostRanksInDetail)});
    }
    // SQLite's many small writes are slow on shared storage, so it works on a local disk.
    ScratchFile scratch(folder);
    Built built{db::Database::open_empty(scratch.path()), File(), recording.files};
    const bool is_small =
        launch.max_size_bytes > 0 && launch.max_size_bytes / 2 < kSmallReportBytes;
    try {
      db::Database building = db::Database::create(
          scratch.path(), most_bytes,
          is_small ? db::Database::kLeastPageBytes : db::Database::kUsualPageBytes);
      built.file = scratch.release();
      fill(std::move(building), std::move(recording), detail, source);
      return built;
    } catch (const db::DatabaseFull&) {
      if (!most_bytes || is_disk_full(built.file)) break;
    }
  }
  throw Error("the disk on which the report is built is full; set TMPDIR");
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
void keep(const Built& built, const std::string& folder, const std::string& path) {
  for (const std::string& name : list_folder(folder)) {
    // Of an analysis that was killed while it copied. One that still runs only loses its copy.
    if (name.starts_with(kDraftPrefix)) unlink((fs::path(folder) / name).c_str());
  }
  std::string draft = fmt::format("{}/{}XXXXXX", folder, kDraftPrefix);
  File copy(mkostemp(draft.data(), O_CLOEXEC));
  if (!copy) return;
  const bool is_copied = copy_into(built.file, std::move(copy));
  // While the job runs, another analysis may have started later and ended sooner.
  const auto other = db::EarlierReport::open(path);
  if (!is_copied || (other && other->has_read_more_than(built.sources)) ||
      rename(draft.c_str(), path.c_str()) != 0)
    unlink(draft.c_str());
}

}  // namespace

bool is_being_recorded(const std::string& run) {
  // A killed recorder leaves its marker behind.
  constexpr std::chrono::minutes kSilence(5);
  return path_exists(run + "/" + kRecordingMarker) &&
         std::ranges::any_of(ingest::spool_files(run), [&](const std::string& name) {
           std::error_code error;
           return fs::last_write_time(fs::path(run) / spool::kFolder / name, error) >
                  fs::file_time_type::clock::now() - kSilence;
         });
}

std::string analysis_digest() {
  return kAnalysisDigest;
}

Recording read_run(const std::string& run) {
  if (ingest::spool_files(run).empty()) {
    open_run(run);
    throw Error(shell_quote(run) + " has a report but no spool, and the job is replayed from that");
  }
  // The report has the names that the job's binaries may no longer give.
  const std::optional<db::EarlierReport> earlier = db::EarlierReport::open(run + "/report.db");
  return ingest::read_recording(
      run, db::budget_for(attempts_for(ingest::read_launch(run))[0].planned_bytes),
      earlier ? earlier->names() : ingest::KnownNames{});
}

db::Database open_run(const std::string& run, Crew* crew) {
  std::error_code error;
  const fs::file_status status = fs::status(run, error);
  if (error) throw Error(fmt::format("cannot open {}: {}", shell_quote(run), error.message()));
  if (fs::is_regular_file(status)) return db::Database::open(run);

  const std::string path = run + "/report.db";
  const Strings names = ingest::spool_files(run);
  if (names.empty()) {
    if (fs::is_regular_file(path, error)) return db::Database::open(path);
    if (db::is_sweep(run))
      throw Error(shell_quote(run) + " is a sweep; name one of the runs inside it");
    throw Error(shell_quote(run) + " is neither a RUN folder of perfwrap nor a report.db");
  }
  const std::vector<SourceFile> files = measure_files(run, names);
  const std::string source = describe_source(files);
  std::optional<db::EarlierReport> earlier = db::EarlierReport::open(path);
  if (earlier && earlier->source() == source) return earlier->take();

  std::optional<Built> built;
  if (!earlier || !earlier->has_read_more_than(files)) built = build(run, source, earlier, crew);
  if (!built) {
    if (earlier->has_read_less_than(files)) {
      const std::string note = fmt::format(
          "perfwrap: the spool has grown, but has lost some of what report.db holds, so that "
          "stays. Move {} away for a report of the spool as it is now.\n",
          printable(shell_quote(path)));
      fputs(note.c_str(), stderr);
    }
    return earlier->take();
  }
  // What cannot be read may be the richer one.
  if (File(path, O_RDONLY | O_NONBLOCK) || errno == ENOENT) keep(*built, run, path);
  built->database.vet(run);
  return std::move(built->database);
}

}  // namespace perfwrap
