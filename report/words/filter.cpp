#include "report/words/filter.h"

#include "privacy/harmless.h"
#include "privacy/placeholders.h"
#include "report/db/json_text.h"

namespace perfwrap::db {
namespace {

// Rules quote the values of these without their names.
constexpr std::string_view kQuotedAlone =
    " RANK_TABLE_FILE RANK_ID RANK_SIZE RANK SLURM_PROCID CUDA_VISIBLE_DEVICES ASCEND_DEVICE_ID "
    "DEVICE_ID SLURM_JOB_ID PBS_JOBID LSB_JOBID SLURM_STEP_NODELIST ";

std::string hide_for_good(std::string_view /*word*/) {
  return std::string(kHidden);
}

// Not inside a longer word, so that a short title leaves the prose around it alone.
bool splits_no_word(const std::string& text, size_t start, size_t end) {
  const auto joins = [&](size_t at) {
    return at > 0 && at < text.size() && isalnum(static_cast<uint8_t>(text[at - 1])) != 0 &&
           isalnum(static_cast<uint8_t>(text[at])) != 0;
  };
  return !joins(start) && !joins(end);
}

std::string shown_setting(std::string_view name, std::string_view value) {
  return without_placeholders(harmless_setting(name, value, hide_for_good));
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
  for (const auto& [from, to] : replacements_) replace_whole(text, from, to, splits_no_word);
  return without_placeholders(text);
}

void WordFilter::operator()(Piece& piece) const {
  if (piece.kind == TextKind::Command) {
    piece.set_words(command(piece.words, is_attached_));
  } else if (piece.kind == TextKind::Argument) {
    piece.words.insert(piece.words.begin(), "program");
    const Strings shown = command(piece.words);
    piece.set_words({shown.begin() + 1, shown.end()});
  } else {
    piece.text = text(piece.text);
  }
}

}  // namespace perfwrap::db
