#include "privacy/harmless.h"

#include <algorithm>

#include "catalog/vocabulary.h"
#include "privacy/placeholders.h"
#include "privacy/secrets.h"

namespace perfwrap {
namespace {

// Their values name hosts, interfaces, partitions or jobs.
constexpr std::string_view kNamingSettings =
    " GLOO_SOCKET_IFNAME NCCL_SOCKET_IFNAME OMPI_MCA_btl_tcp_if_include UCX_NET_DEVICES RANK_ID "
    "PBS_JOBID SLURMD_NODENAME SLURM_JOB_NODELIST SLURM_JOB_PARTITION SLURM_STEP_NODELIST ";

// What the rule debug-left-on looks for in PROFILING_OPTIONS, the longest first.
constexpr auto kProfilingWords = std::to_array<std::string_view>(
    {R"(training_trace" : "off)", R"(training_trace": "off)", R"(training_trace":"off)",
     "training_trace", "task_trace", "fp_point", "bp_point"});

std::string harmless_profiling_options(std::string_view value, const Hide& hide) {
  std::string kept;
  size_t done = 0;
  for (size_t at = 0; at < value.size(); ++at) {
    const auto* word = std::ranges::find_if(
        kProfilingWords, [&](auto each) { return value.substr(at).starts_with(each); });
    if (at < done || word == kProfilingWords.end()) continue;
    const std::string_view between = value.substr(done, at - done);
    kept.append(between == ":" ? ":" : hide_once(between, hide)).append(*word);
    done = at + word->size();
  }
  return kept + hide_once(value.substr(done), hide);
}

// One transport or device that is not known must not hide the others from the rules.
std::string harmless_items(std::string_view list, const Hide& hide) {
  std::string kept;
  for (size_t at = 0; at <= list.size();) {
    const std::string_view item = list.substr(at, list.find(',', at) - at);
    kept.append(at > 0 ? "," : "").append(is_keyword_list(item) ? item : hide_once(item, hide));
    at += item.size() + 1;
  }
  return kept;
}

// Without a byte-order mark or a comment, and with plain blanks.
std::string plain(std::string_view line) {
  std::string text(line);
  for (const std::string_view odd : {"\xef\xbb\xbf", "\xc2\xa0", "\t"}) {
    for (size_t at = 0; (at = text.find(odd, at)) != std::string::npos;)
      text.replace(at, odd.size(), " ");
  }
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '#' && (at == 0 || text[at - 1] == ' ')) text.resize(at);
  }
  return std::string(trim(text));
}

void keep_harmless_settings(Strings& settings, const Hide& hide) {
  for (std::string& entry : settings) {
    const size_t equals = entry.find('=');
    if (equals == std::string::npos) continue;
    const std::string_view whole = entry;
    entry = entry.substr(0, equals + 1) +
            harmless_setting(whole.substr(0, equals), whole.substr(equals + 1), hide);
  }
}

}  // namespace

std::string hide_once(std::string_view text, const Hide& hide) {
  return text.empty() || text == kMasked || has_placeholder(text) ? std::string(text) : hide(text);
}

std::string harmless_setting(std::string_view name, std::string_view value, const Hide& hide) {
  if (is_keyword_list(value) || has_placeholder(value)) return std::string(value);
  std::string masked = without_secrets({std::string(value)})[0];
  if (is_listed(kNamingSettings, name) && is_name_list(masked)) return masked;
  if (name == "PROFILING_OPTIONS") return harmless_profiling_options(masked, hide);
  // A rule tells the user of a script with Windows line ends.
  if (masked.ends_with('\r')) return hide_once(masked.substr(0, masked.size() - 1), hide) + '\r';
  const bool is_list = std::ranges::all_of(masked, [](char letter) {
    return isalnum(static_cast<uint8_t>(letter)) != 0 || contains(",^_-", {&letter, 1});
  });
  return is_list ? harmless_items(masked, hide) : hide_once(masked, hide);
}

std::string harmless_thread_name(std::string_view name) {
  const auto is_made_up = [](std::string_view word) {
    const auto has = [&](int (*kind)(int)) {
      return std::ranges::any_of(word, [&](uint8_t c) { return kind(c) != 0; });
    };
    // Threads are numbered at the end, as in CPUWorker12.
    word = word.substr(0, word.find_last_not_of("0123456789#-_./") + 1);
    return has(isdigit) && has(isupper) && has(islower);
  };
  constexpr size_t kLongestIndex = 3;
  std::string_view before;
  for (size_t at = 0; at < name.size();) {
    const std::string_view word = name.substr(at, name.find_first_of(" =:@", at) - at);
    const bool is_value = at > 0 && (contains("=@", name.substr(at - 1, 1)) ||
                                     before.starts_with('-') || suggests_secret(before));
    // As in "GC Thread#0", "Thread-1 (load)" and "worker 3".
    const bool is_label = at == 0 || word.empty() || word == kHidden || word.starts_with('(') ||
                          (word.size() <= kLongestIndex && is_number(word)) ||
                          (isupper(static_cast<uint8_t>(word[0])) != 0 &&
                           word.substr(0, word.find('#')).find_first_of("0123456789") == word.npos);
    if (is_value || !is_label || is_made_up(word))
      return std::string(name.substr(0, at)).append(kHidden);
    if (!word.empty()) before = word;
    at += word.size() + 1;
  }
  return std::string(name);
}

std::string harmless_mark_line(std::string_view line) {
  std::string text = plain(line);
  bool has_verb = false;
  for (size_t at = 0; (at = text.find_first_not_of(' ', at)) != std::string::npos;) {
    const std::string word = lower_case(text.substr(at, text.find(' ', at) - at));
    if (!has_verb && (word == "begin" || word == "end")) break;
    // One letter too many or too few is a typing error, which the report should show.
    const bool is_verb =
        !has_verb && (is_listed(" ste step wor work begi ", word) ||
                      is_listed(" step work begin end ", word.substr(0, word.size() - 1)));
    if (!is_verb &&
        word.find_first_not_of(has_verb ? "0123456789.,+-e" : "@0123456789") != word.npos)
      return text.substr(0, at).append(kHidden);
    has_verb = has_verb || is_verb;
    at += word.size();
  }
  return text;
}

void keep_harmless(spool::Record& record, const Hide& hide) {
  if (auto* program = std::get_if<spool::Program>(&record)) {
    program->arguments = harmless_arguments(program->arguments, program->executable, hide);
    keep_harmless_settings(program->settings, hide);
  } else if (auto* launch = std::get_if<spool::Launch>(&record)) {
    launch->command = harmless_command(launch->command, launch->attached_pid != 0, hide);
    keep_harmless_settings(launch->settings, hide);
  } else if (auto* table = std::get_if<spool::RankTable>(&record)) {
    table->path = harmless_setting("RANK_TABLE_FILE", table->path, hide);
    table->text = harmless_rank_table(table->text, hide);
  } else if (auto* thread = std::get_if<spool::Thread>(&record)) {
    thread->name = harmless_thread_name(thread->name);
  } else if (auto* line = std::get_if<spool::MarkLine>(&record)) {
    line->text = harmless_mark_line(line->text);
  } else if (auto* neighbour = std::get_if<spool::Neighbour>(&record)) {
    neighbour->name = harmless_thread_name(neighbour->name);
  }
}

}  // namespace perfwrap
