#include "check/batch_script.h"

#include <fmt/core.h>
#include <utility>

#include "base/edit_distance.h"
#include "check/slurm_faults.h"

namespace perfwrap::check {
namespace {

constexpr std::string_view kDirective = "#SBATCH";
constexpr const char* kFileRule = "file-format";
constexpr const char* kDirectiveRule = "directive";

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
    {"\u00ad", '-', "a soft hyphen, which most editors do not show"},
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

// "!/bin/bash" and " #!/bin/sh" name their interpreter all the same.
std::optional<std::string> meant_first_line(std::string_view line) {
  line.remove_prefix(std::min(line.find_first_not_of("#! \t"), line.size()));
  if (!line.starts_with("/bin/") && !line.starts_with("/usr/bin/")) return std::nullopt;
  return "#!" + std::string(trim(line));
}

// A word before an option, a slip or two from SBATCH. Signs before that word turn a directive off.
bool is_misspelt_directive(std::string_view line) {
  constexpr size_t kMostSlips = 2;
  const size_t end = std::min(line.find_first_of(" \t"), line.size());
  const std::string word = lower_case(line.substr(0, end));
  if (!trim(line.substr(end)).starts_with('-') || word.size() > kDirective.size() + kMostSlips)
    return false;
  return word == "#sbatch" ||
         (word.starts_with('#') && !word.ends_with("sbatch") && !word.starts_with("##") &&
          edit_distance(word, "#sbatch") <= kMostSlips);
}

class ScriptReader {
 public:
  ScriptReader(std::string text, const std::string& path, std::optional<int> version)
      : script_{std::move(text)}, path_(shell_quote(path)), version_(version) {}

  BatchScript read() {
    if (!mend_encoding()) return {.options = {"sbatch"}, .problems = script_.problems};
    if (!script_.text.starts_with("#!")) mend_first_line();
    int number = 0;
    for (const std::string_view line : lines_of(script_.text)) read_line(line, ++number);
    end_part();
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

  void mend_first_line() {
    const size_t end = script_.text.find('\n');
    const auto meant = meant_first_line(std::string_view(script_.text).substr(0, end));
    add(kFileRule, 1, "The first line does not start with #!, so sbatch refuses the script.",
        meant ? launch_fix("Change that line to:", *meant)
              : launch_fix("Make this the very first line:", "#!/bin/bash"));
    if (meant) script_.text.replace(0, end, *meant);
  }

  void read_line(std::string_view typed, int number) {
    const std::string line = without_look_alikes(typed);
    const std::string_view content = trim(line);
    if (!trim(typed).empty() && !trim(typed).starts_with('#') && first_command_ == 0)
      first_command_ = number;
    if (!content.starts_with(kDirective)) {
      has_heredoc_ = has_heredoc_ || (!content.starts_with('#') && contains(content, "<<"));
      const std::string_view word = content.substr(0, content.find_first_of(" \t"));
      if (is_misspelt_directive(content)) {
        add(kDirectiveRule, number,
            fmt::format("sbatch takes this for a comment, since it starts with {}.",
                        printable(word)),
            launch_fix("Write #SBATCH, in capitals."));
      } else if (word == kDirective.substr(1)) {
        add(kDirectiveRule, number, "This directive lacks its #, so it is taken for a command.",
            launch_fix("Write #SBATCH."));
        if (first_command_ == number) first_command_ = 0;
      }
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

  // sbatch reads the words of all directives as one line.
  void end_part() {
    Strings words = std::exchange(words_, {"sbatch"});
    std::vector<int> lines = std::exchange(lines_, {0});
    const int version = version_.value_or(catalog::kOldestSlurm);
    catalog::SlurmLine line(catalog::kSbatch, words, version);
    constexpr int kMostStrays = 32;
    for (int strays = 0; line.options_end < words.size() && strays < kMostStrays; ++strays) {
      const size_t at = line.options_end;
      const catalog::GivenOption* last = line.options.empty() ? nullptr : &line.options.back();
      // An option that is not known here may take the next word for its value.
      const bool may_be_value = last != nullptr && last->option == nullptr && !last->value &&
                                lines[last->at] == lines[at];
      const bool took_option = last != nullptr && last->value && last->value->starts_with('-') &&
                               lines[last->at] != lines[at];
      if (took_option) {
        add(kDirectiveRule, lines[last->at],
            last->typed + " has no value, so sbatch takes the next option for one.",
            launch_fix("Give it one."));
      } else if (!may_be_value && words[at] != "--") {
        add(kDirectiveRule, lines[at],
            fmt::format("{} is no option, so sbatch refuses the script.", shell_quote(words[at])),
            launch_fix("Write --option=value without blanks, and put a # before any comment."));
      }
      const auto end = may_be_value ? static_cast<ptrdiff_t>(at) + 1
                                    : std::ranges::upper_bound(lines, lines[at]) - lines.begin();
      const auto first =
          static_cast<ptrdiff_t>(last != nullptr && last->value == "=" ? last->at : at);
      words.erase(words.begin() + first, words.begin() + end);
      lines.erase(lines.begin() + first, lines.begin() + end);
      line = {catalog::kSbatch, words, version};
    }
    for (OptionFault& fault : find_option_faults(catalog::kSbatch, line, version_)) {
      script_.problems.push_back({std::move(fault.risk), lines[fault.at]});
    }
    if (script_.options.empty()) script_.options = std::move(words);
  }

  void read_directive(std::string_view typed, int number) {
    bool ends_in_quote = false;
    const Strings typed_words = directive_words(typed, &ends_in_quote);
    if (ends_in_quote)
      return add(kDirectiveRule, number, "A quote is never closed, so sbatch refuses the script.",
                 launch_fix("Close it, or put the whole value in the other kind of quotes."));
    Strings words = directive_words(without_look_alikes(typed));
    for (const std::string& word : typed_words) {
      const std::string name = look_alike_in(word);
      const std::string meant = without_look_alikes(word);
      // A job's name may well have a dash in it.
      const size_t name_size = meant.starts_with("--") ? meant.find('=') : 2;
      const bool is_fatal =
          (meant.starts_with('-') && !word.starts_with(meant.substr(0, name_size))) ||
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
    if (std::ranges::any_of(words, [](const std::string& word) { return contains(word, "$"); })) {
      add(kDirectiveRule, number,
          "sbatch does not expand variables in directives, and takes the $ as it is.",
          launch_fix("Write the value out, or give the option on sbatch's command line."), false);
    }
    if (!words.empty() && is_listed(" hetjob packjob ", lower_case(words[0]))) {
      end_part();
      script_.has_parts = true;
      words.erase(words.begin());
    }
    words_.insert(words_.end(), words.begin(), words.end());
    lines_.resize(words_.size(), number);
  }

  BatchScript script_;
  std::string path_;
  std::optional<int> version_;
  Strings words_ = {"sbatch"};    // of the directives of this part of the job
  std::vector<int> lines_ = {0};  // of each of those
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

BatchScript read_batch_script(std::string text, const std::string& path,
                              std::optional<int> version) {
  return ScriptReader(std::move(text), path, version).read();
}

}  // namespace perfwrap::check
