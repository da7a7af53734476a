#include "report/db/migrate.h"

#include "base/shell_line.h"
#include "catalog/python.h"
#include "catalog/settings.h"
#include "catalog/starters.h"
#include "catalog/vocabulary.h"
#include "report/db/json_text.h"
#include "report/db/texts.h"

namespace perfwrap::db {
namespace {

// Version 1 folded nothing, and had frames and mpi_sites as tables. Readers use those two names,
// and never the rows and symbols behind them.
constexpr const char* kAdditions = R"sql(
  PRAGMA temp_store = MEMORY;
  CREATE TEMP TABLE spool_files (name, bytes, sound_bytes);
  CREATE TEMP TABLE typed_texts (sentence, pieces);
  CREATE TEMP VIEW processes AS SELECT *, 1 AS lives FROM main.processes;
  CREATE TEMP VIEW threads AS SELECT *, 1 AS lives FROM main.threads;
  CREATE TEMP VIEW ledger AS SELECT *, NULL AS overhead_s FROM main.ledger;
  CREATE TEMP VIEW thread_ledger AS SELECT *, NULL AS overhead_s FROM main.thread_ledger;
  CREATE TEMP VIEW efficiency AS
    SELECT *, NULL AS computing, NULL AS serialisation_efficiency, NULL AS transfer_efficiency FROM main.efficiency;
  CREATE TEMP VIEW steps AS SELECT *, 1 AS count FROM main.steps;
  CREATE TEMP VIEW phase_spans AS SELECT *, 1 AS count, end_s - start_s AS time_s FROM main.phase_spans;
  CREATE TEMP VIEW known_names (is_call_site, module, module_bytes, module_modified_s,
                                module_offset, function, file, line, follows_pause, is_parallel_region,
                                inline_depth) AS
    SELECT 0, module, NULL, NULL, module_offset, function, file, line, 0, 0, 0 FROM frames
      WHERE module IS NOT NULL
    UNION SELECT 1, module, NULL, NULL, module_offset, caller, file, line, 0, 0, 0 FROM mpi_sites
      WHERE module IS NOT NULL;
  CREATE TEMP VIEW thread_profile AS SELECT *, NULL AS entry FROM main.thread_profile;
  CREATE TEMP VIEW busiest_functions (position, frame, entry, state, time_s, share) AS
    SELECT 1, frame, NULL, 'running', total, total / (SELECT total(end_s - start_s) FROM threads WHERE active)
    FROM (SELECT frame, max(thread_profile.cpu_s), sum(thread_profile.cpu_s) AS total
          FROM thread_profile JOIN threads ON threads.id = thread JOIN frames ON frames.id = frame
          WHERE active GROUP BY function, coalesce(module, file)) ORDER BY total DESC LIMIT 1;
)sql";

// It had Python's stacks, which become the first paths, and the innermost native frames, which come
// below a cut. Its samples do not tell a thread that runs from one that is queued.
constexpr const char* kCallTree = R"sql(
  CREATE TEMP TABLE own_files (path PRIMARY KEY);
  CREATE TEMP VIEW cut_path (cut) AS SELECT count(*) FROM stacks;
  CREATE TEMP VIEW call_paths (id, caller, language, function, class_name, file, line, module,
                               is_own, is_inlined) AS
    SELECT stacks.id, caller, language, function, NULL, file, line, NULL, file IN own_files, 0
      FROM stacks JOIN frames ON frames.id = frame
    UNION ALL SELECT cut, NULL, NULL, '[cut]', NULL, NULL, NULL, NULL, 0, 0 FROM cut_path
    UNION ALL SELECT cut + 1 + id, cut, language, function, NULL, file, line, module, 0, 0
      FROM frames, cut_path;
  CREATE TEMP VIEW path_times (thread, start_s, end_s, path, cpu_s, queued_s, blocked_s, samples) AS
    SELECT thread, s.start_s, s.end_s, stack, (state IS 'runnable') * weight_s * running,
           (state IS 'runnable') * weight_s * (1 - running), (state IS NOT 'runnable') * weight_s, samples
      FROM stack_samples s JOIN (SELECT id, coalesce(cpu_s / (cpu_s + queue_s), 1) AS running FROM threads)
      ON id = thread
    UNION ALL SELECT thread, end_s, end_s, cut + coalesce(1 + frame, 0), samples * period_ns / 1e9, 0, 0, samples
      FROM native_samples, cut_path WHERE thread NOT IN (SELECT thread FROM stack_samples);
  CREATE TEMP VIEW call_tree (worker, role, path, cpu_s, wall_s, samples) AS
    SELECT worker, role, path, sum(p.cpu_s), sum(p.cpu_s + queued_s + p.blocked_s), sum(samples)
    FROM path_times p JOIN threads ON threads.id = thread GROUP BY worker, role, path;
)sql";

// Its sentences were finished English. These are the places where they quote the job.
struct Quotation {
  std::string_view before, after;
  Text (*typed)(const std::string& quoted);
};
Text as_words(const std::string& words) {
  return as_arguments(words_of_line(words));
}
Text as_awaited_file(const std::string& file) {
  return contains(file, "/") ? as_path(file) : file;
}
constexpr auto kQuotations = std::to_array<Quotation>({
    {" ran `", " ...`", [](const std::string& line) { return as_command(words_of_line(line)); }},
    {" its own `", "`", as_words},
    {" of them, first '", "'; a line is ", as_words},
    {"RANK_ID must be one of: ", ".",
     [](const std::string& list) { return is_name_list(list) ? list : as_words(list); }},
    {"One of the files is ", ".", as_awaited_file},
    {"They had ", " open.", as_awaited_file},
});

Text typed_sentence(const std::string& sentence) {
  for (const auto& [before, after, typed] : kQuotations) {
    const size_t found = sentence.find(before);
    const size_t start = found + before.size();
    const size_t end = sentence.rfind(after);
    if (found == std::string::npos || end == std::string::npos || end <= start) continue;
    const std::string quoted = sentence.substr(start, end - start);
    Text middle = typed(quoted);
    if (!middle.empty()) middle.pieces[0].text = quoted;
    return sentence.substr(0, start) + middle + sentence.substr(end);
  }
  return sentence;
}

// A line that runs the job may set variables before its command.
Text typed_line(const std::string& line, bool is_runnable) {
  const Strings words = words_of_line(line);
  const Starter* starter = words.empty() ? nullptr : find_starter(base_name(words[0]));
  if (!is_runnable && (starter == nullptr || !starter->is_launcher())) return line;
  Text command = as_command({std::ranges::find_if_not(words, is_recorded_setting), words.end()});
  if (command.empty() || !line.ends_with(command.plain())) {
    command = as_command(words);
    if (!command.empty()) command.pieces[0].text = line;
  }
  return line.substr(0, line.size() - command.plain().size()) + command;
}

template <class Row>
void type_findings(const Database& database, TextWriter& texts) {
  for (const Row& row : select<Row>(database)) {
    for (const std::string& sentence : list_from_json(row.evidence))
      texts.add(typed_sentence(sentence));
    texts.add(typed_sentence(advice_in(row.fix_text, row.fix_paste)));
    if (row.fix_paste)
      texts.add(typed_line(*row.fix_paste, row.fix_command || !map_from_json(row.fix_env).empty()));
  }
}

template <class Row>
void add_if_missing(Database& database) {
  const bool exists =
      database.prepare("SELECT 1 FROM main.sqlite_schema WHERE name = ?").bind(Row::kTable).step();
  if (exists) return;
  database.execute("PRAGMA temp_store = MEMORY");
  database.execute(fmt::format("CREATE TEMP TABLE {} ({})", Row::kTable, Row::kColumns).c_str());
}

}  // namespace

void add_missing_tables(Database& database) {
  add_if_missing<row::FocusPlaces>(database);
  add_if_missing<row::Roles>(database);
  add_if_missing<row::RoleThreads>(database);
  add_if_missing<row::WaitEdges>(database);
  add_if_missing<row::Waits>(database);
  add_if_missing<row::CriticalPath>(database);
  add_if_missing<row::Replay>(database);
  add_if_missing<row::Scaling>(database);
  add_if_missing<row::Activities>(database);
  add_if_missing<row::OpenmpRegions>(database);
  add_if_missing<row::MpiPatterns>(database);
  add_if_missing<row::MpiMessages>(database);
  add_if_missing<row::Launches>(database);
  add_if_missing<row::LaunchFindings>(database);
  add_if_missing<row::Request>(database);
  add_if_missing<row::Pace>(database);
  add_if_missing<row::PaceWindows>(database);
  add_if_missing<row::PacePhases>(database);
  add_if_missing<row::SteadyGains>(database);
  add_if_missing<row::Rebindings>(database);
}

void migrate_from_version_1(Database& database) {
  database.execute(kAdditions);
  database.execute(kCallTree);
  Statement own_files = database.inserter("own_files", "path");
  for (const std::string& file :
       database.column("SELECT DISTINCT file FROM frames WHERE module IS NULL")) {
    if (catalog::is_library_file(file)) continue;
    own_files.bind(file).step();
    own_files.reset();
  }
  TextWriter texts(database);
  type_findings<row::Findings>(database, texts);
  type_findings<row::Notes>(database, texts);
  for (const row::NotMeasured& row : select<row::NotMeasured>(database))
    texts.add(typed_sentence(row.reason));
}

}  // namespace perfwrap::db
