#include "report/compare/functions.h"

#include <cmath>
#include <set>

namespace perfwrap::compare {
namespace {

constexpr size_t kMostChanges = 8;
constexpr double kSignificantDeviations = 3;
// Of the CPU time of all functions.
constexpr double kLeastChange = 0.02;

// A run without stacks of a language has not spent no time in it.
std::set<std::string> comparable_languages(const db::Inside& a, const db::Inside& b) {
  std::set<std::string> in_a;
  std::set<std::string> both;
  for (const db::Row& row : a.all_functions) in_a.insert(row.text("language"));
  for (const db::Row& row : b.all_functions) {
    if (in_a.contains(row.text("language"))) both.insert(row.text("language"));
  }
  // Without callers, a library's time is its own and not the user's function's.
  if (a.has_native_callers != b.has_native_callers) both.erase("native");
  return both;
}

}  // namespace

std::vector<FunctionChange> changed_functions(const db::Inside& a, const db::Inside& b,
                                              double scale) {
  struct Both {
    FunctionChange change;
    double variance = 0;
  };
  const std::set<std::string> languages = comparable_languages(a, b);
  // The two may have run in other folders, and lines move when code is edited.
  std::map<std::pair<std::string, std::string>, Both> functions;
  std::array<double, 2> totals_s{};
  for (const size_t side : {0, 1}) {
    for (const db::Row& row : (side == 0 ? a : b).all_functions) {
      if (!languages.contains(row.text("language"))) continue;
      const std::string where = row.text(row.has("module") ? "module" : "file");
      Both& both = functions[{row.text("function"), std::string(base_name(where))}];
      const double seconds = row.number("cpu_s") * (side == 0 ? 1 : scale);
      both.change.function = row;
      (side == 0 ? both.change.a_s : both.change.b_s) += seconds;
      both.variance += seconds * seconds / std::max(row.number("samples"), 1.0);
      totals_s[side] += seconds;
    }
  }
  const auto size_of = [](const FunctionChange& change) {
    return std::abs(change.b_s - change.a_s);
  };
  std::vector<FunctionChange> changes;
  for (const auto& [key, both] : functions) {
    if (size_of(both.change) > std::max(kSignificantDeviations * std::sqrt(both.variance),
                                        kLeastChange * std::max(totals_s[0], totals_s[1])))
      changes.push_back(both.change);
  }
  std::ranges::stable_sort(changes, std::greater(), size_of);
  changes.resize(std::min(changes.size(), kMostChanges));
  return changes;
}

}  // namespace perfwrap::compare
