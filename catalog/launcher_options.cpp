#include "catalog/launcher_options.h"

#include <algorithm>

#include "catalog/starters.h"

namespace perfwrap::catalog {

LauncherOptions::LauncherOptions(Launcher launcher, const Strings& words) {
  const bool is_slurm = launcher == Launcher::Srun;
  size_t& at = program_at_;
  const auto next = [&] { return at < words.size() ? words[at++] : std::string(); };
  while (at < words.size() && words[at].size() > 1 && words[at].starts_with('-')) {
    const std::string word = next();
    if (word == "--") break;
    if (is_slurm && word[1] != '-') {
      const size_t valued = std::min(word.find_first_of(kSlurmLetters), word.size());
      for (size_t letter = 1; letter < valued; ++letter)
        given_.emplace_back(word.substr(letter, 1), "");
      if (valued < word.size())
        given_.emplace_back(word.substr(valued, 1),
                            valued + 1 < word.size() ? word.substr(valued + 1) : next());
      continue;
    }
    const size_t start = word[1] == '-' ? 2 : 1;
    const size_t equals = word.find('=');
    const std::string name =
        word.substr(start, equals == std::string::npos ? equals : equals - start);
    if (equals != std::string::npos) {
      given_.emplace_back(name, word.substr(equals + 1));
    } else if (!is_slurm && (name.ends_with("mca") || name == "genv" || name == "env")) {
      const std::string parameter = (name.ends_with("mca") ? "mca " : "env ") + next();
      given_.emplace_back(parameter, next());
    } else {
      given_.emplace_back(
          name, contains(is_slurm ? kSlurmOptions : kMpiOptions, " " + name + " ") ? next() : "");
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
