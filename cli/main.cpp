#include <malloc.h>

#include <cstring>

#include "base/error.h"
#include "cli/output.h"
#include "cli/verbs.h"

namespace perfwrap::cli {
namespace {

int dispatch(const Strings& words) {
  const bool asks_for_help = !words.empty() && words[0] == "help";
  const size_t at = asks_for_help ? 1 : 0;
  for (const Verb& verb : kVerbs) {
    if (at < words.size() && words[at] == verb.name)
      return verb.action(asks_for_help ? Strings{"--help"}
                                       : Strings(words.begin() + 1, words.end()));
  }
  if (asks_for_help && words.size() > 1 && !words[1].starts_with('-'))
    throw Error("there is no verb " + shell_quote(words[1]) +
                "; see perfwrap --help, or perfwrap explain for the rules");
  return run_verb(asks_for_help ? Strings{"--help"} : words);
}

}  // namespace
}  // namespace perfwrap::cli

int main(int argc, char** argv) {
  // The analysis frees and takes some megabytes for each thread of a job. Giving those back to the
  // kernel each time would take a tenth of its time.
  mallopt(M_TRIM_THRESHOLD, 32 << 20);
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  try {
    const int status = perfwrap::cli::dispatch({argv + 1, argv + argc});
    if (fflush(stdout) != 0 || ferror(stdout) != 0)
      throw perfwrap::Error(std::string("cannot write the output: ") + strerror(errno));
    return status;
  } catch (const std::exception& error) {
    perfwrap::cli::say(std::string("perfwrap: ") + error.what() + "\n");
    return perfwrap::kOwnFailure;
  }
}
