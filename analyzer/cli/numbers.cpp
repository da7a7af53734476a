#include "analyzer/cli/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/error.h"

namespace perfwrap::cli {

int64_t parse_count(const char* option, std::string_view text) {
  constexpr int64_t kMost = 1'000'000;
  const int64_t count = parse_integer(text).value_or(0);
  if (count < 1 || count > kMost) {
    throw Error(fmt::format("{} needs a whole number from 1 to {}, not {}", option, kMost,
                            shell_quote(text)));
  }
  return count;
}

std::optional<double> positive_number(std::string_view text) {
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool sound = error == std::errc() && end == text.data() + text.size();
  return sound && value > 0 && std::isnormal(value) ? std::optional(value) : std::nullopt;
}

Strings comma_list(const std::string& text) {
  std::string ended = text + ',';
  std::replace(ended.begin(), ended.end(), ',', '\0');
  return split_at_nuls(ended);
}

}  // namespace perfwrap::cli
