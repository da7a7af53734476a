// Text that remembers what each of its pieces is. Hiding and redacting go by those kinds, and only
// what prints it turns it into a string.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "base/text.h"

namespace perfwrap {

enum class TextKind : uint8_t {
  Prose,  // perfwrap's own words
  Value,  // a name, a figure or a system's message, which may hold any of the kinds below
  Host,
  Path,
  FileName,  // of source code, without its folder
  Argument,  // words of a command line that are the user's own
  Command,   // a whole command line
};
inline constexpr std::array<std::string_view, 7> kTextKindNames = {
    "prose", "value", "host", "path", "file", "argument", "command"};

struct Piece {
  TextKind kind = TextKind::Prose;
  std::string text{};
  Strings words{};  // of an Argument or a Command, which `text` shows

  void set_words(Strings all) {
    words = std::move(all);
    text = kind == TextKind::Command ? shell_command(words) : join(words, " ");
  }
};

// A literal is prose. Any other string counts as a Value, so forgetting a kind leaks nothing.
struct Text {
  Text() = default;
  Text(const char* prose) : Text(TextKind::Prose, prose) {}
  Text(std::string_view value) : Text(TextKind::Value, value) {}
  Text(const std::string& value) : Text(TextKind::Value, value) {}
  Text(TextKind kind, std::string_view text) { add({kind, std::string(text)}); }

  void add(Piece piece);
  Text& operator+=(const Text& more);
  friend Text operator+(Text first, const Text& second) { return first += second; }

  [[nodiscard]] bool empty() const { return pieces.empty(); }
  [[nodiscard]] std::string plain() const;

  std::vector<Piece> pieces;
};
using Texts = std::vector<Text>;

inline Text as_host(std::string_view name) {
  return {TextKind::Host, name};
}
inline Text as_path(std::string_view path) {
  return {TextKind::Path, path};
}
inline Text as_file_name(std::string_view path) {
  return {TextKind::FileName, base_name(path)};
}
Text as_arguments(Strings words);
Text as_command(Strings words);

Strings plain(const Texts& texts);

namespace typed_text {

// What fmt is given for an argument: a number itself, and for any text a mark of its place.
template <class T>
using Slot = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;
std::string mark_of(size_t place);
Text fill(std::string_view marked, std::span<const Text> texts);

}  // namespace typed_text

// As fmt::format, but each argument keeps its kind.
template <class... Arguments>
Text phrase(fmt::format_string<typed_text::Slot<Arguments>...> format,
            const Arguments&... arguments) {
  Texts texts;
  [[maybe_unused]] const auto slot = [&]<class T>(const T& argument) -> typed_text::Slot<T> {
    if constexpr (std::is_arithmetic_v<T>) {
      return argument;
    } else {
      texts.emplace_back(argument);
      return typed_text::mark_of(texts.size() - 1);
    }
  };
  const std::string marked = fmt::format(format, slot(arguments)...);
  return typed_text::fill(marked, texts);
}

}  // namespace perfwrap
