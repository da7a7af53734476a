// A batch script as sbatch reads it, and the faults in how it is spelled.
#pragma once

#include "check/result.h"

namespace perfwrap::check {

struct BatchScript {
  std::string text;  // as it would be with those faults mended
  Strings options;   // of the directives that count, after the word "sbatch"
  Problems problems;
};

BatchScript read_batch_script(std::string text, const std::string& path);

// The name of a letter in the word that only looks like a hyphen, a blank or a quote. Empty if
// there is none.
std::string look_alike_in(std::string_view word);
// With the letters that were meant.
std::string without_look_alikes(std::string_view text);

}  // namespace perfwrap::check
