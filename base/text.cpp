#include "base/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace perfwrap {
namespace {

// The length of the UTF-8 character that `text` starts with, or 0 if it must be escaped.
size_t character_length(std::string_view text, bool keep_controls) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return keep_controls || (lead >= 0x20 && lead != 0x7f) ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < length) return 0;
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const uint32_t smallest = length == 2   ? (keep_controls ? 0x80 : 0xa0)
                            : length == 3 ? 0x800
                                          : 0x10000;
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  // These reorder or break the line on the screen, so that a command would not read as it runs.
  const bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return code >= smallest && code <= 0x10ffff && !surrogate && (keep_controls || !reorders) ? length
                                                                                            : 0;
}

std::string escaped(std::string_view text, bool keep_controls) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string shown;
  while (!text.empty()) {
    const size_t length = character_length(text, keep_controls);
    if (length > 0) {
      shown += text.substr(0, length);
    } else {
      const auto byte = static_cast<unsigned char>(text[0]);
      shown += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

Strings split_at_nuls(std::string_view text) {
  Strings pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\0'), text.size());
    pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < pieces.size(); ++i) {
    if (i > 0) text += separator;
    text += pieces[i];
  }
  return text;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(tolower(static_cast<uint8_t>(letter)));
  return lower;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_listed(std::string_view list, std::string_view word) {
  return !word.empty() && !contains(word, " ") && contains(list, " " + std::string(word) + " ");
}

bool contains_any(std::string_view text, std::string_view list) {
  return std::ranges::any_of(split(list, ' '), [&](auto part) { return contains(text, part); });
}

std::optional<int64_t> parse_integer(std::string_view text) {
  text = trim(text);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<std::string_view> line_value(std::string_view text, std::string_view key) {
  for (size_t at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    if (at > 0 && text[at - 1] != '\n') continue;
    text.remove_prefix(at + key.size());
    return trim(text.substr(0, text.find('\n')));
  }
  return std::nullopt;
}

std::optional<int64_t> line_number(std::string_view text, std::string_view key) {
  const auto value = line_value(text, key);
  return value ? parse_integer(value->substr(0, value->find(' '))) : std::nullopt;
}

std::optional<std::string> find_setting(const Strings& settings, std::string_view name) {
  for (const std::string& entry : settings) {
    if (entry.size() > name.size() && entry[name.size()] == '=' && entry.starts_with(name)) {
      return entry.substr(name.size() + 1);
    }
  }
  return std::nullopt;
}

std::optional<std::string> first_setting(const Strings& settings, std::string_view names) {
  for (const std::string_view name : split(names, ' ')) {
    if (auto value = find_setting(settings, name)) return value;
  }
  return std::nullopt;
}

bool is_turned_on(std::string_view value) {
  const std::string lower = lower_case(trim(value));
  return !lower.empty() && lower != "0" && lower != "false" && lower != "no" && lower != "off";
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || contains("_@%+=:,./-", std::string(1, char(c))));
  };
  // zsh expands a word that starts with an equals sign.
  if (!word.empty() && word[0] != '=' && std::all_of(word.begin(), word.end(), plain))
    return std::string(word);
  const bool needs_escapes = printable(word) != word;
  std::string quoted;
  for (const char c : word) {
    if (needs_escapes && (c == '\'' || c == '\\')) {
      quoted += {'\\', c};
    } else if (c == '\'') {
      quoted += "'\\''";
    } else {
      quoted += c;
    }
  }
  return needs_escapes ? "$'" + printable(quoted) + "'" : "'" + quoted + "'";
}

std::string shell_command(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  // A shell would take a program called A=b for a setting.
  if (!words.empty() && quoted[0] == words[0] && contains(words[0], "="))
    quoted[0] = "'" + words[0] + "'";
  return join(quoted, " ");
}

std::string printable(std::string_view text) {
  return escaped(text, false);
}

std::string valid_utf8(std::string_view text) {
  return escaped(text, true);
}

}  // namespace perfwrap
