#include "analyzer/rules/launcher_line.h"

#include <algorithm>

#include "catalog/launcher_options.h"
#include "catalog/slurm_options.h"
#include "privacy/placeholders.h"

namespace perfwrap::rules {
namespace {

using catalog::Launcher;

// Launchers have too many options to list. Their own end where the words that a task was given
// begin.
std::optional<size_t> find_program(const Strings& words, const Process& task,
                                   bool (*is_same)(std::string_view, std::string_view)) {
  for (const spool::Program& program : task.programs) {
    if (catalog::launcher_of(program) != Launcher::None || program.arguments_cut != 0) continue;
    const Strings& given = program.arguments;
    // A script's interpreter, and one option of it, come before what the launcher was told.
    for (size_t skip = 0; skip < std::min<size_t>(given.size(), 3); ++skip) {
      const size_t count = given.size() - skip;
      if (count >= words.size()) continue;
      const size_t at = words.size() - count;
      if (is_same(base_name(words[at]), base_name(given[skip])) &&
          std::equal(words.begin() + static_cast<ptrdiff_t>(at) + 1, words.end(),
                     given.begin() + static_cast<ptrdiff_t>(skip) + 1, is_same)) {
        return at;
      }
    }
  }
  return std::nullopt;
}

std::optional<LauncherLine> line_of(const Situation& situation, const Process& launcher,
                                    const Process& task) {
  const spool::Program& program = launcher.program();
  const LauncherLine own = LauncherLine::of(situation, launcher);
  const bool is_whole = own.is_whole_command();
  if (!is_whole && program.arguments_cut != 0) return std::nullopt;
  Strings words = own.words();
  auto at =
      find_program(words, task, [](std::string_view a, std::string_view b) { return a == b; });
  if (!at) at = find_program(words, task, may_be_same_word);
  // After a colon comes a second program with options of its own.
  if (!at || std::ranges::count(std::span(words).first(*at), ":") > 0) return std::nullopt;
  return LauncherLine(catalog::launcher_of(program), std::move(words), *at, is_whole);
}

}  // namespace

LauncherLine LauncherLine::of(const Situation& situation, const Process& launcher) {
  const Recording& recording = situation.model.recording;
  const Strings& command = situation.command;
  const bool is_root = !command.empty() && launcher.parent == kNone &&
                       recording.nodes[launcher.node].description.local != 0;
  // A launcher may turn into another program, under that name.
  const bool is_whole = is_root &&
                        catalog::launcher_of(launcher.programs.front()) != Launcher::None &&
                        command[0] == recording.launch.command[0];
  Strings words = is_whole ? command : launcher.program().arguments;
  if (words.empty()) words = {launcher.program().executable};
  words[0] = std::string(catalog::typed_name_of(words[0]));
  const Launcher kind = catalog::launcher_of(launcher.program());
  const size_t program_at = catalog::LauncherOptions(kind, words).program_at();
  return {kind, std::move(words), program_at, is_whole};
}

std::optional<LauncherLine> LauncherLine::find(const Situation& situation, ProcessId process) {
  const Recording& recording = situation.model.recording;
  const Process* task = &recording.processes[process];
  while (task->parent != kNone &&
         catalog::launcher_of(recording.processes[task->parent].program()) == Launcher::None) {
    task = &recording.processes[task->parent];
  }
  for (int above = task->parent; above != kNone; above = recording.processes[above].parent) {
    if (recording.processes[above].is_user_launcher())
      return line_of(situation, recording.processes[above], *task);
  }
  // The launcher ran elsewhere: it is the one that was given this task's words.
  for (const Process& candidate : recording.processes) {
    if (!candidate.is_user_launcher()) continue;
    if (auto line = line_of(situation, candidate, *task)) return line;
  }
  return std::nullopt;
}

void LauncherLine::erase(size_t at, size_t count) {
  count = std::min(count, program_at_ - at);
  words_.erase(words_.begin() + static_cast<ptrdiff_t>(at),
               words_.begin() + static_cast<ptrdiff_t>(at + count));
  program_at_ -= count;
}

bool LauncherLine::remove(std::span<const Option> options) {
  const size_t before = program_at_;
  for (size_t at = 1; at < program_at_;) {
    const std::string_view word = words_[at];
    const size_t dashes = std::min(word.find_first_not_of('-'), word.size());
    std::string rest(word.substr(dashes));
    // srun takes the start of a name for the name.
    const size_t name_size = std::min(rest.find('='), rest.size());
    if (const auto match = catalog::slurm_name(catalog::kSrun, rest.substr(0, name_size));
        launcher_ == Launcher::Srun && dashes == 2 && match.option != nullptr)
      rest.replace(0, name_size, match.option->name);
    size_t length = 0;
    for (const Option& option : options) {
      if (dashes == 0 || !rest.starts_with(option.name)) continue;
      const bool joined_letter =
          launcher_ == Launcher::Srun && dashes == 1 && option.name.size() == 1;
      if (rest == option.name) {
        length = 1 + option.values;
      } else if (rest[option.name.size()] == '=' || joined_letter) {
        length = 1;
      }
    }
    erase(at, length);
    if (length == 0) ++at;
  }
  return program_at_ != before;
}

bool LauncherLine::remove_parameter(std::string_view name) {
  for (size_t at = 1; at + 2 < program_at_; ++at) {
    if (words_[at].starts_with('-') && words_[at].ends_with("mca") && words_[at + 1] == name) {
      erase(at, 3);
      return true;
    }
  }
  return false;
}

bool LauncherLine::remove_with_value(std::string_view name,
                                     std::initializer_list<std::string_view> parts) {
  LauncherLine edited = *this;
  if (!edited.remove({{name, 1}})) return false;
  const auto first =
      std::mismatch(edited.words_.begin(), edited.words_.end(), words_.begin()).second;
  const std::string removed = lower_case(
      join({first, first + static_cast<ptrdiff_t>(program_at_ - edited.program_at_)}, " "));
  if (std::ranges::none_of(parts, [&](auto part) { return contains(removed, part); })) return false;
  // Open MPI 5 spells --oversubscribe as a modifier of this option too.
  if (contains(removed, "oversubscribe")) edited.add({"--oversubscribe"});
  *this = std::move(edited);
  return true;
}

void LauncherLine::add(const Strings& words) {
  words_.insert(words_.begin() + 1, words.begin(), words.end());
  program_at_ += words.size();
}

bool LauncherLine::set_task_count(int count, bool grows) {
  if (launcher_ == Launcher::Srun) {
    if (remove({{"ntasks-per-node", 1}})) return false;
    remove({{"n", 1}, {"ntasks", 1}, {"O", 0}, {"overcommit", 0}});
    add({"--ntasks=" + std::to_string(count)});
    return true;
  }
  if (grows && (LauncherLine(*this).remove(catalog::kMpirunSlots) ||
                LauncherLine(*this).remove_with_value("map-by", {"ppr:", "pe=", "rankfile"}))) {
    return false;
  }
  if (!remove({{"n", 1}, {"np", 1}})) return false;
  add({launcher_ == Launcher::Hydra ? "-n" : "-np", std::to_string(count)});
  return true;
}

bool LauncherLine::replace_launcher(Launcher launcher, const Strings& words) {
  remove({{"n", 1}, {"np", 1}});
  const bool had_options = program_at_ > 1;
  erase(0, program_at_);
  words_.insert(words_.begin(), words.begin(), words.end());
  program_at_ = words.size();
  launcher_ = launcher;
  return had_options;
}

Fix LauncherLine::as_fix(const Situation& situation, const Text& advice) const {
  if (is_whole_command_) return situation.run_instead(advice, words_);
  return launch_fix(advice + " Where your script starts " + name() + ", write:",
                    line_to_run(situation.env, words_));
}

}  // namespace perfwrap::rules
