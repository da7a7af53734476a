// What the rules conclude, as it is stored and shown.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/text.h"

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

struct Fix {
  std::string text;
  std::map<std::string, std::string> env;  // to set for the next run
  std::optional<Strings> command;          // to run instead, if the fix changes the command
  std::string paste;  // one line that applies it, where there is one; the end of `text` repeats it
  Needs needs = Needs::Code;

  // Whether `env` and `command` are all that it takes.
  [[nodiscard]] bool is_runnable() const { return command || !env.empty(); }
  // `text` without the line to paste.
  [[nodiscard]] std::string advice() const {
    const bool repeats = !paste.empty() && text.ends_with("\n" + paste);
    return repeats ? text.substr(0, text.size() - paste.size() - 1) : text;
  }
};

// A fix that ends with a line to paste.
inline Fix paste_fix(const std::string& advice, const std::string& paste) {
  return {.text = paste.empty() ? advice : advice + "\n" + paste, .paste = paste};
}

// These two leave the program as it is. They may end with such a line too.
inline Fix launch_fix(const std::string& advice, const std::string& paste = "") {
  Fix fix = paste_fix(advice, paste);
  fix.needs = Needs::Launch;
  return fix;
}

inline Fix administrator_fix(const std::string& advice, const std::string& paste = "") {
  Fix fix = paste_fix(advice, paste);
  fix.needs = Needs::Administrator;
  return fix;
}

// As a shell would need it typed. The names must be those of variables.
inline std::string line_to_run(const std::map<std::string, std::string>& env,
                               const Strings& command) {
  std::string line;
  for (const auto& [name, value] : env) line += name + "=" + shell_quote(value) + " ";
  return line + shell_command(command);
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

// A note has no cost, and neither has the finding of a failure.
struct Finding {
  std::string rule, summary;
  Strings evidence;
  std::string basis;  // "measured", "modelled" or "upper_bound"
  Fix fix;
  std::optional<double> lost_s;
  std::optional<Speedup> speedup;
  Focus focus;
};

struct NotJudged {
  std::string rule, reason;
};

struct Verdict {
  std::vector<Finding> findings;  // the largest loss first
  std::vector<Finding> notes;
  std::vector<NotJudged> not_judged;
  int64_t judged = 0;  // how many rules could answer
  // By rule, also below the threshold of a finding. Idle cores are left out: they are no loss.
  std::map<std::string, double> lost_s;
  // Of the rules whose fix changes the program: the CPU time that would go with the loss.
  std::map<std::string, double> spared_cpu_s;
};

}  // namespace perfwrap
