// What the rules conclude, as it is stored and shown.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "base/typed_text.h"

namespace perfwrap {

// What it takes to apply a fix.
enum class Needs : uint8_t {
  Code,    // a change to the program or its input
  Launch,  // another way to start it: the command, the batch script or the machine
  Administrator
};
inline constexpr std::array<std::string_view, 3> kNeedsNames = {"code", "launch", "administrator"};
constexpr std::string_view name_of(Needs needs) {
  return kNeedsNames[static_cast<size_t>(needs)];
}

// How far a finding's cost can be trusted.
enum class Basis : uint8_t { Measured, Modelled, UpperBound };
inline constexpr std::array<std::string_view, 3> kBasisNames = {"measured", "modelled",
                                                                "upper_bound"};
constexpr std::string_view name_of(Basis basis) {
  return kBasisNames[static_cast<size_t>(basis)];
}

using Variables = std::map<std::string, std::string>;

struct Fix {
  Text advice;
  Text paste;  // one line that applies it, where there is one
  Needs needs = Needs::Code;
  Variables env{};                   // to set for the next run
  std::optional<Strings> command{};  // to run instead, if the fix changes the command

  // Whether `env` and `command` are all that it takes.
  [[nodiscard]] bool is_runnable() const { return command || !env.empty(); }
  // The advice, with the line to paste below it.
  [[nodiscard]] std::string text() const {
    return paste.empty() ? advice.plain() : advice.plain() + "\n" + paste.plain();
  }
};

// These two leave the program as it is.
inline Fix launch_fix(Text advice, Text paste = {}) {
  return {std::move(advice), std::move(paste), Needs::Launch};
}
inline Fix administrator_fix(Text advice, Text paste = {}) {
  return {std::move(advice), std::move(paste), Needs::Administrator};
}

// As a shell would need it typed. The names must be those of variables.
inline Text line_to_run(const Variables& env, const Strings& command) {
  Text line;
  for (const auto& [name, value] : env) line += name + "=" + shell_quote(value) + " ";
  return line + as_command(command);
}

struct Speedup {
  double low = 1, expected = 1, high = 1;
};

// Where to look in the timeline.
struct Focus {
  struct Span {
    double start_s = 0, end_s = 0;
  };
  std::vector<int> threads;  // none is all the workers
  std::optional<Span> span;  // nothing is the whole run
};

// The user's code that a finding is about. Any part may be empty.
struct Where {
  std::string role, function, file;
  int line = 0;

  [[nodiscard]] bool empty() const { return role.empty() && function.empty(); }
};

// A note has no cost, and neither has the finding of a failure.
struct Finding {
  std::string rule;
  Text summary;
  Texts evidence;
  Basis basis = Basis::Measured;
  Fix fix;
  std::optional<double> lost_s;
  std::optional<Speedup> speedup;
  std::optional<double> steady_speedup;  // of the steps alone, if the job has any
  Focus focus;
  Where where;
};

struct NotJudged {
  std::string rule, reason;
};

struct Verdict {
  std::vector<Finding> findings;  // in the order in which to fix them
  std::vector<Finding> notes;
  std::vector<NotJudged> not_judged;
  int64_t judged = 0;  // how many rules could answer
  // By rule, also below the threshold of a finding. Idle cores are left out: they are no loss.
  std::map<std::string, double> lost_s;
  // Of the rules whose fix changes the program: the CPU time that would go with the loss.
  std::map<std::string, double> spared_cpu_s;
  // What sets the pace gains clearly more, by being twice as fast, than the first finding does.
  bool pace_comes_first = false;

  // Null if the rule has none.
  [[nodiscard]] const Finding* finding_of(std::string_view rule) const {
    return of_rule(findings, rule);
  }
  // Its finding or else its note, or null.
  [[nodiscard]] const Finding* said_by(std::string_view rule) const {
    return finding_of(rule) != nullptr ? finding_of(rule) : of_rule(notes, rule);
  }

 private:
  static const Finding* of_rule(const std::vector<Finding>& list, std::string_view rule) {
    const auto found = std::ranges::find(list, rule, &Finding::rule);
    return found != list.end() ? &*found : nullptr;
  }
};

// Of one of the launches that follow each other in a script.
struct LaunchVerdict {
  std::string name;  // such as "srun, step 4711.0"
  Strings command;
  double start_s = 0, wall_s = 0;
  std::optional<int64_t> exit_status;
  int64_t worker_count = 0;
  std::string workers;  // in words
  int64_t cores = 0, cpus = 0;
  double cpu_s = 0;
  Verdict verdict;
};

// What to ask Slurm for, to run the same job again. Memory is of one node.
struct NextRequest {
  int64_t cpus = 0, memory_bytes = 0, peak_memory_bytes = 0;
  double time_s = 0, saved_core_hours = 0;
  std::string text;  // #SBATCH lines
  bool is_of_slurm_job = false;
};

}  // namespace perfwrap
