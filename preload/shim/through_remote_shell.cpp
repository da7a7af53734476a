#include <unistd.h>

#include "preload/fixed_text.h"
#include "preload/shim/passages.h"
#include "preload/shim/word_list.h"
#include "schemas/environment.h"

namespace perfwrap::shim {
namespace {

// Only a daemon that a remote shell starts learns its place from "ess env".
bool is_for_remote_shell(char* const* word) {
  for (; *word != nullptr && word[1] != nullptr; ++word) {
    const std::string_view value = word[1];
    if (std::string_view(*word) == "ess") return value == "env" || value == "\"env\"";
  }
  return false;
}

// Where the daemon's path starts in an argument that ends with it, or npos. Shell commands that set
// the PATH may come before it.
size_t place_of_daemon(std::string_view word) {
  const size_t name = word.find_last_of("/ ;") + 1;
  const std::string_view base(word.data() + name, word.size() - name);
  return base == "orted" || base == "prted" ? word.find_last_of(" ;") + 1 : std::string_view::npos;
}

void add_quoted(WordList& words, std::string_view text) {
  words << "'";
  for (const char& letter : text)
    words << (letter == '\'' ? "'\\''" : std::string_view(&letter, 1));
  words << "' ";
}

}  // namespace

char* const* pass_through_remote_shell(char* const* arguments) {
  if (arguments == nullptr || !is_for_remote_shell(arguments)) return arguments;
  const std::string_view shim = preloaded_shim();
  WordList words;
  bool is_done = shim.empty();
  for (char* const* word = arguments; *word != nullptr; ++word) {
    const size_t at =
        is_done || word == arguments ? std::string_view::npos : place_of_daemon(*word);
    if (at == std::string_view::npos) {
      words.keep(*word);
      continue;
    }
    is_done = true;
    words.add({*word, at}) << " env ";

    for (char** entry = environ; *entry != nullptr; ++entry) {
      if (after(*entry, kVariablePrefix) != nullptr) add_quoted(words, *entry);
    }
    // The user's login there may set these two, and its shell may be a csh.
    words << R"(sh -c 'export LD_PRELOAD="$0${LD_PRELOAD:+:$LD_PRELOAD}" ASAN_OPTIONS=")"
          << kAsanOption << R"(${ASAN_OPTIONS:+:$ASAN_OPTIONS}"; exec "$@"' )";
    add_quoted(words, shim);
    words << *word + at;
  }
  return words.words() != nullptr ? words.words() : arguments;
}

}  // namespace perfwrap::shim
