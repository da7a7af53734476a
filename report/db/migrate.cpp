#include "report/db/migrate.h"

#include "base/shell_line.h"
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
  CREATE TEMP VIEW steps AS SELECT *, 1 AS count FROM main.steps;
  CREATE TEMP VIEW phase_spans AS SELECT *, 1 AS count, end_s - start_s AS time_s FROM main.phase_spans;
  CREATE TEMP VIEW known_names (is_call_site, module, module_bytes, module_modified_s,
                                module_offset, function, file, line, follows_pause) AS
    SELECT 0, module, NULL, NULL, module_offset, function, file, line, 0 FROM frames
      WHERE module IS NOT NULL
    UNION SELECT 1, module, NULL, NULL, module_offset, caller, file, line, 0 FROM mpi_sites
      WHERE module IS NOT NULL;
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

}  // namespace

void migrate_from_version_1(Database& database) {
  database.execute(kAdditions);
  TextWriter texts(database);
  type_findings<row::Findings>(database, texts);
  type_findings<row::Notes>(database, texts);
  for (const row::NotMeasured& row : select<row::NotMeasured>(database))
    texts.add(typed_sentence(row.reason));
}

}  // namespace perfwrap::db
