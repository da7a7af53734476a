#include "catalog/launcher_options.h"

#include <algorithm>

#include "catalog/slurm_line.h"
#include "catalog/starters.h"

namespace perfwrap::catalog {

LauncherOptions::LauncherOptions(Launcher launcher, const Strings& words) {
  if (launcher == Launcher::Srun) {
    const SlurmLine line(!words.empty() && words[0] == "sbatch" ? kSbatch : kSrun, words);
    for (const GivenOption& each : line.options)
      given_.emplace_back(each.name(), each.value.value_or(""));
    program_at_ = line.program_at;
    return;
  }
  size_t& at = program_at_;
  const auto next = [&] { return at < words.size() ? words[at++] : std::string(); };
  while (at < words.size() && words[at].size() > 1 && words[at].starts_with('-')) {
    const std::string word = next();
    if (word == "--") break;
    const size_t start = word[1] == '-' ? 2 : 1;
    const size_t equals = word.find('=');
    const std::string name =
        word.substr(start, equals == std::string::npos ? equals : equals - start);
    if (equals != std::string::npos) {
      given_.emplace_back(name, word.substr(equals + 1));
    } else if (name.ends_with("mca") || name == "genv" || name == "env") {
      const std::string parameter = (name.ends_with("mca") ? "mca " : "env ") + next();
      given_.emplace_back(parameter, next());
    } else {
      given_.emplace_back(name, is_listed(kMpiOptions, name) ? next() : "");
    }
  }
}

std::optional<std::string> LauncherOptions::find(
    std::initializer_list<std::string_view> names) const {
  for (auto each = given_.rbegin(); each != given_.rend(); ++each) {
    if (std::ranges::count(names, each->first) > 0) return each->second;
  }
  return std::nullopt;
}

Strings LauncherOptions::all(std::string_view name) const {
  Strings values;
  for (const auto& [own, value] : given_) {
    if (own == name) values.push_back(value);
  }
  return values;
}

std::optional<int64_t> LauncherOptions::count(std::initializer_list<std::string_view> names) const {
  const auto number = parse_integer(find(names).value_or(""));
  return number && *number > 0 && *number <= kMostRanks ? number : std::nullopt;
}

}  // namespace perfwrap::catalog
