#include "report/words/redact.h"

#include <algorithm>
#include <cstring>

#include "catalog/programs.h"
#include "catalog/settings.h"
#include "catalog/starters.h"
#include "report/db/json_text.h"

namespace perfwrap::db {
namespace {

constexpr const char* kSomePath = "<path>";
constexpr const char* kSomeFile = "<file>";
constexpr const char* kSomeUser = "<user>";
constexpr const char* kSomeArguments = "<arguments>";

bool is_word_letter(char c) {
  return isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// Not inside a longer word, and not the "user" of a "<user>".
bool stands_alone(const std::string& text, size_t start, size_t end) {
  const char before = start > 0 ? text[start - 1] : ' ';
  const char after = text.c_str()[end];
  return !is_word_letter(before) && !is_word_letter(after) && !(before == '<' && after == '>');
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
  return name.size() < word.size() && std::ranges::all_of(name, is_word_letter);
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
  for (const std::string& user : database.column("SELECT user FROM run WHERE user != ''"))
    users_.insert(user);
  for (const std::string& path : database.column(
           "SELECT directory FROM run UNION SELECT executable FROM programs UNION SELECT path FROM "
           "cgroups UNION SELECT path FROM libraries UNION SELECT mount FROM storage_waits UNION "
           "SELECT source FROM storage_waits UNION SELECT module FROM frames UNION SELECT module "
           "FROM mpi_sites"))
    learn_path(path);
  // A script's name is an argument of its interpreter.
  for (const std::string& file :
       database.column("SELECT file FROM frames UNION SELECT file FROM mpi_sites UNION SELECT "
                       "value FROM settings WHERE name = 'RANK_TABLE_FILE'")) {
    learn_path(file);
    if (contains(base_name(file), ".")) files_.emplace(base_name(file));
  }
  for (const std::string& json : database.column("SELECT DISTINCT command FROM programs")) {
    const Strings words = list_from_json(json);
    if (!words.empty()) programs_.emplace(base_name(words[0]));
    for (const std::string& word : words) {
      if (word.starts_with('/')) learn_path(word);
    }
  }
  for (const auto& name : database.column("SELECT host FROM run UNION SELECT host FROM nodes")) {
    if (const std::string shown = host(name); shown != name) hosts_[name] = shown;
  }
}

void Redactor::learn_path(const std::string& path) {
  if (path.size() < 2 || !contains(path, "/") || path == "/dev/shm" || path == "/dev") return;
  paths_.insert(path);
  const std::vector<std::string_view> parts = split(path, '/');
  if (parts.size() > 1 && parts[0] == "home") users_.emplace(parts[1]);
}

std::string Redactor::text(std::string text) const {
  for (const auto& [name, shown] : hosts_) replace_whole(text, name, shown, stands_alone);
  if (contains(text, "/")) {
    for (const std::string& path : paths_) replace_whole(text, path, kSomePath, stands_alone);
    replace_paths(text);
  }
  for (const std::string& file : files_) replace_whole(text, file, kSomeFile, stands_alone);
  for (const std::string& user : users_) replace_whole(text, user, kSomeUser, stands_alone);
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
  for (Rows* rows :
       {&inside.mpi_sites, &inside.mpi_patterns, &inside.openmp_regions, &inside.functions,
        &inside.busiest, &inside.all_functions, &inside.phases, &inside.pace_phases}) {
    for (Row& row : *rows) apply(row);
  }
  if (inside.pace) apply(*inside.pace);
  for (CallTree* tree : {&report.overview.cpu_time, &report.overview.wall_time}) {
    for (TreeFunction& function : tree->functions) {
      function.name = text(function.name);
      function.module = text(std::string(base_name(function.module)));
      if (!function.file.empty()) function.file = kSomeFile;
    }
  }
  std::map<std::string, model::Account> ledgers;
  for (const auto& [name, account] : inside.phase_ledgers) ledgers[phase(name)].add(account);
  inside.phase_ledgers = std::move(ledgers);
  report.is_redacted = true;
}

}  // namespace perfwrap::db
