// Takes user names, paths and arguments out of a report that is to be shared.
#pragma once

#include <set>

#include "report/words/pieces.h"
#include "report/words/replace.h"

namespace perfwrap::db {

// Names of programs, functions, phases, libraries and hosts stay: a reader needs them.
class Redactor {
 public:
  // Learns what is private from the whole report.
  explicit Redactor(const Database& database);
  Redactor() = default;

  void apply(Report& report) const;
  // Keeps launchers, their options on placement, thread settings and the program's name.
  [[nodiscard]] Strings command(const Strings& words) const;

 private:
  void learn_path(const std::string& path);
  void apply(Piece& piece) const;
  void apply(Row& row) const;
  // For a Value, whose paths and names have to be found.
  [[nodiscard]] std::string text(std::string text) const;
  [[nodiscard]] std::string phase(const std::string& name) const;
  [[nodiscard]] std::string host(std::string name) const;

  std::map<std::string, std::string> hosts_;  // that hold a user's name, and what is shown instead
  std::set<std::string> users_, programs_, files_;
  std::set<std::string, LongerFirst> paths_;
};

}  // namespace perfwrap::db
