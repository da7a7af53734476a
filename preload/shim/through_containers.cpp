// The shim goes in by /etc/ld.so.preload, which leaves the LD_PRELOAD of the image and of the user
// as they are, whatever the container does to the environment.
#include <unistd.h>

#include <cstdlib>

#include "preload/shim/passages.h"
#include "preload/shim/session.h"
#include "preload/shim/system.h"
#include "preload/shim/word_list.h"
#include "schemas/environment.h"

namespace perfwrap::shim {
namespace {

// The word after the verb, if that starts a program in a container of its own.
char** after_starting_verb(char** argv) {
  char** word = argv + 1;
  while (*word != nullptr && **word == '-') ++word;
  const std::string_view verb = *word != nullptr ? *word : "";
  return verb == "exec" || verb == "run" || verb == "shell" ? word + 1 : nullptr;
}

// A writable image gets no new mount points, and neither does an instance that runs already. The
// image is at the latest the first of two plain words in a row.
bool takes_new_mounts(char** word) {
  if (getenv("APPTAINER_WRITABLE") != nullptr || getenv("SINGULARITY_WRITABLE") != nullptr)
    return false;

  for (; *word != nullptr; ++word) {
    const std::string_view text = *word;
    const bool has_letters = text.starts_with('-') && !text.starts_with("--");
    if (text == "--writable" || text.starts_with("--writable=") ||
        text.starts_with("instance://") ||
        (has_letters && text.find('w') != std::string_view::npos))
      return false;
    if (!text.starts_with('-') && word[1] != nullptr && *word[1] != '-' &&
        !std::string_view(word[1]).starts_with("instance://"))
      break;
  }
  return true;
}

void add_options(WordList& words, std::string_view library_folder) {
  words.keep("--bind");
  words.add(library_folder) << ":" << kContainedLibraries << ":ro," << library_folder
                            << "/container.preload:/etc/ld.so.preload:ro," << journal::directory()
                            << ":" << kContainedJournals;
}

// Singularity has had no --env until 3.6.
WordList& add_inner(WordList& variables, std::string_view name) {
  return variables.add(runs("apptainer") ? "APPTAINERENV_" : "SINGULARITYENV_") << name << "=";
}

// The runtime gives these to a shell, so none holds a path or a word of the user's.
void add_own_variables(WordList& variables) {
  add_inner(variables, kRunVariable) << "/";
  const auto runtime = FixedText<24>() << static_cast<uint64_t>(own_pid());
  add_inner(variables, kRuntimeVariable) << runtime.c_str();
  add_inner(variables, kJournalVariable) << kContainedJournals << "/" << base_name(journal_path());
  if (const char* marks = getenv(kMarksVariable))
    add_inner(variables, kMarksVariable) << kContainedJournals << "/" << base_name(marks);
  for (const char* name : {kIdVariable, kOriginVariable, kStacksVariable, kWaitsVariable}) {
    const char* value = getenv(name);
    if (value != nullptr && *value != 0) add_inner(variables, name) << value;
  }
}

}  // namespace

void pass_into_container(char** argv) {
  const std::string_view shim = preloaded_shim();
  char** rest = after_starting_verb(argv);
  constexpr std::string_view kLink = "/$PLATFORM/libperfwrap.so";
  if (rest == nullptr || !takes_new_mounts(rest) || !shim.ends_with(kLink) ||
      shim.find(',') != std::string_view::npos)
    return;
  WordList words;
  for (char** word = argv; word != rest; ++word) words.keep(*word);
  add_options(words, {shim.data(), shim.size() - kLink.size()});
  WordList variables;
  add_own_variables(variables);
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const char* asan = after(*entry, "ASAN_OPTIONS=");
    const char* preloads = after(*entry, "LD_PRELOAD=");
    if (asan != nullptr && std::string_view(asan) == kAsanOption) {
      if (getenv("APPTAINERENV_ASAN_OPTIONS") == nullptr &&
          getenv("SINGULARITYENV_ASAN_OPTIONS") == nullptr)
        add_inner(variables, "ASAN_OPTIONS") << asan;
    } else if (preloads != nullptr) {
      const char* lead = nullptr;
      for (std::string_view list = preloads; !list.empty();) {
        const std::string_view item = take_item(list, ": ");
        if (item.empty() || item == shim) continue;
        (lead == nullptr ? variables.add("LD_PRELOAD=") : variables << lead) << item;
        lead = ":";
      }
    } else if (after(*entry, kVariablePrefix) == nullptr) {
      variables.keep(*entry);
    }
  }
  for (; *rest != nullptr; ++rest) words.keep(*rest);
  if (words.words() != nullptr && variables.words() != nullptr)
    system_call(SYS_execve, executable_path(), words.words(), variables.words());
}

}  // namespace perfwrap::shim
