#include "check/script.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analyzer/site/debug.h"
#include "catalog/slurm_line.h"
#include "check/batch_script.h"
#include "check/launches.h"

namespace perfwrap::check {
namespace {

void add_pasted_letters(Problems& problems, const Command& command) {
  for (const std::string& word : command.typed) {
    const std::string name = look_alike_in(word);
    const std::string meant = without_look_alikes(word);
    // In quotes, or within a word, it is the user's own text.
    const bool is_option =
        meant.size() > 1 && meant.starts_with('-') && !word.starts_with(meant.substr(0, 2));
    const bool is_bare = word.find_first_of("\"'") == std::string::npos;
    if (name.empty() ||
        !(is_option || (is_bare && (contains(name, "space") || contains(name, "quote")))) ||
        (!command.words.empty() && command.words[0] == "echo"))
      continue;
    problems.push_back(
        {{"pasted-letter",
          fmt::format("{} has {}, as pasted from a web page or a document. The "
                      "shell takes it for an ordinary letter.",
                      shell_quote(word), name),
          {},
          is_option && meant.starts_with("--") && !contains(word.substr(0, 4), "-")
              ? launch_fix(fmt::format("Type it again: `{}` or `{}`, whichever the program takes.",
                                       meant.substr(1), meant))
              : launch_fix("Type it again:", meant),
          is_option},
         command.line});
    return;
  }
}

void add_debug_settings(Problems& problems, const Command& command) {
  for (site::Risk& risk : site::debug_risks(command.settings)) {
    const auto set = command.set_at.find(risk.variable);
    problems.push_back({std::move(risk), set != command.set_at.end() ? set->second : command.line});
  }
}

bool is_perfwrap(const std::string& word) {
  return base_name(word) == "perfwrap";
}

// perfwrap adds itself to the LD_PRELOAD that it is started with, so only a later one overwrites
// it.
void add_preload_risks(Problems& problems, const Command& command, bool script_runs_perfwrap) {
  const auto add = [&](const std::string& summary, const std::string& advice,
                       const std::string& paste, bool is_error) {
    problems.push_back(
        {{"ld-preload", summary, {}, launch_fix(advice, paste), is_error}, command.line});
  };
  const auto wrapper = std::ranges::find_if(command.words, is_perfwrap);
  for (auto word = wrapper; word != command.words.end(); ++word) {
    // perfwrap adds itself to what srun is told to export.
    if (word->starts_with("--export") || (word != wrapper && word[-1] == "--export")) continue;
    const size_t at = word->find("LD_PRELOAD=");
    if (at != std::string::npos && word->find("LD_PRELOAD", at + 1) == std::string::npos) {
      return add(
          "This LD_PRELOAD overwrites perfwrap's, so MPI calls and new threads go unrecorded.",
          "Set it before the word perfwrap, which then adds its own.", "", true);
    }
    if (word->starts_with("--container-image")) {
      return add(
          "pyxis runs the tasks unrecorded unless perfwrap's folder and the RUN folder are "
          "mounted, and the image sets no LD_PRELOAD.",
          "Add both to --container-mounts, each at its own path.", "", false);
    }
  }
  for (const Assignment& each : command.assignments) {
    if (script_runs_perfwrap || each.name != "LD_PRELOAD" || each.keeps_old) continue;
    add("If perfwrap starts this script, this line overwrites its LD_PRELOAD, and MPI calls and "
        "new threads go unrecorded.",
        "Keep the old value after your own, as in:",
        R"(export LD_PRELOAD="/path/to/yours.so${LD_PRELOAD:+:$LD_PRELOAD}")", false);
  }
}

}  // namespace

Result check_script(std::string text, const std::string& path, const Tools& tools) {
  const BatchScript script =
      read_batch_script(std::move(text), path, catalog::slurm_version_in(tools.slurm_version));
  Result result{.script = path, .problems = script.problems};
  const Request request(script);
  const std::vector<Command> commands = read_commands(script.text, request.environment());
  const bool runs_perfwrap = std::ranges::any_of(
      commands, [](const Command& each) { return std::ranges::any_of(each.words, is_perfwrap); });
  for (const Command& command : commands) {
    add_pasted_letters(result.problems, command);
    add_debug_settings(result.problems, command);
    add_preload_risks(result.problems, command, runs_perfwrap);
  }
  if (std::ranges::any_of(commands, [](const Command& each) {
        return each.set_at.contains("RANK_TABLE_FILE") ||
               each.set_at.contains("TE_PARALLEL_COMPILER");
      }))
    result.not_checked.emplace_back(
        "the settings for Ascend (they depend on the node: call perfwrap check in the script, "
        "after they are set)");
  check_launches(result, commands, request, tools);
  std::set<std::pair<int, std::string>> seen;
  std::erase_if(result.problems, [&](const Problem& each) {
    return !seen.emplace(each.line, each.risk.summary.plain()).second;
  });
  std::ranges::stable_sort(result.problems, {}, &Problem::line);
  return result;
}

}  // namespace perfwrap::check
