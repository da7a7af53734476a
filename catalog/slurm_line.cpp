#include "catalog/slurm_line.h"

namespace perfwrap::catalog {

std::string GivenOption::name() const {
  return option != nullptr ? option->name
                           : typed.substr(std::min(typed.find_first_not_of('-'), typed.size()));
}

SlurmLine::SlurmLine(SlurmTool tool, const Strings& words, int version) {
  const auto is_option = [&](size_t at) {
    return at < words.size() && words[at].size() > 1 && words[at].starts_with('-');
  };
  size_t& at = options_end;
  for (; is_option(at) && words[at] != "--"; ++at) {
    const std::string& word = words[at];
    if (word[1] == '-') {
      const size_t equals = word.find('=');
      const std::string typed = word.substr(0, equals);
      const SlurmMatch match = slurm_name(tool, std::string_view(typed).substr(2), version);
      options.push_back({match.option, typed, std::nullopt, at, match.is_ambiguous});
      if (equals != std::string::npos) options.back().value = word.substr(equals + 1);
    }
    for (size_t letter = 1; word[1] != '-' && letter < word.size(); ++letter) {
      const SlurmOption* option = slurm_letter(tool, word[letter]);
      options.push_back({option, {'-', word[letter]}, std::nullopt, at});
      if (option != nullptr && option->value == SlurmValue::Flag) continue;
      if (letter + 1 < word.size()) options.back().value = word.substr(letter + 1);
      break;
    }
    GivenOption& last = options.back();
    if (!last.value && last.option != nullptr && last.option->needs_value() &&
        at + 1 < words.size())
      last.value = words[++at];
  }
  program_at = is_option(at) ? at + 1 : at;
}

const GivenOption* SlurmLine::find(std::string_view name) const {
  const auto found = std::find_if(options.rbegin(), options.rend(),
                                  [&](const GivenOption& each) { return each.name() == name; });
  return found != options.rend() ? &*found : nullptr;
}

std::optional<int> slurm_version_in(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '.');
  if (parts.size() < 2 || parts[0].size() > 2 || parts[1].size() > 2) return std::nullopt;
  const auto year = parse_integer(parts[0]);
  const auto month = parse_integer(parts[1]);
  return year && month ? std::optional(static_cast<int>(*year * 100 + *month)) : std::nullopt;
}

}  // namespace perfwrap::catalog
