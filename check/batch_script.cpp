#include "check/batch_script.h"

#include <fmt/core.h>
#include <utility>

#include "catalog/launcher_options.h"

namespace perfwrap::check {
namespace {

constexpr std::string_view kDirective = "#SBATCH";
constexpr const char* kFileRule = "file-format";
constexpr const char* kDirectiveRule = "directive";

// A cluster's plugins and newer versions add others.
constexpr std::string_view kSbatchOptions =
    " account array bb bbf begin burst-buffer chdir cluster-constraint clusters comment "
    "constraint container container-id contiguous core-spec cores-per-socket cpu-freq "
    "cpus-per-gpu cpus-per-task deadline delay-boot dependency distribution error exclude "
    "exclusive export export-file extra extra-node-info get-user-env gid gpu-bind gpu-freq gpus "
    "gpus-per-node gpus-per-socket gpus-per-task gres gres-flags help hint hold ignore-pbs "
    "input job-name licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu "
    "mincpus network nice no-kill no-requeue nodefile nodelist nodes ntasks ntasks-per-core "
    "ntasks-per-gpu ntasks-per-node ntasks-per-socket oom-kill-step output overcommit "
    "oversubscribe parsable partition power prefer priority profile propagate qos quiet reboot "
    "requeue reservation resv-ports segment signal sockets-per-node spread-job stepmgr switches "
    "tasks-per-node thread-spec threads-per-core time time-min tmp tres-bind tres-per-task uid "
    "usage use-min-nodes verbose version wait wckey wrap ";

struct LookAlike {
  std::string_view letter;
  char meant;
  const char* name;
};
constexpr auto kLookAlikes = std::to_array<LookAlike>({
    {"\u2013", '-', "an en dash"},
    {"\u2014", '-', "an em dash"},
    {"\u2212", '-', "a minus sign"},
    {"\u2010", '-', "a typographic hyphen"},
    {"\u2011", '-', "a typographic hyphen"},
    {"\u00a0", ' ', "a no-break space"},
    {"\u201c", '"', "a curly quote"},
    {"\u201d", '"', "a curly quote"},
    {"\u2018", '\'', "a curly quote"},
    {"\u2019", '\'', "a curly quote"},
});

const LookAlike* look_alike_at(std::string_view text) {
  const auto* found = std::ranges::find_if(
      kLookAlikes, [&](const LookAlike& each) { return text.starts_with(each.letter); });
  return found != kLookAlikes.end() ? found : nullptr;
}

// sbatch has quotes, but no variables, and a # starts a comment even within a word.
Strings directive_words(std::string_view text, bool* ends_in_quote = nullptr) {
  Strings words;
  bool is_in_word = false;
  char quote = 0;
  for (size_t at = 0; at < text.size() && (quote != 0 || text[at] != '#'); ++at) {
    const char letter = text[at];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    if (quote != 0 ? letter == quote : letter == '"' || letter == '\'') {
      quote = quote != 0 ? '\0' : letter;
    } else {
      words.back() += letter == '\\' && at + 1 < text.size() ? text[++at] : letter;
    }
  }
  if (ends_in_quote != nullptr) *ends_in_quote = quote != 0;
  return words;
}

class ScriptReader {
 public:
  ScriptReader(std::string text, const std::string& path)
      : script_{std::move(text), {"sbatch"}}, path_(shell_quote(path)) {}

  BatchScript read() {
    if (!mend_encoding()) return {"", {"sbatch"}, script_.problems};
    if (!script_.text.starts_with("#!")) {
      add(kFileRule, 1, "The first line does not start with #!, so sbatch refuses the script.",
          launch_fix("Make this the very first line:", "#!/bin/bash"));
    }
    int number = 0;
    for (const std::string_view line : lines_of(script_.text)) read_line(line, ++number);
    return std::move(script_);
  }

 private:
  void add(const char* rule, int line, const std::string& summary, const Fix& fix,
           bool is_error = true) {
    script_.problems.push_back({{rule, summary, {}, fix, is_error}, line});
  }

  // Returns whether there is a text to go on with.
  bool mend_encoding() {
    std::string& text = script_.text;
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
      add(kFileRule, 1, "The file is saved as UTF-16, which sbatch cannot read.",
          launch_fix("Save it as UTF-8, without a byte-order mark."));
      return false;
    }
    if (text.find('\0') != std::string::npos || trim(text).empty()) {
      add(kFileRule, 1,
          trim(text).empty() ? "The file is empty." : "The file is no text: it has NUL bytes.",
          launch_fix("Name the script that you give to sbatch."));
      return false;
    }
    if (const std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) {
      add(kFileRule, 1,
          "The file starts with an invisible byte-order mark, so sbatch does not see the #! and "
          "refuses it.",
          launch_fix("Save it as UTF-8 without that mark, or run:",
                     R"(sed -i '1s/^\xEF\xBB\xBF//' -- )" + path_));
      text.erase(0, mark.size());
    }
    if (const size_t at = text.find("\r\n"); at != std::string::npos) {
      add(kFileRule, 1 + static_cast<int>(std::count(text.data(), text.data() + at, '\n')),
          "The file has Windows line ends (CRLF), which sbatch refuses.",
          launch_fix("Save it with Unix line ends, or run:", R"(sed -i 's/\r$//' -- )" + path_));
      std::erase(text, '\r');
    } else if (contains(text, "\r") && !contains(trim(text), "\n")) {
      add(kFileRule, 1,
          "The file's lines end with carriage returns alone, so it reads as one line.",
          launch_fix("Save it with Unix line ends."));
      std::ranges::replace(text, '\r', '\n');
    }
    return true;
  }

  void read_line(std::string_view typed, int number) {
    const std::string line = without_look_alikes(typed);
    const std::string_view content = trim(line);
    if (!trim(typed).empty() && !trim(typed).starts_with('#') && first_command_ == 0)
      first_command_ = number;
    if (!content.starts_with(kDirective)) {
      has_heredoc_ = has_heredoc_ || (!content.starts_with('#') && contains(content, "<<"));
      // "# SBATCH" and "##SBATCH" are how people turn one off.
      if (lower_case(content).starts_with("#sbatch -"))
        add(kDirectiveRule, number, "sbatch takes this for a comment, since it is not in capitals.",
            launch_fix("Write #SBATCH."));
      return;
    }
    if (first_command_ != 0 && first_command_ != number) {
      // Such lines may be those of another script, which this one writes.
      if (!has_heredoc_) {
        add(kDirectiveRule, number,
            fmt::format("sbatch ignores this directive, since it comes after the first command, on "
                        "line {}.",
                        first_command_),
            launch_fix(fmt::format("Move it above line {}.", first_command_)));
      }
      return;
    }
    if (!typed.starts_with(kDirective)) {
      add(kDirectiveRule, number, "sbatch ignores this directive, since it is indented.",
          launch_fix("Start the line with #SBATCH."));
      return;
    }
    read_directive(typed.substr(kDirective.size()), number);
  }

  void check_options(const Strings& words, const catalog::LauncherOptions& options, int number) {
    for (const char* name :
         {"n", "ntasks", "c", "cpus-per-task", "N", "nodes", "ntasks-per-node"}) {
      const std::string value = options.find({name}).value_or("1");
      if (value.empty() || isdigit(static_cast<unsigned char>(value[0])) != 0 ||
          value.starts_with('='))
        continue;
      add(kDirectiveRule, number,
          fmt::format("{}{} needs a number, but gets {}.", name[1] == 0 ? "-" : "--", name,
                      shell_quote(value)),
          launch_fix("Give it one. An option's long name starts with two hyphens."));
    }
    for (const std::string& word : words) {
      // sbatch takes the start of a name for the name.
      const std::string name = word.substr(0, word.find('='));
      if (!name.starts_with("--") || contains(kSbatchOptions, " " + name.substr(2)) ||
          name.starts_with("--container"))
        continue;
      add(kDirectiveRule, number,
          fmt::format("{} is none of sbatch's own options.", shell_quote(name)),
          launch_fix("Check its spelling, unless your cluster adds it."), false);
    }
  }

  void read_directive(std::string_view typed, int number) {
    bool ends_in_quote = false;
    const Strings typed_words = directive_words(typed, &ends_in_quote);
    if (ends_in_quote)
      return add(kDirectiveRule, number, "A quote is never closed, so sbatch refuses the script.",
                 launch_fix("Close it, or put the whole value in the other kind of quotes."));
    const Strings words = directive_words(without_look_alikes(typed));
    Strings line = {"sbatch"};
    line.insert(line.end(), words.begin(), words.end());
    for (const std::string& word : typed_words) {
      const std::string name = look_alike_in(word);
      const std::string meant = without_look_alikes(word);
      // A job's name may well have a dash in it.
      const bool is_fatal = (meant.starts_with('-') && !word.starts_with(meant.substr(0, 2))) ||
                            contains(name, "space");
      if (name.empty() || (!is_fatal && !contains(word, "\u201c") && !contains(word, "\u2018")))
        continue;
      add(kDirectiveRule, number,
          fmt::format("{} has {}, as pasted from a web page or a document{}.", shell_quote(word),
                      name, is_fatal ? ", so sbatch cannot read the option" : ""),
          launch_fix("Type the line again:",
                     std::string(kDirective) + " " + std::string(trim(without_look_alikes(typed)))),
          is_fatal);
      break;
    }
    const catalog::LauncherOptions options(catalog::Launcher::Srun, line);
    const size_t end = options.program_at();
    check_options({line.begin() + 1, line.begin() + static_cast<ptrdiff_t>(end)}, options, number);
    // An option that is not known here may take the next word for its value.
    const bool may_be_value =
        end > 1 && line[end - 1].starts_with("--") && !contains(line[end - 1], "=");
    if (end < line.size() && (!may_be_value || line[end].starts_with('=')) &&
        line[end] != "hetjob" && line[end] != "packjob") {
      add(kDirectiveRule, number,
          fmt::format("{} is no option, so sbatch refuses the script.", shell_quote(line[end])),
          launch_fix("Write --option=value without blanks, and put a # before any comment."));
    }
    if (std::ranges::any_of(words, [](const std::string& word) { return contains(word, "$"); })) {
      add(kDirectiveRule, number,
          "sbatch does not expand variables in directives, and takes the $ as it is.",
          launch_fix("Write the value out, or give the option on sbatch's command line."), false);
    }
    script_.options.insert(script_.options.end(), line.begin() + 1,
                           line.begin() + static_cast<ptrdiff_t>(end));
    if (words == Strings{"hetjob"} || words == Strings{"packjob"})
      script_.options.emplace_back("--hetjob");
  }

  BatchScript script_;
  std::string path_;
  int first_command_ = 0;
  bool has_heredoc_ = false;
};

}  // namespace

std::string look_alike_in(std::string_view word) {
  for (size_t at = 0; at < word.size(); ++at) {
    if (const LookAlike* found = look_alike_at(word.substr(at))) return found->name;
  }
  return "";
}

std::string without_look_alikes(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const LookAlike* found = look_alike_at(text);
    if (found == nullptr) {
      out += text[0];
      text.remove_prefix(1);
      continue;
    }
    text.remove_prefix(found->letter.size());
    // A word processor makes one dash of the two before a long option.
    const bool is_long = found->meant == '-' &&
                         (out.empty() || out.back() == ' ' || out.back() == '\t') &&
                         text.size() > 1 && isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                         isalpha(static_cast<unsigned char>(text[1])) != 0;
    out.append(is_long ? 2 : 1, found->meant);
  }
  return out;
}

BatchScript read_batch_script(std::string text, const std::string& path) {
  return ScriptReader(std::move(text), path).read();
}

}  // namespace perfwrap::check
