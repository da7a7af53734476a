#include "check/shell_words.h"

#include <algorithm>
#include <utility>

namespace perfwrap::check {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<TypedCommand> run() {
    while (at_ < text_.size()) {
      const char letter = text_[at_];
      if (letter == ' ' || letter == '\t' || rest().starts_with("\\\n")) {
        move_to(at_ + (letter == '\\' ? 2 : 1));
      } else if (letter == '#') {
        move_to(text_.find('\n', at_));
      } else if (letter == '<' || letter == '>' || rest().starts_with("&>")) {
        skip_redirection();
      } else if (contains("\n;&|()", {&letter, 1})) {
        end_command(letter);
      } else {
        add_word();
      }
    }
    end_command('\n');
    return std::move(commands_);
  }

 private:
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }

  std::string_view move_to(size_t end) {
    const std::string_view passed = text_.substr(at_, end - at_);
    line_ += static_cast<int>(std::ranges::count(passed, '\n'));
    at_ += passed.size();
    return passed;
  }

  std::string_view take_word() {
    size_t end = at_;
    while (end < text_.size() && !contains(" \t\n;&|()<>", text_.substr(end, 1)))
      end = end_of_part(text_, end);
    return move_to(end);
  }

  void add_word() {
    if (next_.words.empty()) next_.line = line_;
    std::string word(take_word());
    if (word.ends_with('=') && rest().starts_with('(')) {
      move_to(std::min(text_.find(')', at_), text_.size() - 1) + 1);
      word += "$(array)";
    }
    const bool is_descriptor =
        parse_integer(word) && (rest().starts_with('>') || rest().starts_with('<'));
    if (!is_descriptor) next_.words.push_back(std::move(word));
  }

  void skip_redirection() {
    const std::string_view sign = move_to(text_.find_first_not_of("<>&|-", at_));
    if (sign.ends_with("&-")) return;
    move_to(text_.find_first_not_of(" \t", at_));
    std::string target(take_word());
    std::erase_if(target, [](char each) { return each == '"' || each == '\'' || each == '\\'; });
    if (sign == "<<" || sign == "<<-") heredoc_ends_.push_back(target);
  }

  void end_command(char letter) {
    const bool is_double = rest().starts_with("&&") || rest().starts_with("||");
    const bool has_words = !next_.words.empty();
    next_.is_conditional =
        next_.is_conditional || brackets_ > 0 || (!is_double && (letter == '|' || letter == '&'));
    const bool continues = next_.words.empty() || is_piped_;
    if (has_words && !continues) pipeline_start_ = commands_.size();
    if (has_words) commands_.push_back(std::exchange(next_, {}));
    if (has_words) is_piped_ = letter == '|' || is_double;
    if (has_words && letter == '&' && !is_double) {
      for (size_t at = pipeline_start_; at < commands_.size(); ++at)
        commands_[at].is_background = true;
    }
    if (has_words || letter != '\n') next_.is_conditional = is_double || letter == '|';
    brackets_ = std::max(brackets_ + (letter == '(' ? 1 : 0) - (letter == ')' ? 1 : 0), 0);
    move_to(at_ + (is_double ? 2 : 1));
    if (letter != '\n') return;
    for (const std::string& end : std::exchange(heredoc_ends_, {})) {
      while (at_ < text_.size() &&
             trim(move_to(std::min(text_.find('\n', at_), text_.size() - 1) + 1)) != end) {
      }
    }
  }

  std::string_view text_;
  size_t at_ = 0;
  int line_ = 1, brackets_ = 0;
  TypedCommand next_;
  size_t pipeline_start_ = 0;  // the first of the commands that one & would send to the background
  bool is_piped_ = false;
  Strings heredoc_ends_;  // the delimiters of the here-documents that start on this line
  std::vector<TypedCommand> commands_;
};

}  // namespace

size_t end_of_part(std::string_view text, size_t at) {
  std::string closers;  // of what is open
  do {
    const std::string_view rest = text.substr(at++);
    const char letter = rest[0];
    const char closer = closers.empty() ? '\0' : closers.back();
    if (!closers.empty() && letter == closer) {
      closers.pop_back();
    } else if (closer == '\'') {
      continue;
    } else if (letter == '\\') {
      ++at;
    } else if (rest.starts_with("$(") || rest.starts_with("${")) {
      closers += text[at++] == '(' ? ')' : '}';
    } else if (letter == '`' || letter == '"' || (letter == '\'' && closer != '"')) {
      closers += letter;
    } else if (letter == '(' && closer == ')') {
      closers += ')';
    }
  } while (!closers.empty() && at < text.size());
  return std::min(at, text.size());
}

std::vector<TypedCommand> split_commands(std::string_view text) {
  return Lexer(text).run();
}

}  // namespace perfwrap::check
