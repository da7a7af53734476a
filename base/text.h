#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perfwrap {

using Strings = std::vector<std::string>;

// The pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
// The pieces would outlive their text.
template <std::same_as<std::string> Temporary>
void split(Temporary&& text, char separator) = delete;
// The pieces between line ends, with the empty ones.
std::vector<std::string_view> lines_of(std::string_view text);
// Strings that each end with a NUL, as in /proc/PID/cmdline. Empty ones are kept.
Strings split_at_nuls(std::string_view text);
std::string join(const Strings& pieces, std::string_view separator);
std::string_view trim(std::string_view text);
std::string_view base_name(std::string_view path);
// Of ASCII letters.
std::string lower_case(std::string_view text);
bool contains(std::string_view text, std::string_view part);
// `list` has a blank before and after each of its words.
bool is_listed(std::string_view list, std::string_view word);
// Whether the text holds any word of such a list.
bool contains_any(std::string_view text, std::string_view list);

// Text from shared memory, which may lack its NUL.
template <size_t Size>
std::string bounded_text(const std::array<char, Size>& text) {
  const std::string_view all(text.data(), Size);
  return std::string(all.substr(0, all.find('\0')));
}

// The enumerator at the place of `name` among `names`.
template <class Enum, size_t Count>
Enum enum_named(const std::array<std::string_view, Count>& names, std::string_view name,
                Enum otherwise) {
  const auto* found = std::ranges::find(names, name);
  return found != names.end() ? static_cast<Enum>(found - names.begin()) : otherwise;
}

// The whole text as a decimal integer, blanks aside.
std::optional<int64_t> parse_integer(std::string_view text);
// The rest of the line that starts with `key`, trimmed.
std::optional<std::string_view> line_value(std::string_view text, std::string_view key);
// The integer that follows `key` at the start of a line.
std::optional<int64_t> line_number(std::string_view text, std::string_view key);

// The value of NAME among NAME=value entries.
std::optional<std::string> find_setting(const Strings& settings, std::string_view name);
// That of the first one that is set, of names between blanks.
std::optional<std::string> first_setting(const Strings& settings, std::string_view names);

// Set, and not to 0, false, no or off.
bool is_turned_on(std::string_view value);

// As a POSIX shell would need it typed, on one line.
std::string shell_quote(std::string_view word);
std::string shell_command(const Strings& words);

// Shows control characters and invalid UTF-8 as \xNN, so that a job's text cannot steer a terminal.
std::string printable(std::string_view text);

// Shows only invalid UTF-8 that way.
std::string valid_utf8(std::string_view text);

}  // namespace perfwrap
