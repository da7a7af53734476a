#include "analyzer/store/redact.h"

#include <algorithm>
#include <cstring>

#include "analyzer/store/json_text.h"
#include "analyzer/store/shell_line.h"
#include "schemas/settings.h"

namespace perfwrap::store {
namespace {

constexpr const char* kSomePath = "<path>";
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

// slow-io names a file that no table holds, so only the sentence tells where its name ends.
std::string without_awaited_file(std::string sentence) {
  for (const auto& [lead, rest] :
       {std::pair<std::string_view, std::string_view>{"One of the files is ", "."},
        {"They had ", " open."}}) {
    if (sentence.starts_with(lead) && sentence.ends_with(rest) && contains(sentence, "/"))
      return std::string(lead).append(kSomePath).append(rest);
  }
  return sentence;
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
  const std::string_view name = base_name(word);
  return name.starts_with("mpirun") || name.starts_with("mpiexec") || name == "srun" ||
         name == "prterun" || name == "torchrun" || name == "taskset" || name == "numactl" ||
         name == "env";
}

// How many words, from an option on placement to its value. 0 for any other option.
size_t placement_words(std::string_view word) {
  constexpr auto kSwitches =
      std::to_array<std::string_view>({"O", "overcommit", "oversubscribe", "exclusive", "exact",
                                       "use-hwthread-cpus", "localalloc"});
  constexpr auto kWithValue = std::to_array<std::string_view>({"n",
                                                               "np",
                                                               "N",
                                                               "c",
                                                               "ntasks",
                                                               "nodes",
                                                               "ntasks-per-node",
                                                               "cpus-per-task",
                                                               "cpu-bind",
                                                               "cpu_bind",
                                                               "mem-bind",
                                                               "hint",
                                                               "threads-per-core",
                                                               "distribution",
                                                               "mem",
                                                               "mem-per-cpu",
                                                               "mpi",
                                                               "bind-to",
                                                               "map-by",
                                                               "cpu-set",
                                                               "cpu-list",
                                                               "npernode",
                                                               "ppn",
                                                               "nproc-per-node",
                                                               "nproc_per_node",
                                                               "cpunodebind",
                                                               "membind",
                                                               "interleave",
                                                               "physcpubind"});
  const size_t dashes = word.find_first_not_of('-');
  if (dashes == 0 || dashes == std::string_view::npos) return 0;
  const std::string_view rest = word.substr(dashes);
  const std::string_view name = rest.substr(0, rest.find('='));
  const auto is_in = [](const auto& list, std::string_view each) {
    return std::find(list.begin(), list.end(), each) != list.end();
  };
  if (is_in(kSwitches, name)) return 1;
  if (is_in(kWithValue, name)) return name == rest ? 2 : 1;
  return is_in(kWithValue, rest.substr(0, 1)) && parse_integer(rest.substr(1)) ? 1 : 0;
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
  if (contains(text, "/")) {
    for (const std::string& path : paths_) replace_words(text, path, kSomePath);
    replace_paths(text);
  }
  for (const std::string& file : files_) replace_words(text, file, "<file>");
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

// Evidence quotes a launcher's line after "ran", and an argument of the user's after "its own".
std::string Redactor::quotations(std::string sentence) const {
  for (const std::string_view lead : {"ran `", "its own `"}) {
    const size_t found = sentence.find(lead);
    const size_t start = found + lead.size();
    const size_t end = sentence.rfind('`');
    if (found == std::string::npos || end < start) continue;
    const Strings words = words_of_line(sentence.substr(start, end - start));
    sentence.replace(start, end - start,
                     lead.starts_with("ran") ? join(command(words), " ") : kSomeArguments);
  }
  return sentence;
}

void Redactor::apply(Finding& finding, const Strings& recorded_command) const {
  finding.summary = text(finding.summary);
  for (std::string& each : finding.evidence) each = text(quotations(without_awaited_file(each)));
  Fix& fix = finding.fix;
  const std::string advice = text(fix.advice());
  const Strings pasted = words_of_line(fix.paste);
  Strings words;
  for (auto& [name, value] : fix.env) {
    value = text(value);
    words.push_back(join({name, value}, "="));
  }
  if (fix.command) fix.command = command(*fix.command);
  if (fix.is_runnable()) {
    const Strings& rest = fix.command ? *fix.command : recorded_command;
    words.insert(words.end(), rest.begin(), rest.end());
    fix.paste = join(words, " ");
  } else if (std::any_of(pasted.begin(), pasted.end(), starts_others)) {
    fix.paste = join(command(pasted), " ");
  } else {
    fix.paste = text(fix.paste);
  }
  fix.text = fix.paste.empty() ? advice : advice + "\n" + fix.paste;
}

void Redactor::apply(Row& row) const {
  for (auto& [name, value] : row.cells) {
    if (auto* cell = std::get_if<std::string>(&value)) {
      *cell = name == "file"     ? "<file>"
              : name == "name"   ? phase(*cell)
              : name == "module" ? text(std::string(base_name(*cell)))
                                 : text(*cell);
    }
  }
}

void Redactor::apply(Report& report) const {
  Report::Run& run = report.run;
  run.command = command(run.command);
  run.directory = kSomePath;
  run.workers = text(run.workers);
  for (std::string& setting : run.settings) setting = text(setting);
  std::map<std::string, std::string> hosts;
  if (const std::string name = host(run.host); name != run.host) hosts[run.host] = name;
  for (Report::Worker& worker : report.workers) {
    if (const std::string name = host(worker.host); name != worker.host) hosts[worker.host] = name;
  }
  const auto rename_hosts = [&](std::string& each) {
    for (const auto& [from, to] : hosts) replace_words(each, from, to);
  };
  const auto clean = [&](std::string& each) {
    rename_hosts(each);
    each = text(each);
  };
  clean(run.host);
  for (Report::Worker& worker : report.workers) {
    clean(worker.name);
    clean(worker.host);
  }
  for (Overview::Node& node : report.overview.nodes) clean(node.host);
  for (Fact& fact : report.setup) clean(fact.value = fact.without_paths.value_or(fact.value));
  for (auto* list : {&report.verdict.findings, &report.verdict.notes}) {
    for (Finding& finding : *list) {
      rename_hosts(finding.summary);
      rename_hosts(finding.fix.text);
      for (std::string& each : finding.evidence) rename_hosts(each);
      apply(finding, run.command);
    }
  }
  for (NotJudged& each : report.verdict.not_judged) clean(each.reason);
  for (Report::NotMeasured& each : report.not_measured) {
    clean(each.what);
    clean(each.reason);
  }
  Inside& inside = report.inside;
  for (Rows* rows : {&inside.mpi_sites, &inside.functions, &inside.late_workers, &inside.last_calls,
                     &inside.phases}) {
    for (Row& row : *rows) apply(row);
  }
  std::map<std::string, model::Account> ledgers;
  for (const auto& [name, account] : inside.phase_ledgers) ledgers[phase(name)].add(account);
  inside.phase_ledgers = std::move(ledgers);
  report.is_redacted = true;
}

}  // namespace perfwrap::store
