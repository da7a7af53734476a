// Takes user names, paths and arguments out of a report that is to be shared.
#pragma once

#include <set>

#include "analyzer/store/report.h"

namespace perfwrap::store {

// Names of programs, functions, phases, libraries and hosts stay: a reader needs them.
class Redactor {
 public:
  // Learns what is private from the whole report.
  explicit Redactor(const Database& database);
  Redactor() = default;

  void apply(Report& report) const;
  // Keeps launchers, their options on placement, thread settings and the program's name.
  [[nodiscard]] Strings command(const Strings& words) const;
  [[nodiscard]] std::string text(std::string text) const;

 private:
  void learn_path(const std::string& path);
  void apply(Finding& finding, const Strings& recorded_command) const;
  void apply(Row& row) const;
  [[nodiscard]] std::string quotations(std::string sentence) const;
  [[nodiscard]] std::string phase(const std::string& name) const;
  [[nodiscard]] std::string host(std::string name) const;

  std::set<std::string> users_, programs_, files_;
  Strings paths_;  // the longest first
};

}  // namespace perfwrap::store
