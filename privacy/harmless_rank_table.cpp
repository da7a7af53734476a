// RANK_TABLE_FILE may name any file, and a true table holds addresses and keys of the site's own.
// It is not parsed here, because a rule must still find the line at which it stops being JSON.
#include <algorithm>

#include "catalog/vocabulary.h"
#include "privacy/harmless.h"

namespace perfwrap {
namespace {

constexpr std::string_view kTableKeys =
    " server_list device rank_list group_list instance_list devices rank_id pod_name ";
// Byte order marks, and the curly quotes that a word processor leaves.
constexpr auto kTelltales =
    std::to_array<std::string_view>({"\xff\xfe", "\xfe\xff", "\xef\xbb\xbf", "“", "”"});
constexpr std::string_view kTablePunctuation = "{}[]:,#/* \t\r\n";

// Up to the closing quote, or to the end of the line if there is none.
std::string_view string_content(std::string_view text) {
  size_t at = 0;
  while (at < text.size() && text[at] != '"' && text[at] != '\n')
    at += text[at] == '\\' && text.substr(at + 1, 1) != "\n" ? 2 : 1;
  return text.substr(0, at);
}

// Nothing but what is wrong with it.
std::string faults_of_string(std::string_view content) {
  std::string faults;
  for (const std::string_view quote : {"“", "”"}) {
    if (contains(content, quote)) faults += quote;
  }
  bool is_valid = valid_utf8(content) == content;
  for (size_t at = 0; at < content.size(); ++at) {
    if (static_cast<uint8_t>(content[at]) < ' ') is_valid = false;
    if (content[at] == '\\' && !contains("\"\\/bfnrtu", content.substr(++at, 1))) is_valid = false;
  }
  return is_valid ? faults : faults + "\t";
}

// Outside quotes. A number keeps its form and its exponent, but not its digits.
std::string bare_token(std::string_view token, bool is_rank) {
  if (is_listed(" true false null ", token) || (is_rank && is_number(token)))
    return std::string(token);
  constexpr size_t kLongestExponent = 5;
  const size_t exponent = std::min(token.find_first_of("eE"), token.size());
  if (token.find_first_not_of("0123456789+-.eE") != std::string_view::npos ||
      token.size() - exponent > kLongestExponent)
    return "x";
  std::string number(token);
  std::replace_if(
      number.begin(), number.begin() + static_cast<ptrdiff_t>(exponent),
      [](char digit) { return digit > '0' && digit <= '9'; }, '1');
  return number;
}

}  // namespace

std::string harmless_rank_table(std::string_view text, const Hide& hide) {
  std::string kept;
  bool is_rank = false;  // the last key was one whose value RANK_ID must equal
  while (!text.empty()) {
    size_t size = 1;
    const auto* telltale =
        std::ranges::find_if(kTelltales, [&](auto each) { return text.starts_with(each); });
    if (telltale != kTelltales.end()) {
      kept += *telltale;
      size = telltale->size();
    } else if (text[0] == '"') {
      const std::string_view content = string_content(text.substr(1));
      const bool is_closed = text.substr(1 + content.size()).starts_with('"');
      const std::string faults = faults_of_string(content);
      kept += '"';
      kept += is_listed(kTableKeys, content) ? std::string(content)
              : is_rank && faults.empty()    ? harmless_setting("RANK_ID", trim(content), hide)
                                             : faults;
      kept += is_closed ? "\"" : "";
      is_rank = content == "rank_id" || content == "pod_name";
      size = content.size() + (is_closed ? 2 : 1);
    } else if (contains(kTablePunctuation, text.substr(0, 1))) {
      kept += text[0];
      is_rank = is_rank && !contains(",{}[]", text.substr(0, 1));
    } else {
      const auto ends_token = [](char c) {
        return c == '"' || c == "“"[0] || contains(kTablePunctuation, {&c, 1});
      };
      size = std::find_if(text.begin() + 1, text.end(), ends_token) - text.begin();
      kept += bare_token(text.substr(0, size), is_rank);
    }
    text.remove_prefix(size);
  }
  return kept;
}

}  // namespace perfwrap
