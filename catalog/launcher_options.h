// The options on a launcher's command line.
#pragma once

#include "base/text.h"
#include "catalog/programs.h"

namespace perfwrap::catalog {

inline constexpr int64_t kMostRanks = 1 << 24;

class LauncherOptions {
 public:
  // `words` start with the launcher's name. That of Launcher::Srun may be sbatch, and the options
  // of those two go by their long names.
  LauncherOptions(Launcher launcher, const Strings& words);

  // The last that was given under any of these names, which have no dashes. An MCA parameter is
  // "mca NAME". One without a value is empty.
  [[nodiscard]] std::optional<std::string> find(
      std::initializer_list<std::string_view> names) const;
  [[nodiscard]] Strings all(std::string_view name) const;
  // If that is a positive number.
  [[nodiscard]] std::optional<int64_t> count(std::initializer_list<std::string_view> names) const;
  [[nodiscard]] size_t program_at() const { return program_at_; }

 private:
  std::vector<std::pair<std::string, std::string>> given_;
  size_t program_at_ = 1;
};

}  // namespace perfwrap::catalog
