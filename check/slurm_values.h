// The forms that the values of Slurm's options may have.
#pragma once

#include "base/text.h"
#include "catalog/slurm_options.h"

namespace perfwrap::check {

// What the option needs, as in "a whole number above 0", if no version of Slurm takes this value.
std::optional<std::string> form_missed_by(catalog::SlurmTool tool,
                                          const catalog::SlurmOption& option,
                                          std::string_view value);

}  // namespace perfwrap::check
