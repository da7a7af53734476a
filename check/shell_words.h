// Splits a shell script into commands and words, which keep their quotes and dollars.
#pragma once

#include "base/text.h"

namespace perfwrap::check {

struct TypedCommand {
  int line = 0;
  Strings words;                // without redirections
  bool is_conditional = false;  // it follows && or ||, or stands in brackets or a pipe
  bool is_background = false;
};

// Comments and here-documents are left out.
std::vector<TypedCommand> split_commands(std::string_view text);

// Just after the quotation or substitution that starts at `at`, or after that one letter.
size_t end_of_part(std::string_view text, size_t at);

}  // namespace perfwrap::check
