#include <unistd.h>

#include <cstdlib>

#include "preload/shim/passages.h"
#include "preload/shim/system.h"
#include "preload/shim/word_list.h"
#include "schemas/environment.h"

namespace perfwrap::shim {

void start_if_deferred(char** argv) {
  const char* start = getenv(kStartVariable);
  const char* task = start != nullptr ? getenv("SLURM_TASK_PID") : nullptr;
  // sbatch and the site's prologs have the variable too.
  if (task == nullptr || static_cast<int32_t>(next_number(task)) != own_pid()) return;
  std::string_view rest = start;
  const std::string_view options = take_item(rest, ":");
  const char* perfwrap = start + options.size() + (rest.empty() ? 0 : 1);
  if (*argv == nullptr || std::string_view(base_name(*argv)) == "perfwrap") return;
  WordList words;
  words.keep(perfwrap).keep(kDeferredOption).add(options);
  for (; *argv != nullptr; ++argv) words.keep(*argv);
  WordList variables;
  variables.keep_variables_but(kStartVariable);
  if (words.words() != nullptr && variables.words() != nullptr)
    system_call(SYS_execve, perfwrap, words.words(), variables.words());
}

}  // namespace perfwrap::shim
