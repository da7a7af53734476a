// The command line of the launcher that started a worker, and edits to its options.
#pragma once

#include <optional>
#include <span>

#include "analyzer/rules/situation.h"
#include "catalog/binding.h"

namespace perfwrap::rules {

using catalog::Option;

class LauncherLine {
 public:
  // `program_at` is where the launcher's own options end.
  LauncherLine(catalog::Launcher launcher, Strings words, size_t program_at, bool is_whole_command)
      : launcher_(launcher),
        words_(std::move(words)),
        program_at_(program_at),
        is_whole_command_(is_whole_command) {}

  // The nearest launcher above this process, or the srun that started its step. Nothing if there is
  // none, or if its options cannot be told from its program's.
  static std::optional<LauncherLine> find(const Situation& situation, ProcessId process);

  // That of a launcher itself, which need not have started anything.
  static LauncherLine of(const Situation& situation, const Process& launcher);

  // Takes the forms -x V, --x V, --x=V and, for srun's single letters, -xV. Returns whether any was
  // there.
  bool remove(std::span<const Option> options);
  bool remove(std::initializer_list<Option> options) { return remove(std::span(options)); }
  // Removes "--mca NAME VALUE".
  bool remove_parameter(std::string_view name);
  // Removes an option only if its value holds one of these, in any case.
  bool remove_with_value(std::string_view name, std::initializer_list<std::string_view> parts);
  void add(const Strings& words);
  // Asks for this many ranks or tasks instead. False if the line does not simply say how many.
  bool set_task_count(int count, bool grows);

  // Starts the same program with another launcher and options. Returns whether any were dropped,
  // other than the count.
  bool replace_launcher(catalog::Launcher launcher, const Strings& words);

  [[nodiscard]] catalog::Launcher launcher() const { return launcher_; }
  [[nodiscard]] const Strings& words() const { return words_; }
  [[nodiscard]] std::string name() const { return std::string(base_name(words_[0])); }
  // False if a script runs the launcher.
  [[nodiscard]] bool is_whole_command() const { return is_whole_command_; }

  // The edited line as a fix, after `advice`.
  [[nodiscard]] Fix as_fix(const Situation& situation, const Text& advice) const;

 private:
  void erase(size_t at, size_t count);

  catalog::Launcher launcher_;
  Strings words_;
  size_t program_at_;
  bool is_whole_command_;
};

}  // namespace perfwrap::rules
