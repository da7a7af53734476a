#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "catalog/slurm_options.h"
#include "preload/fixed_text.h"
#include "preload/shim/passages.h"
#include "preload/shim/word_list.h"
#include "schemas/environment.h"

namespace perfwrap::shim {
namespace {

bool is_keyword(std::string_view item, std::string_view capitals) {
  return std::ranges::equal(item, capitals, [](char a, char b) { return (a & ~0x20) == b; });
}

struct Exports {
  std::string_view read;  // srun stops at NONE
  bool has_all = false, names_preload = false, names_asan = false;
  std::string_view preload, asan;  // the values that the list gives
};

Exports read_exports(std::string_view list) {
  constexpr std::string_view kPreload = "LD_PRELOAD=", kAsan = "ASAN_OPTIONS=";
  Exports exports{.read = list};
  while (!list.empty()) {
    std::string_view item = take_item(list, ",");
    if (is_keyword(item, "NONE")) {
      exports.read = {exports.read.data(), static_cast<size_t>(item.data() - exports.read.data())};
      break;
    }
    exports.has_all = exports.has_all || is_keyword(item, "ALL");
    exports.names_preload = exports.names_preload || item == "LD_PRELOAD";
    exports.names_asan = exports.names_asan || item == "ASAN_OPTIONS";
    if (item.starts_with(kPreload))
      exports.preload = {item.data() + kPreload.size(), item.size() - kPreload.size()};
    if (item.starts_with(kAsan))
      exports.asan = {item.data() + kAsan.size(), item.size() - kAsan.size()};
  }
  return exports;
}

// In place of the entry of that name, if there is one.
void put_variable(char* const* made) {
  if (made == nullptr) return;
  std::string_view entry = made[0];
  if (char** all = WordList().keep_variables_but(take_item(entry, "=")).keep(made[0]).words())
    environ = all;
}

// With ALL the caller's variable beats the list's, and without perfwrap it would have none.
void let_list_win(const char* name, std::string_view ours, std::string_view listed) {
  const char* own = getenv(name);
  if (listed.empty() || own == nullptr) return;
  for (std::string_view items = own; !items.empty();) {
    if (take_item(items, ":") != ours) return;
  }
  put_variable((WordList().add(name) << "=" << ours << ":" << listed).words());
}

// One word: `lead`, and the list with perfwrap's variables. Null if the list can stay.
char** widened(std::string_view lead, const char* list, std::string_view shim) {
  const Exports exports = read_exports(list);
  if (exports.has_all) {
    let_list_win("LD_PRELOAD", shim, exports.preload);
    let_list_win("ASAN_OPTIONS", kAsanOption, exports.asan);
    return nullptr;
  }
  WordList word;
  word.add(lead) << exports.read;
  if (!exports.read.empty() && !exports.read.ends_with(',')) word << ",";
  word << "ASAN_OPTIONS";
  if (!exports.names_asan)
    word << "=" << kAsanOption << (exports.asan.empty() ? "" : ":") << exports.asan;
  word << ",LD_PRELOAD";
  if (!exports.names_preload)
    word << "=" << shim << (exports.preload.empty() ? "" : ":") << exports.preload;
  for (char** each = environ; *each != nullptr; ++each) {
    std::string_view entry = *each;
    if (entry.starts_with(kVariablePrefix)) word << "," << take_item(entry, "=");
  }
  return word.words();
}

// Whether the word after these letters, such as "-lN", is their value.
bool letters_take_next_word(const char* word) {
  while (*++word != 0) {
    const catalog::SlurmOption* option = catalog::slurm_letter(catalog::kSrun, *word);
    if (option == nullptr || option->value != catalog::SlurmValue::Flag)
      return option != nullptr && option->needs_value() && word[1] == 0;
  }
  return false;
}

// Moves `word` past the options that start there. Returns whether --export is among them.
bool widen_options(char**& word, std::string_view shim) {
  bool has_export = false;
  for (; *word != nullptr && **word == '-' && std::string_view(*word) != "--"; ++word) {
    const char* name = after(*word, "--");
    if (name == nullptr) {
      if (letters_take_next_word(*word) && word[1] != nullptr) ++word;
      continue;
    }
    std::string_view rest = name;
    const std::string_view typed = take_item(rest, "=");
    const bool is_joined = name[typed.size()] == '=';
    const catalog::SlurmOption* option = catalog::slurm_name(catalog::kSrun, typed).option;
    if (option == nullptr || !option->needs_value() || (!is_joined && word[1] == nullptr)) continue;
    if (!is_joined) ++word;
    if (std::string_view(option->name) != "export") continue;
    has_export = true;
    const char* list = is_joined ? name + typed.size() + 1 : *word;
    if (char** wider = widened(is_joined ? "--export=" : "", list, shim)) *word = wider[0];
  }
  return has_export;
}

}  // namespace

void pass_through_srun(char** argv) {
  const std::string_view shim = preloaded_shim();
  if (shim.empty() || shim.find(',') != std::string_view::npos) return;
  bool has_export = false;
  // After a colon comes another part of a heterogeneous step.
  for (char** word = argv + 1; *word != nullptr;) {
    has_export = widen_options(word, shim) || has_export;
    while (*word != nullptr && std::string_view(*word++) != ":") {
    }
  }
  const char* list = getenv("SRUN_EXPORT_ENV");
  if (list == nullptr) list = getenv("SLURM_EXPORT_ENV");
  // The tasks get the second of those as it is, and not the first.
  if (!has_export && list != nullptr) put_variable(widened("SRUN_EXPORT_ENV=", list, shim));
}

}  // namespace perfwrap::shim
