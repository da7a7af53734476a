#include "report/words/redact.h"

#include <algorithm>
#include <cstring>

#include "report/db/json_text.h"

#include "catalog/programs.h"
#include "catalog/settings.h"
#include "catalog/starters.h"

namespace perfwrap::db {
namespace {

constexpr const char* kSomePath = "<path>";
constexpr const char* kSomeFile = "<file>";
constexpr const char* kSomeUser = "<user>";
constexpr const char* kSomeArguments = "<arguments>";

bool is_word_letter(char c) {
  return isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

void replace_words(std::string& text, const std::string& word, std::string_view with) {
  for (size_t at = 0; !word.empty() && (at = text.find(word, at)) != std::string::npos;) {
    const size_t end = at + word.size();
    const bool is_whole =
        (at == 0 || !is_word_letter(text[at - 1])) && !is_word_letter(text.c_str()[end]);
    const bool is_placeholder = at > 0 && text[at - 1] == '<' && text.c_str()[end] == '>';
    if (is_whole && !is_placeholder) text.replace(at, word.size(), with);
    at += is_whole && !is_placeholder ? with.size() : 1;
  }
}

// Those of the system's settings are the same for everyone.
bool is_system_path(std::string_view path) {
  return path.starts_with("/proc/") || path.starts_with("/dev/infiniband") ||
         path.starts_with("/sys/class/") || path == "/dev/shm" ||
         path == "/etc/security/limits.conf";
}

// If a quote opens just before `start`. A shell writes a quote inside quotes as '\''.
size_t end_of_quotes(std::string_view text, size_t start) {
  if (text.substr(0, start).ends_with(kSomePath)) start -= strlen(kSomePath);
  if (start == 0 || !contains("'\"", text.substr(start - 1, 1))) return std::string_view::npos;
  constexpr std::string_view kInnerQuote = R"('\'')";
  size_t end = text.find(text[start - 1], start);
  while (end != std::string_view::npos && text.substr(end).starts_with(kInnerQuote))
    end = text.find('\'', end + kInnerQuote.size());
  return end;
}

// Whatever else starts like a path.
void replace_paths(std::string& text) {
  for (size_t at = 0; (at = text.find('/', at)) != std::string::npos; ++at) {
    size_t start = at;
    while (start > 0 && contains(".~", text.substr(start - 1, 1))) --start;
    size_t end = std::min(text.find_first_of(" \n'\"`", at), text.size());
    // One with blanks is quoted, and ends with its quotes.
    if (const size_t closing = end_of_quotes(text, start); closing != std::string::npos)
      end = closing;
    while (end > at && contains(".,;:)", text.substr(end - 1, 1))) --end;
    const bool follows_path = std::string_view(text).substr(0, start).ends_with(kSomePath);
    if ((start > 0 && is_word_letter(text[start - 1])) || end - at < 2 ||
        (!follows_path && is_system_path(std::string_view(text).substr(at, end - at))))
      continue;
    text.replace(start, end - start, follows_path ? "" : kSomePath);
    at = start;
  }
}

bool is_setting(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() < word.size() && std::all_of(name.begin(), name.end(), is_word_letter);
}

bool starts_others(std::string_view word) {
  return catalog::starts_ranks(word) || catalog::is_binding_tool(base_name(word)) ||
         base_name(word) == "env";
}

// How many words, from an option on placement to its value. 0 for any other option.
size_t placement_words(std::string_view word) {
  const size_t dashes = word.find_first_not_of('-');
  if (dashes == 0 || dashes == std::string_view::npos) return 0;
  const std::string_view rest = word.substr(dashes);
  const std::string_view name = rest.substr(0, rest.find('='));
  if (is_listed(kPlacementSwitches, name)) return 1;
  if (is_listed(kPlacementValues, name)) return name == rest ? 2 : 1;
  return is_listed(kPlacementValues, rest.substr(0, 1)) && parse_integer(rest.substr(1)) ? 1 : 0;
}

}  // namespace

Redactor::Redactor(const Database& database) {
  for (Statement row = database.prepare("SELECT user FROM run WHERE user != ''"); row.step();)
    users_.insert(row.text(0));
  for (Statement row = database.prepare(
           "SELECT directory FROM run UNION SELECT executable FROM programs UNION SELECT path FROM "
           "cgroups UNION SELECT path FROM libraries UNION SELECT mount FROM storage_waits UNION "
           "SELECT source FROM storage_waits UNION SELECT module FROM frames UNION SELECT module "
           "FROM mpi_sites");
       row.step();) {
    learn_path(row.text(0));
  }
  // A script's name is an argument of its interpreter.
  for (Statement row =
           database.prepare("SELECT file FROM frames UNION SELECT file FROM mpi_sites UNION SELECT "
                            "value FROM settings WHERE name = 'RANK_TABLE_FILE'");
       row.step();) {
    learn_path(row.text(0));
    if (contains(base_name(row.text(0)), ".")) files_.emplace(base_name(row.text(0)));
  }
  for (Statement row = database.prepare("SELECT DISTINCT command FROM programs"); row.step();) {
    const Strings words = list_from_json(row.text(0));
    if (!words.empty()) programs_.emplace(base_name(words[0]));
    for (const std::string& word : words) {
      if (word.starts_with('/')) learn_path(word);
    }
  }
  for (Statement row = database.prepare("SELECT host FROM run UNION SELECT host FROM nodes");
       row.step();) {
    if (const std::string shown = host(row.text(0)); shown != row.text(0))
      hosts_[row.text(0)] = shown;
  }
  std::sort(paths_.begin(), paths_.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a < b;
  });
  paths_.erase(std::unique(paths_.begin(), paths_.end()), paths_.end());
}

void Redactor::learn_path(const std::string& path) {
  if (path.size() < 2 || !contains(path, "/") || path == "/dev/shm" || path == "/dev") return;
  paths_.push_back(path);
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() > 1 && parts[0] == "home") users_.emplace(parts[1]);
}

std::string Redactor::text(std::string text) const {
  for (const auto& [name, shown] : hosts_) replace_words(text, name, shown);
  if (contains(text, "/")) {
    for (const std::string& path : paths_) replace_words(text, path, kSomePath);
    replace_paths(text);
  }
  for (const std::string& file : files_) replace_words(text, file, kSomeFile);
  for (const std::string& user : users_) replace_words(text, user, kSomeUser);
  return text;
}

// Laptops are often named after their owners, as in "Anns-ThinkPad".
std::string Redactor::host(std::string name) const {
  for (const std::string& user : users_) {
    const char* found = user.size() > 2 ? strcasestr(name.c_str(), user.c_str()) : nullptr;
    if (found != nullptr && !contains(name, kSomeUser))
      name.replace(found - name.c_str(), user.size(), kSomeUser);
  }
  return name;
}

Strings Redactor::command(const Strings& words) const {
  Strings kept;
  const auto leave_out = [&] {
    if (kept.empty() || kept.back() != kSomeArguments) kept.emplace_back(kSomeArguments);
  };
  bool in_launcher = false;
  // An unknown word may be an option's value, or a script. What follows may then be the script's.
  bool in_doubt = false;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const std::string name(base_name(word));
    const size_t option_words = in_launcher && !in_doubt ? placement_words(word) : 0;
    const bool is_bare = !word.starts_with('-') && !is_setting(word);
    if (!in_doubt && is_bare && starts_others(word)) {
      in_launcher = true;
      kept.push_back(text(name));
    } else if (!in_doubt && is_recorded_setting(word)) {
      kept.push_back(text(word));
    } else if (option_words > 0 && at + option_words <= words.size()) {
      kept.push_back(text(word));
      if (option_words == 2) kept.push_back(text(words[++at]));
    } else if (is_bare && ((!in_launcher && !in_doubt) || programs_.contains(name))) {
      kept.push_back(text(name));
      if (at + 1 < words.size()) leave_out();
      break;
    } else {
      in_doubt = in_doubt || is_bare || !in_launcher;
      leave_out();
    }
  }
  return kept;
}

// A path in it may hold blanks, so all goes from its start on. Where a relative one starts cannot
// be told.
std::string Redactor::phase(const std::string& name) const {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return text(name);
  const size_t word = name.rfind(' ', slash) + 1;
  const bool starts_here = name.find_first_not_of(".~", word) == slash;
  return text(name.substr(0, starts_here ? word : 0) + kSomePath);
}

void Redactor::apply(Piece& piece) const {
  switch (piece.kind) {
    case TextKind::Prose:
      break;
    case TextKind::Value:
      piece.text = text(piece.text);
      break;
    case TextKind::Host:
      piece.text = text(host(piece.text));
      break;
    case TextKind::Path:
      if (piece.text != "/" && !is_system_path(piece.text)) piece.text = kSomePath;
      break;
    case TextKind::FileName:
      piece.text = kSomeFile;
      break;
    case TextKind::Argument:
      piece.set_words({kSomeArguments});
      break;
    case TextKind::Command:
      // What stands for the arguments is not to be quoted.
      piece.words = command(piece.words);
      piece.text = join(piece.words, " ");
  }
}

void Redactor::apply(Row& row) const {
  for (auto& [name, value] : row.cells) {
    if (auto* cell = std::get_if<std::string>(&value)) {
      *cell = name == "file"     ? kSomeFile
              : name == "name"   ? phase(*cell)
              : name == "module" ? text(std::string(base_name(*cell)))
                                 : text(*cell);
    }
  }
}

void Redactor::apply(Report& report) const {
  report.run.directory = kSomePath;
  for (Fact& fact : report.setup) fact.value = fact.without_paths.value_or(fact.value);
  each_piece(report, [&](Piece& piece) { apply(piece); });
  Inside& inside = report.inside;
  for (Rows* rows : {&inside.mpi_sites, &inside.functions, &inside.phases}) {
    for (Row& row : *rows) apply(row);
  }
  std::map<std::string, model::Account> ledgers;
  for (const auto& [name, account] : inside.phase_ledgers) ledgers[phase(name)].add(account);
  inside.phase_ledgers = std::move(ledgers);
  report.is_redacted = true;
}

}  // namespace perfwrap::db
