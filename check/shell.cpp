#include "check/shell.h"

#include <algorithm>
#include <utility>

#include "catalog/settings.h"
#include "check/shell_words.h"

namespace perfwrap::check {
namespace {

// A script can double a value on every line.
constexpr size_t kLongestValue = 1 << 14;

size_t name_length(std::string_view text) {
  const auto is_in_name = [](unsigned char each) { return isalnum(each) != 0 || each == '_'; };
  return std::ranges::find_if_not(text, is_in_name) - text.begin();
}

// Of the form NAME=value.
bool is_assignment(std::string_view word) {
  const size_t length = name_length(word);
  return length > 0 && word.substr(length).starts_with('=');
}

class Shell {
 public:
  explicit Shell(const std::map<std::string, std::string>& environment) {
    for (const auto& [name, value] : environment) variables_[name] = {value, 0, true};
  }

  Command read(const TypedCommand& typed) {
    auto word = typed.words.begin();
    while (word != typed.words.end() && follow_keyword(*word)) ++word;
    Command command{.line = typed.line,
                    .is_sure = depth_ == 0,
                    .is_background = typed.is_background,
                    .typed = typed.words};
    const bool is_sure = command.is_sure && !typed.is_conditional;
    for (; word != typed.words.end() && is_assignment(*word); ++word)
      command.assignments.push_back(assignment(*word));
    const std::string verb = word != typed.words.end() ? *word : "";
    if (verb.empty()) {
      for (const Assignment& each : command.assignments) set(each, is_sure, typed.line);
    } else if (is_listed(" export declare local readonly unset read for let ", verb)) {
      declare(command, {word, typed.words.end()}, is_sure);
    } else {
      for (; word != typed.words.end(); ++word) expand(*word, &command.words);
      add_settings(command);
    }
    return command;
  }

 private:
  struct Variable {
    std::string value{kUnknownPart};
    int line = 0;
    bool is_exported = false;
  };

  // Returns whether the word is one.
  bool follow_keyword(const std::string& word) {
    if (is_listed(" if do { case ", word)) ++depth_;
    if (is_listed(" fi done } esac ", word)) depth_ = std::max(depth_ - 1, 0);
    return is_listed(" if then elif else fi while until do done { } esac ! ", word);
  }

  void set(const Assignment& given, bool is_sure, int line) {
    Variable& variable = variables_[given.name];
    variable.value =
        is_sure && given.value.size() <= kLongestValue ? given.value : std::string{kUnknownPart};
    variable.line = line;
  }

  void declare(Command& command, const Strings& words, bool is_sure) {
    for (auto word = words.begin() + 1; word != words.end(); ++word) {
      const std::string name = word->substr(0, name_length(*word));
      if (is_assignment(*word)) {
        set(command.assignments.emplace_back(assignment(*word)), is_sure && words[0] != "let",
            command.line);
      } else if (words[0] == "unset") {
        set(command.assignments.emplace_back(Assignment{name}), is_sure, command.line);
      } else if (words[0] != "export") {
        set({name}, false, command.line);
      }
      if (words[0] == "export" || words[0] == "unset")
        variables_[name].is_exported = words[0] == "export";
    }
  }

  void add_settings(Command& command) const {
    const auto add = [&](const std::string& name, const std::string& value, int line) {
      if (command.set_at.emplace(name, line).second && is_known(value))
        command.settings.push_back(name + "=" + value);
    };
    for (const Assignment& each : command.assignments) add(each.name, each.value, command.line);
    each_recorded_name([&](std::string_view name) {
      const auto found = variables_.find(name);
      if (found != variables_.end() && found->second.is_exported)
        add(found->first, found->second.value, found->second.line);
    });
  }

  [[nodiscard]] Assignment assignment(const std::string& word) const {
    const size_t equals = word.find('=');
    const std::string name = word.substr(0, equals);
    return {name, expand(std::string_view(word).substr(equals + 1)),
            word.find(name, equals) != std::string::npos};
  }

  // Of "NAME" or "NAME:-default", without their braces.
  [[nodiscard]] std::string value_of(std::string_view form) const {
    const size_t length = name_length(form);
    const auto found = variables_.find(form.substr(0, length));
    const bool is_plain =
        length == form.size() || (form.substr(length).starts_with(":-") &&
                                  found != variables_.end() && !found->second.value.empty());
    return is_plain && found != variables_.end() ? found->second.value : std::string{kUnknownPart};
  }

  // Moves `at` past a $ or a ` and what belongs to it.
  std::string substitute(std::string_view word, size_t& at) const {
    const size_t start = at;
    if (const size_t length = name_length(word.substr(start + 1));
        word[start] == '$' && length > 0) {
      at += 1 + length;
      return value_of(word.substr(start + 1, length));
    }
    at = end_of_part(word, start);
    const std::string_view part = word.substr(start, at - start);
    return part.starts_with("${") ? value_of(part.substr(2, part.size() - 3))
                                  : std::string{kUnknownPart};
  }

  // With `words`, it is added there, and cut where a variable outside quotes has blanks.
  std::string expand(std::string_view word, Strings* words = nullptr) const {
    std::string out;
    char quote = 0;
    for (size_t at = 0; at < word.size();) {
      const char letter = word[at];
      if (quote != '\'' && (letter == '$' || letter == '`')) {
        for (const char each : substitute(word, at)) {
          if (words == nullptr || quote != 0 || each != ' ') {
            out += each;
          } else if (!out.empty()) {
            words->push_back(std::exchange(out, ""));
          }
        }
        if (out.size() > kLongestValue) out = {kUnknownPart};
        continue;
      }
      ++at;
      if (quote != 0 ? letter == quote : letter == '"' || letter == '\'') {
        quote = quote != 0 ? '\0' : letter;
      } else if (letter != '\\' || quote == '\'' || at == word.size()) {
        out += letter;
      } else if (word[at++] != '\n') {
        out += word[at - 1];
      }
    }
    if (words != nullptr && (!out.empty() || word.ends_with('"') || word.ends_with('\'')))
      words->push_back(out);
    return out;
  }

  std::map<std::string, Variable, std::less<>> variables_;
  int depth_ = 0;  // of what may run or not
};

}  // namespace

std::vector<Command> read_commands(std::string_view text,
                                   const std::map<std::string, std::string>& environment) {
  Shell shell(environment);
  std::vector<Command> commands;
  for (const TypedCommand& typed : split_commands(text)) commands.push_back(shell.read(typed));
  return commands;
}

}  // namespace perfwrap::check
