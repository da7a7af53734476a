#include "report/earlier_report.h"

#include <filesystem>

#include "analyzer/ingest/ingest.h"
#include "base/clock.h"
#include "base/error.h"
#include "report/db/rows.h"

namespace perfwrap::db {

std::optional<EarlierReport> EarlierReport::open(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return std::nullopt;
  try {
    return EarlierReport(Database::open(path));
  } catch (const NewerVersion&) {
    throw;  // not ours to overwrite
  } catch (const Error&) {
    return std::nullopt;
  }
}

EarlierReport::EarlierReport(Database database) : database_(std::move(database)) {
  Statement run = database_.prepare("SELECT source FROM run");
  if (!run.step()) throw Error("the report is empty");
  source_ = run.text(0);
  for (const row::SpoolFiles& row : select<row::SpoolFiles>(database_))
    files_[row.name] = {row.name, row.bytes, row.sound_bytes};
  if (!files_.empty()) return;
  const auto words = split(source_, ' ');
  if (const size_t count = words.size(); count >= 4 && words[count - 3] == "files,") {
    totals_ = {parse_integer(words[count - 4]).value_or(0),
               parse_integer(words[count - 2]).value_or(0)};
  }
  damaged_bytes_ =
      static_cast<int64_t>(number("SELECT total(CAST(reason AS INTEGER)) FROM not_measured "
                                  "WHERE reason GLOB '* bytes are damaged'"));
}

double EarlierReport::number(const char* query) const {
  Statement row = database_.prepare(query);
  return row.step() ? row.real(0) : 0;
}

ingest::KnownNames EarlierReport::names() const try {
  ingest::KnownNames names;
  Statement row = database_.prepare(
      "SELECT is_call_site, module, module_bytes, module_modified_s, "
      "module_offset, function, file, line, follows_pause, is_parallel_region, inline_depth FROM "
      "known_names ORDER BY inline_depth");
  while (row.step()) {
    bool is_call_site = false;
    ingest::ModuleVersion module;
    int64_t offset = 0;
    size_t depth = 0;
    ingest::KnownName name;
    row.read(is_call_site, module.path, module.bytes, module.modified_s, offset,
             name.place.function, name.place.file, name.place.line, name.follows_pause,
             name.is_parallel_region, depth);
    ingest::KnownNames::ByOffset& in_module =
        (is_call_site ? names.call_sites : names.frames)[module];
    if (depth > 0) {
      const auto outer = in_module.find(offset);
      if (outer != in_module.end() && outer->second.inlined.size() + 1 == depth)
        outer->second.inlined.push_back(name.place);
      continue;
    }
    const auto [known, is_new] = in_module.try_emplace(offset, name);
    // Two builds of one file, which release 1.0 does not tell apart.
    if (known->second.place.function != name.place.function) known->second = {};
  }
  return names;
} catch (const Error&) {
  return {};  // a damaged report must not stand in the way of a new one
}

bool EarlierReport::has_read_more_than(const std::vector<SourceFile>& files) const {
  if (!files_.empty()) {
    std::map<std::string_view, int64_t> sound_bytes;
    for (const SourceFile& file : files) sound_bytes[file.name] = file.sound_bytes;
    return std::ranges::any_of(
        files_, [&](const auto& own) { return own.second.sound_bytes > sound_bytes[own.first]; });
  }
  int64_t bytes = 0;
  int64_t sound_bytes = damaged_bytes_;
  for (const SourceFile& file : files) {
    bytes += file.bytes;
    sound_bytes += file.sound_bytes;
  }
  return totals_ ? totals_->files > std::ssize(files) || totals_->bytes > sound_bytes
                 : bytes > sound_bytes;
}

bool EarlierReport::has_read_less_than(const std::vector<SourceFile>& files) const {
  int64_t bytes = 0;
  for (const SourceFile& file : files) {
    bytes += file.bytes;
    if (files_.empty()) continue;
    const auto own = files_.find(file.name);
    if (file.bytes > (own != files_.end() ? own->second.bytes : 0)) return true;
  }
  return totals_ && bytes > totals_->bytes;
}

bool EarlierReport::is_richer_than(const Recording& recording, const std::string& run_folder,
                                   bool is_coarse) const {
  if (has_read_more_than(recording.files)) return true;
  try {
    if (files_.empty()) return has_richer_rows(recording, is_coarse);
  } catch (const Error&) {
    return false;  // it is damaged
  }
  // What a file has gained at its end may hide what it has lost before.
  return std::ranges::any_of(recording.files, [&](const SourceFile& file) {
    const auto own = files_.find(file.name);
    return file.sound_bytes < file.bytes && own != files_.end() &&
           ingest::sound_bytes(run_folder, file.name, own->second.bytes) < own->second.sound_bytes;
  });
}

// Without a list of files, one that has grown may hide one that is gone. So the contents decide.
bool EarlierReport::has_richer_rows(const Recording& recording, bool is_coarse) const {
  // Sums of seconds are rounded.
  constexpr double kTolerance = 1e-6;
  struct Amount {
    double threads = 0, cpu_s = 0;
  };
  std::map<std::string, Amount> hosts;
  double calls = 0;
  for (int index = 0; index < count_of(recording.threads); ++index) {
    const Thread& thread = recording.threads[index];
    Amount& amount = hosts[recording.nodes[recording.process_of(index).node].description.host];
    amount.threads += static_cast<double>(thread.lives);
    amount.cpu_s += to_seconds(thread.totals().cpu_ns);
    calls += static_cast<double>(thread.mpi_calls);
  }
  bool has_grown = has_read_less_than(recording.files) ||
                   to_seconds(recording.wall_ns) > number("SELECT wall_s FROM run") + kTolerance;
  for (Statement row = database_.prepare(
           "SELECT host, count(*), total(cpu_s) FROM threads JOIN processes ON processes.id = "
           "process JOIN nodes ON nodes.id = node GROUP BY host");
       row.step();) {
    const Amount now = hosts[row.text(0)];
    hosts.erase(row.text(0));
    if (now.threads < row.real(1) || now.cpu_s * (1 + kTolerance) + kTolerance < row.real(2))
      return true;
    has_grown = has_grown || now.threads > row.real(1);
  }
  if (calls < number("SELECT total(calls) FROM mpi_sites") ||
      (!recording.end && number("SELECT complete OR exit_status IS NOT NULL FROM run") > 0))
    return true;
  if (has_grown || !hosts.empty()) return false;
  // That release did not store which samples follow a pause instruction, which shows spinning.
  const bool loses_spinning =
      std::ranges::any_of(recording.frames, [](const Frame& frame) { return frame.is_lost; }) &&
      number("SELECT total(spinning_s) FROM thread_ledger") > 0;
  return is_coarse || loses_spinning ||
         (!recording.complete && number("SELECT complete FROM run") > 0);
}

}  // namespace perfwrap::db
