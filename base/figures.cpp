#include "base/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace perfwrap {

std::string duration_text(double seconds) {
  if (seconds > 0 && seconds < 0.00095)
    return fmt::format("{:.2g} ms", std::max(seconds * 1000, 0.001));
  if (seconds > 0 && seconds < 0.00995) return fmt::format("{:.1f} ms", seconds * 1000);
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  const int64_t minutes = (whole + 30) / 60;
  return fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string percent_text(double part, double whole) {
  return fmt::format("{:.0f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string factor_text(double factor) {
  return fmt::format("{:.{}f}x", factor, factor < 1.295 ? 2 : factor < 9.95 ? 1 : 0);
}

std::string count_text(double count, std::string_view noun) {
  const double rounded = std::round(count * 10) / 10;
  const char* ending = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{:.{}f} {}{}", rounded, rounded == std::round(rounded) ? 0 : 1, noun,
                     rounded == 1 ? "" : ending);
}

std::string bytes_text(double bytes) {
  for (const char* unit : {"bytes", "kB", "MB", "GB"}) {
    if (bytes < 999.5)
      return fmt::format("{:.{}f} {}", bytes, bytes < 9.95 && *unit != 'b' ? 1 : 0, unit);
    bytes /= 1024;
  }
  return fmt::format("{:.1f} TB", bytes);
}

std::string capitalised(std::string name) {
  if (contains(name, " ")) name[0] = static_cast<char>(toupper(name[0]));
  return name;
}

std::string without_parameters(std::string function) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  for (size_t at = 0; (at = function.find(kAnonymous)) != std::string::npos;)
    function.erase(at, kAnonymous.size());
  // A template's arguments may have parameters of their own.
  size_t end = std::min(function.find('('), function.size());
  const auto goes_on = [](std::string_view start) {
    return contains(start, "operator")
               ? start.ends_with("operator")
               : std::ranges::count(start, '<') > std::ranges::count(start, '>');
  };
  while (end < function.size() && goes_on(std::string_view(function).substr(0, end)))
    end = std::min(function.find('(', end + 1), function.size());
  function.resize(end);
  // A lambda counts for the function around it, whose name has no parameters if it is main.
  if (function == "main::{lambda") return "main";
  if (!function.ends_with('>') || function.starts_with('<')) return function;
  std::string symbol;  // of an operator, whose own brackets do not count
  if (const size_t at = function.find("operator"); at != std::string::npos) {
    const size_t start = at + std::string_view("operator").size();
    const size_t arguments = function.find('<', function.find_first_not_of('<', start));
    if (arguments == std::string::npos) return function;
    symbol = trim(std::string_view(function).substr(start, arguments - start));
    function.resize(start);
  }
  // A template's name comes with its arguments, and after its result's type.
  std::string name;
  int depth = 0;
  for (const char letter : function) {
    depth += letter == '<' ? 1 : 0;
    if (depth == 0) name += letter;
    if (depth == 0 && letter == ' ') name.clear();
    depth -= letter == '>' ? 1 : 0;
  }
  return (name.empty() ? function : name) + symbol;
}

std::string list_text(const Strings& items, size_t most) {
  if (items.size() <= most) return join(items, ", ");
  return fmt::format("{} and {} more",
                     join({items.begin(), items.begin() + static_cast<ptrdiff_t>(most)}, ", "),
                     items.size() - most);
}

std::string amount_text(double amount) {
  return amount >= 100 && amount < 1e15 ? fmt::format("{:.0f}", amount)
                                        : fmt::format("{:.3g}", amount);
}

std::string cpus_text(const CpuSet& cpus) {
  return (cpus.size() == 1 ? "CPU " : "CPUs ") + cpus.text();
}

}  // namespace perfwrap
