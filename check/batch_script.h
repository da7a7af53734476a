// A batch script as sbatch reads it, and the faults in how it is spelled.
#pragma once

#include "check/result.h"

namespace perfwrap::check {

struct BatchScript {
  std::string text;        // as it would be with those faults mended
  Strings options;         // "sbatch", and those of the directives that count
  bool has_parts = false;  // it is a heterogeneous job, and the options are of its first part
  Problems problems;
};

// `version` is Slurm's, as in catalog/slurm_options.h.
BatchScript read_batch_script(std::string text, const std::string& path,
                              std::optional<int> version = std::nullopt);

// The name of a letter in the word that only looks like a hyphen, a blank or a quote. Empty if
// there is none.
std::string look_alike_in(std::string_view word);
// With the letters that were meant.
std::string without_look_alikes(std::string_view text);

}  // namespace perfwrap::check
