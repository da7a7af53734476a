#include "check/slurm_faults.h"

#include <fmt/core.h>

#include "base/edit_distance.h"
#include "check/shell.h"
#include "check/slurm_values.h"

namespace perfwrap::check {
namespace {

using catalog::GivenOption;
using catalog::SlurmTool;

// Plugins that many sites have add options that start so.
constexpr auto kPluginStarts = std::to_array({"--container-", "--no-container-", "--x11"});

struct Clash {
  const char *option, *others;
  int refused_since;  // before that version, Slurm drops one of the two
};
constexpr int kNeverRefused = catalog::kPlugin;
constexpr auto kClashes = std::to_array<Clash>({
    {"mem", " mem-per-cpu mem-per-gpu ", catalog::kOldestSlurm},
    {"mem-per-cpu", " mem-per-gpu ", catalog::kOldestSlurm},
    {"ntasks-per-gpu", " gpus-per-task gpus-per-socket ntasks-per-node ", catalog::kOldestSlurm},
    {"core-spec", " thread-spec ", 2205},
    {"exclusive", " oversubscribe ", 2302},
    {"cpus-per-task", " cpus-per-gpu ", 2311},
    {"hint", " ntasks-per-core threads-per-core extra-node-info ", kNeverRefused},
});

// The tool's option that a slip of the fingers would make into this one.
std::optional<std::string> option_near(SlurmTool tool, const std::string& name) {
  constexpr size_t kShortName = 5, kLongestName = 32;
  size_t fewest = name.size() <= kShortName ? 2 : 3;
  std::optional<std::string> nearest;
  for (const catalog::SlurmOption& option : catalog::kSlurmOptions) {
    const size_t edits = edit_distance(lower_case(name.substr(0, kLongestName)), option.name);
    if ((option.tools & tool) == 0 || edits >= fewest) continue;
    fewest = edits;
    nearest = option.name;
  }
  return nearest;
}

class FaultFinder {
 public:
  FaultFinder(SlurmTool tool, std::optional<int> version)
      : tool_(tool), name_(tool == catalog::kSbatch ? "sbatch" : "srun"), version_(version) {}

  std::vector<OptionFault> run(const catalog::SlurmLine& line) {
    for (const GivenOption& given : line.options) {
      if (!is_known(given.typed)) continue;
      given.option != nullptr ? check_value(given) : check_name(given);
    }
    for (const Clash& clash : kClashes) {
      const GivenOption* one = line.find(clash.option);
      for (const std::string_view name : split(clash.others, ' ')) {
        if (const GivenOption* other = line.find(name); one != nullptr && other != nullptr)
          add_clash(clash, *one, *other);
      }
    }
    return std::move(faults_);
  }

 private:
  void add(size_t at, const std::string& summary, const std::string& advice, bool is_error = true) {
    const char* rule = tool_ == catalog::kSbatch ? "directive" : "launch-refused";
    faults_.push_back({{rule, summary, {}, launch_fix(advice), is_error}, at});
  }

  void check_name(const GivenOption& given) {
    if (std::ranges::any_of(kPluginStarts,
                            [&](const char* start) { return given.typed.starts_with(start); }))
      return;
    const std::string typed = shell_quote(given.typed);
    const std::string unknown = fmt::format("{} is none of {}'s options", typed, name_);
    const bool is_letter = !given.typed.starts_with("--");
    const SlurmTool other = tool_ == catalog::kSbatch ? catalog::kSrun : catalog::kSbatch;
    const catalog::SlurmOption* others = catalog::slurm_name(other, given.name()).option;
    if (given.is_ambiguous) {
      add(given.at, fmt::format("{} has several options that start with {}.", name_, typed),
          "Write the name out.");
    } else if (is_letter) {
      add(given.at, unknown + ".", "An option's long name starts with two hyphens.");
    } else if (others != nullptr && others->name == given.name()) {
      add(given.at, unknown + ".",
          other == catalog::kSrun ? "Give it to srun." : "Put it in an #SBATCH line.");
    } else if (const auto meant = option_near(tool_, given.name())) {
      add(given.at, unknown + ".", fmt::format("Write --{}.", *meant));
    } else {
      add(given.at, unknown + ", unless your cluster adds it.",
          fmt::format("See whether {} --help lists it.", name_), false);
    }
  }

  void check_value(const GivenOption& given) {
    const std::string refusal = fmt::format(", so {} refuses it.", name_);
    if (!given.value) {
      if (given.option->needs_value())
        add(given.at, given.typed + " has no value" + refusal, "Give it one.");
    } else if (given.option->value == catalog::SlurmValue::Flag) {
      add(given.at, given.typed + " takes no value" + refusal, "Leave out the = and what follows.");
    } else if (const auto form = form_missed_by(tool_, *given.option, *given.value);
               form && is_known(*given.value)) {
      add(given.at,
          fmt::format("{} needs {}, but gets {}{}", given.typed, *form, shell_quote(*given.value),
                      refusal),
          given.typed.starts_with("--")
              ? "Write it in that form."
              : "Write it in that form, without a =. An option's long name starts with two "
                "hyphens.");
    }
  }

  void add_clash(const Clash& clash, const GivenOption& one, const GivenOption& other) {
    const bool is_refused = version_.value_or(catalog::kOldestSlurm) >= clash.refused_since;
    add(std::max(one.at, other.at),
        fmt::format("--{} and --{} exclude each other, so {}.", one.name(), other.name(),
                    is_refused ? fmt::format("{} refuses them", name_)
                    : clash.refused_since == kNeverRefused
                        ? fmt::format("{} drops --{}", name_, one.name())
                        : fmt::format("Slurm refuses them from {}.{:02} on",
                                      clash.refused_since / 100, clash.refused_since % 100)),
        "Keep one of the two.", is_refused);
  }

  SlurmTool tool_;
  const char* name_;
  std::optional<int> version_;
  std::vector<OptionFault> faults_;
};

}  // namespace

std::vector<OptionFault> find_option_faults(SlurmTool tool, const catalog::SlurmLine& line,
                                            std::optional<int> version) {
  return FaultFinder(tool, version).run(line);
}

}  // namespace perfwrap::check
