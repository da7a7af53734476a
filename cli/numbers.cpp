#include "cli/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"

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
  const std::optional<double> value = number_from_zero(text);
  return value > 0 ? value : std::nullopt;
}

std::optional<double> number_from_zero(std::string_view text) {
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool sound = error == std::errc() && end == text.data() + text.size();
  return sound && (value == 0 || (value > 0 && std::isnormal(value))) ? std::optional(value)
                                                                      : std::nullopt;
}

compare::Work parse_work(const std::string& text) {
  const Strings amounts = comma_list(text);
  const auto a = positive_number(amounts.front());
  const auto b = positive_number(amounts.back());
  if (amounts.size() != 2 || !a || !b || std::max(*a / *b, *b / *a) > kLargestFigure)
    throw Error("--work needs two positive numbers such as 600,1200, not " + shell_quote(text));
  return {*a, *b};
}

std::pair<double, double> parse_range(const char* option, const std::string& text) {
  const Strings times = comma_list(text);
  const auto from_s = number_from_zero(times.front());
  const auto to_s = positive_number(times.back());
  if (times.size() != 2 || !from_s || !to_s || *from_s >= std::min(*to_s, kLargestFigure)) {
    throw Error(fmt::format("{} needs a start and a later end in seconds, such as 2,2.5, not {}",
                            option, shell_quote(text)));
  }
  return {*from_s, std::min(*to_s, kLargestFigure)};
}

Strings comma_list(const std::string& text) {
  std::string ended = text + ',';
  std::ranges::replace(ended, ',', '\0');
  return split_at_nuls(ended);
}

}  // namespace perfwrap::cli
