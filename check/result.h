// What `perfwrap check` has found.
#pragma once

#include "analyzer/site/risk.h"

namespace perfwrap::check {

struct Problem {
  site::Risk risk;
  int line = 0;   // of a script, from 1
  Strings hosts;  // that have it
};
using Problems = std::vector<Problem>;

// Nodes that are alike.
struct Nodes {
  Strings hosts;
  std::vector<std::pair<std::string, std::string>> facts;
};

struct Result {
  std::string script;  // its path, if one was checked
  std::vector<Nodes> nodes;
  Problems problems;
  Strings not_checked;

  [[nodiscard]] int errors() const;
  // What is there already only gains the other's hosts.
  void merge(const Result& other);
};

}  // namespace perfwrap::check
