#include "analyzer/store/word_filter.h"

#include <utility>

#include "analyzer/store/json_text.h"
#include "analyzer/store/shell_line.h"
#include "common/harmless.h"
#include "common/placeholders.h"
#include "common/starters.h"
#include "common/vocabulary.h"
#include "schemas/settings.h"

namespace perfwrap::store {
namespace {

// Rules quote the values of these without their names.
constexpr std::string_view kQuotedAlone =
    " RANK_TABLE_FILE RANK_ID RANK_SIZE RANK SLURM_PROCID CUDA_VISIBLE_DEVICES ASCEND_DEVICE_ID "
    "DEVICE_ID SLURM_JOB_ID PBS_JOBID LSB_JOBID SLURM_STEP_NODELIST ";

std::string hide_for_good(std::string_view /*word*/) {
  return std::string(kHidden);
}

std::string shown_setting(std::string_view name, std::string_view value) {
  return without_placeholders(harmless_setting(name, value, hide_for_good));
}

// Not inside a longer word, so that a short title leaves the prose around it alone.
void replace_whole(std::string& text, const std::string& from, const std::string& to) {
  const auto joins = [&](size_t at) {
    return at > 0 && at < text.size() && isalnum(static_cast<uint8_t>(text[at - 1])) != 0 &&
           isalnum(static_cast<uint8_t>(text[at])) != 0;
  };
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;) {
    const bool is_whole = !joins(at) && !joins(at + from.size());
    if (is_whole) text.replace(at, from.size(), to);
    at += is_whole ? to.size() : 1;
  }
}

// Changes what stands between `lead` and the last `end` after it.
template <class Change>
void change_quotation(std::string& text, std::string_view lead, std::string_view end,
                      Change change) {
  const size_t found = text.find(lead);
  const size_t start = found + lead.size();
  const size_t stop = text.rfind(end);
  if (found != std::string::npos && stop != std::string::npos && stop > start)
    text.replace(start, stop - start, change(text.substr(start, stop - start)));
}

// A fix's line may set variables before its command.
std::string shown_line(const std::string& line, bool is_attached) {
  const Strings words = words_of_line(line);
  std::string shown;
  auto word = words.begin();
  for (; word != words.end() && is_recorded_setting(*word); ++word) {
    const std::string name = word->substr(0, word->find('='));
    shown += name + "=" + shell_quote(shown_setting(name, word->substr(name.size() + 1))) + " ";
  }
  return shown + shell_command(WordFilter::command({word, words.end()}, is_attached));
}

bool starts_launcher(const std::string& line) {
  const Strings words = words_of_line(line);
  const Starter* starter = words.empty() ? nullptr : find_starter(base_name(words[0]));
  return starter != nullptr && starter->is_launcher();
}

}  // namespace

WordFilter::WordFilter(const Database& database) {
  const auto learn = [&](const std::string& from, const std::string& to) {
    if (!from.empty() && without_placeholders(from) != to) replacements_.emplace(from, to);
  };
  for (Statement row = database.prepare("SELECT DISTINCT name, value FROM settings"); row.step();) {
    const std::string name = row.text(0);
    const std::string value = row.text(1);
    const std::string shown = shown_setting(name, value);
    learn(join({name, value}, "="), join({name, shown}, "="));
    if (!is_listed(kQuotedAlone, name)) continue;
    learn(value, shown);
    learn(shell_quote(value), shell_quote(shown));
  }
  for (Statement row = database.prepare(
           "SELECT DISTINCT command, executable FROM programs WHERE executable != ''");
       row.step();) {
    const Strings words = list_from_json(row.text(0));
    if (words.empty()) continue;
    const std::string& title = words[0];
    const std::string shown = harmless_arguments({title}, row.text(1), hide_for_good)[0];
    learn(std::string(base_name(title)), without_placeholders(base_name(shown)));
  }
  if (Statement row = database.prepare("SELECT attached_pid FROM run"); row.step())
    is_attached_ = !row.is_null(0);
}

Strings WordFilter::command(const Strings& words, bool is_attached) {
  Strings shown = harmless_command(words, is_attached, hide_for_good);
  for (std::string& word : shown) word = without_placeholders(word);
  return shown;
}

std::string WordFilter::text(std::string text) const {
  change_quotation(text, " ran `", " ...`",
                   [](const std::string& line) { return shown_line(line, false); });
  change_quotation(text, " its own `", "`", [](const std::string& option) {
    const Strings shown = command(words_of_line("program " + option));
    return join({shown.begin() + 1, shown.end()}, " ");
  });
  change_quotation(text, "RANK_ID must be one of: ", ".", [](const std::string& list) {
    return is_name_list(list) ? list : std::string(kHidden);
  });
  change_quotation(text, " of them, first '", "'; a line is ", harmless_mark_line);
  for (const auto& [from, to] : replacements_) replace_whole(text, from, to);
  return without_placeholders(text);
}

Fix WordFilter::fix(Fix fix) const {
  const std::string advice = text(fix.advice());
  const bool repeats = fix.advice() != fix.text;
  fix.paste = fix.is_runnable() || starts_launcher(fix.paste) ? shown_line(fix.paste, is_attached_)
                                                              : text(fix.paste);
  fix.text = repeats ? advice + "\n" + fix.paste : advice;
  if (fix.command) fix.command = command(*fix.command, is_attached_);
  for (auto& [name, value] : fix.env) value = shown_setting(name, value);
  return fix;
}

void WordFilter::apply(Report& report) const {
  report.run.command = command(report.run.command, is_attached_);
  // A fix is filtered whole, and what is hidden once must not be read again.
  std::vector<std::pair<Finding*, Fix>> fixes;
  for (auto* list : {&report.verdict.findings, &report.verdict.notes}) {
    for (Finding& finding : *list)
      fixes.emplace_back(&finding, fix(std::exchange(finding.fix, {})));
  }
  change_texts(report, [&](const std::string& each) { return text(each); });
  for (auto& [finding, shown] : fixes) finding->fix = std::move(shown);
}

}  // namespace perfwrap::store
