#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "analyzer/analyze.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/render/json.h"
#include "analyzer/render/text.h"
#include "common/error.h"

namespace perfwrap::cli {
namespace {

std::optional<double> parse_amount(std::string_view text) {
  text = trim(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool sound = error == std::errc() && end == text.data() + text.size() && value > 0;
  return sound ? std::optional(value) : std::nullopt;
}

double work_ratio(const std::string& work) {
  const size_t comma = std::min(work.find(','), work.size() - 1);
  const auto a = parse_amount(std::string_view(work).substr(0, comma));
  const auto b = parse_amount(std::string_view(work).substr(comma + 1));
  if (!a || !b || !std::isnormal(*a / *b)) {
    throw Error("--work needs two positive numbers such as 600,1200, not " + shell_quote(work));
  }
  return *a / *b;
}

}  // namespace

int compare(const std::string& a, const std::string& b, const std::string& work,
            const std::string& format) {
  const auto ratio = work.empty() ? std::nullopt : std::optional(work_ratio(work));
  const store::Report first = store::read_report(open_run(a));
  const compare::Comparison comparison =
      compare::compare(first, store::read_report(open_run(b)), ratio);
  fmt::print("{}", format == "json" ? render::comparison_json(comparison)
                                    : render::comparison_text(comparison));
  return 0;
}

}  // namespace perfwrap::cli
