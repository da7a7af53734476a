// The risks that can be known from where a process ran alone. The rules and `perfwrap check`
// share all of this folder.
#pragma once

#include "analyzer/site/site.h"
#include "schemas/finding.h"

namespace perfwrap::site {

using model::Platform;
using model::Site;

struct Risk {
  std::string rule;
  Text summary;
  Texts evidence;
  Fix fix;
  bool is_error = false;  // and not only a warning
  std::string variable;   // that causes it, if one does
};
using Risks = std::vector<Risk>;

// One note that says them all. There must be one.
Finding as_finding(const Risks& risks);

// The same fix in the words of each place. One that is left out falls back on `elsewhere`.
struct FixWords {
  Fix slurm, docker, apptainer, kubernetes, determined, elsewhere;
};
Fix fix_at(const Site& site, const FixWords& words);
// For a key of Determined's master.yaml, and for an option of the command that starts a container.
Fix determined_fix(const std::string& entry);
Fix option_fix(const char* command, const std::string& option);

}  // namespace perfwrap::site
