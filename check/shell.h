// Reads a shell script's simple commands without running anything. It follows plain variables, and
// marks all else that only a run could tell.
#pragma once

#include <map>

#include "base/text.h"

namespace perfwrap::check {

// Stands in a word for a part whose value is unknown.
inline constexpr char kUnknownPart = '\1';

inline bool is_known(std::string_view word) {
  return word.find(kUnknownPart) == std::string_view::npos;
}

struct Assignment {
  std::string name, value;
  bool keeps_old = false;  // the new value mentions the variable itself
};

struct Command {
  int line = 0;
  bool is_sure = true;  // it is in no branch, loop or function
  bool is_background = false;
  Strings words;                        // expanded; none if it only sets variables
  Strings typed;                        // with their quotes
  std::vector<Assignment> assignments;  // before the words, or after export
  std::map<std::string, int> set_at;    // the line of each of `settings` that the script set
  Strings settings;                     // its environment, as far as that is known
};

// `environment` is what the script starts with.
std::vector<Command> read_commands(std::string_view text,
                                   const std::map<std::string, std::string>& environment);

}  // namespace perfwrap::check
