// Reads a command from the left. As long as every option is a known one of a launcher, a wrapper
// or an interpreter, the place of the next program or script is certain. From the first doubt on,
// each word is judged by its form and by the words just before it.
#include <algorithm>
#include <utility>

#include "catalog/settings.h"
#include "catalog/starters.h"
#include "catalog/vocabulary.h"
#include "privacy/harmless.h"
#include "privacy/placeholders.h"
#include "privacy/secrets.h"

namespace perfwrap {
namespace {

constexpr std::string_view kScriptEndings = " py sh bash R jl m pl rb lua js sbatch slurm ";
// Which links or scripts often stand for, so that their executables have other names.
constexpr std::string_view kLinkedPrograms = " ssh matlab hwloc-bind cc c++ mpicc mpicxx perfwrap ";
// Options of one letter that commonly take a password, a key, a token or a login.
constexpr std::string_view kSecretLetters = "aAkKpPtuUwW";
constexpr int kShortestPin = 4;

bool is_known_program(std::string_view name) {
  return find_starter(name) != nullptr || is_listed(kLinkedPrograms, name);
}

bool is_program_or_script(std::string_view word) {
  const std::string_view name = base_name(word);
  const size_t dot = name.rfind('.');
  const std::string_view first = word.substr(0, word.find('/'));
  const bool may_be_url = first != word && !first.starts_with('.') && contains(first, ".");
  return is_plain_path(word) && !may_be_url &&
         (is_known_program(name) ||
          (dot != std::string_view::npos && is_listed(kScriptEndings, name.substr(dot + 1))));
}

bool could_be_pin(std::string_view word) {
  return std::ranges::count_if(word, [](uint8_t c) { return isdigit(c) != 0; }) >= kShortestPin;
}

// A sweep puts a number there.
bool is_count(std::string word) {
  constexpr std::string_view kWorkers = "{workers}";
  if (const size_t at = word.find(kWorkers); at != std::string::npos)
    word.replace(at, kWorkers.size(), "1");
  return is_number(word);
}

struct OptionWord {
  explicit OptionWord(std::string_view word)
      : dashes(word.starts_with("--") ? 2 : 1),
        lead(word.substr(0, std::min(word.find('='), word.size() - 1) + 1)),
        name(lead.substr(dashes, lead.find('=') - dashes)),
        value(word.substr(lead.size())) {}

  [[nodiscard]] bool has_value() const { return lead.ends_with('='); }

  size_t dashes;
  std::string_view lead, name, value;  // `lead` is all before the value
};

bool is_option_word(std::string_view word) {
  return word.size() > 1 && word.starts_with('-') && word != "--" && !is_number(word);
}

class CommandFilter {
 public:
  CommandFilter(const Strings& words, const Hide& hide)
      : words_(without_secrets(words)), hide_(hide) {}

  Strings run(std::string_view executable) {
    if (is_done()) return {};
    keep(first_word(next(), executable));
    size_t program = 0;
    while (const Starter* starter = find_starter(base_name(kept_[program]))) {
      if (!read_options(*starter) || is_done()) break;
      program = kept_.size();
      keep(file(next()));
    }
    has_secret_program_ = announces_secret(base_name(kept_[program]));
    while (!is_done()) read_argument();
    return std::move(kept_);
  }

 private:
  // What the words before say of the next one.
  enum class Expect : uint8_t { Anything, Placement, MaybeSecret, Secret };

  [[nodiscard]] bool is_done() const { return kept_.size() == words_.size(); }
  [[nodiscard]] const std::string& next() const { return words_[kept_.size()]; }
  void keep(const std::string& word) { kept_.push_back(has_placeholder(next()) ? next() : word); }
  [[nodiscard]] std::string hidden(std::string_view text) const {
    return has_placeholder(next()) ? std::string(text) : hide_once(text, hide_);
  }
  [[nodiscard]] std::string hidden_unless(bool is_harmless, std::string_view text) const {
    return is_harmless ? std::string(text) : hidden(text);
  }

  // The folder and the name are hidden apart, since rules take a program's name from its path.
  [[nodiscard]] std::string path(std::string_view word, bool keeps_folder, bool keeps_name) const {
    const std::string_view name = base_name(word);
    if (name == word) return hidden_unless(keeps_name, word);
    return hidden_unless(keeps_folder, word.substr(0, word.size() - name.size() - 1)) + "/" +
           hidden_unless(keeps_name, name);
  }

  [[nodiscard]] std::string first_word(std::string_view word, std::string_view executable) const {
    const std::string_view name = base_name(word);
    const bool is_plain = is_plain_path(word);
    const bool is_path = is_plain && (word.starts_with('/') || word.starts_with('.'));
    const bool fits = is_path || is_known_program(name) ||
                      (!name.empty() && contains(base_name(executable), name));
    const std::string_view folder = word.substr(0, word.size() - name.size());
    return path(word, fits && (is_plain || folder == "./" || executable.starts_with(folder)), fits);
  }

  // A word that is known to be run. It may still be a URL, or a whole command quoted by mistake.
  [[nodiscard]] std::string file(std::string_view word) const {
    return path(word, is_plain_path(word),
                is_plain_path(base_name(word)) && !contains(word, "://") && !contains(word, " -"));
  }

  [[nodiscard]] std::string variable(const std::string& name, std::string_view value) const {
    if (is_recorded_setting(name + "=")) return harmless_setting(name, value, hide_);
    return hidden_unless(is_count(std::string(value)) && !suggests_secret(name), value);
  }

  // NAME or NAME=value, where nothing else can stand.
  [[nodiscard]] std::string assignment(const std::string& word) const {
    const std::string name = word.substr(0, word.find('='));
    if (!is_identifier(name) && !is_recorded_setting(word)) return hidden(word);
    return name == word ? word : name + "=" + variable(name, word.substr(name.size() + 1));
  }

  [[nodiscard]] std::string value(std::string_view word, Expect expect) const {
    if (expect == Expect::Secret || expect == Expect::MaybeSecret) return hidden(word);
    if (is_count(std::string(word)))
      return hidden_unless(!((is_wary_ || has_secret_program_) && could_be_pin(word)), word);
    if (expect == Expect::Placement && !is_keyword_list(word)) {
      // Rules read the keywords that come before a file's name, as in rankfile:file=NAME.
      const size_t equals = word.find('=');
      if (equals != std::string_view::npos && is_keyword_list(word.substr(0, equals)))
        return std::string(word.substr(0, equals + 1)) + hidden(word.substr(equals + 1));
    }
    const bool is_run = is_program_or_script(word) && (!is_wary_ || is_known_program(word));
    return hidden_unless(is_run || (expect == Expect::Placement && is_keyword_list(word)), word);
  }

  // --mca NAME VALUE and -genv NAME VALUE. Returns false for any other option.
  bool read_parameter() {
    const std::string_view option = OptionWord(next()).name;
    const bool is_mca = is_listed(" mca gmca prtemca pmixmca omca ", option);
    if ((!is_mca && option != "genv") || contains(next(), "=") || kept_.size() + 2 >= words_.size())
      return false;
    keep(next());
    keep(assignment(next()));
    const std::string name = kept_.back();
    if (contains(name, "=")) return true;
    const bool is_secret = suggests_secret(name) || has_placeholder(name);
    const bool names_place = name.ends_with("_if_include") || name.ends_with("_if_exclude");
    keep(is_secret                             ? hidden(next())
         : !is_mca                             ? variable(name, next())
         : names_place && is_name_list(next()) ? next()
                                               : harmless_setting(name, next(), hide_));
    return true;
  }

  [[nodiscard]] std::string starter_value(const Starter& starter, std::string_view option,
                                          const std::string& word) const {
    if (is_listed(starter.places, option)) return hidden_unless(is_name_list(word), word);
    if (option == "x") return assignment(word);
    return value(word, Expect::Placement);
  }

  // Returns false, and takes no word, unless the starter is known to have this option.
  bool read_known_option(const Starter& starter) {
    const std::string& word = next();
    const OptionWord option(word);
    is_wary_ = false;
    std::string_view name = option.name;
    size_t value_at = option.has_value() ? option.lead.size() : std::string::npos;
    bool takes_value = is_listed(starter.valued, name);
    if (!takes_value && !is_listed(starter.flags, name)) {
      if (option.dashes > 1) return false;
      size_t at = 1;
      while (at < word.size() && is_listed(starter.flags, word.substr(at, 1))) ++at;
      takes_value = at < word.size();
      name = std::string_view(word).substr(at, 1);
      if (takes_value && !contains(starter.valued_letters, name)) return false;
      value_at = at + 1 < word.size() ? at + 1 : std::string::npos;
    }
    if (value_at != std::string::npos) {
      keep(word.substr(0, value_at) + starter_value(starter, name, word.substr(value_at)));
      return true;
    }
    keep(word);
    if (takes_value && !is_done()) keep(starter_value(starter, name, next()));
    return true;
  }

  // Returns whether the next word is certain to be a program or a script.
  bool read_options(const Starter& starter) {
    bool may_await_value = false;
    while (!is_done() && is_option_word(next())) {
      may_await_value = false;
      if (expect_ != Expect::Secret && (read_parameter() || read_known_option(starter))) {
        expect_ = Expect::Anything;
        continue;
      }
      // An unknown option may change what the operands mean, as sh -c does.
      if (!starter.is_launcher() || expect_ == Expect::Secret) return false;
      may_await_value = !contains(next(), "=");
      read_argument();
    }
    if (may_await_value || is_done() || next() == "-") return false;
    if (next() == "--") keep(next());
    is_wary_ = false;
    for (int i = 0; i < starter.operands && !is_done(); ++i) keep(value(next(), Expect::Placement));
    while (is_listed(starter.programs, "env") && !is_done() && contains(next(), "="))
      keep(assignment(next()));
    return is_done() || !next().starts_with('-');
  }

  [[nodiscard]] std::string option(const std::string& word) {
    const OptionWord option(word);
    const bool is_known = is_single_dash_option(option.name);
    const bool is_letters = option.dashes == 1 && !is_known;
    constexpr size_t kMostLetters = 2;
    const bool is_name =
        is_identifier(option.name) && (!is_letters || option.name.size() <= kMostLetters);
    const Expect expect = announces_secret(option.name)      ? Expect::Secret
                          : suggests_secret(option.name)     ? Expect::MaybeSecret
                          : is_placement_option(option.name) ? Expect::Placement
                                                             : Expect::Anything;
    if (is_name) {
      is_wary_ = is_letters ? contains(kSecretLetters, option.name.substr(option.name.size() - 1))
                            : expect == Expect::Secret || expect == Expect::MaybeSecret;
      if (!option.has_value()) expect_ = expect;
      return std::string(option.lead) + value(option.value, expect);
    }
    is_wary_ = contains(kSecretLetters, word.substr(1, 1));
    if (option.dashes == 1 && isalpha(static_cast<uint8_t>(word[1])) != 0 &&
        is_count(word.substr(2)))
      return word.substr(0, 2) + value(word.substr(2), Expect::Anything);
    if (!option.has_value() && expect != Expect::Placement) expect_ = expect;
    // The dashes stay, since rules tell a launcher's options from its program by them.
    return word.substr(0, option.dashes) + hidden(word.substr(option.dashes));
  }

  void read_argument() {
    const std::string& word = next();
    const Expect expect = std::exchange(expect_, Expect::Anything);
    const bool is_option = is_option_word(word);
    if (is_option && (expect != Expect::Secret || is_single_dash_option(OptionWord(word).name))) {
      if (!read_parameter()) keep(option(word));
      return;
    }
    if (word == "-" || word == "--" || word == ":") {
      expect_ = expect;
      keep(word);
      return;
    }
    const bool is_setting = expect == Expect::Anything && is_recorded_setting(word);
    keep(is_setting ? assignment(word) : value(word, expect));
    // As in "AUTH 1234". A setting that has its value awaits no other.
    if (kept_.back() != word && word.find('=') >= word.size() - 1 && suggests_secret(word)) {
      is_wary_ = true;
      if (is_option || (is_identifier(word) && announces_secret(word)))
        expect_ = Expect::MaybeSecret;
    }
  }

  const Strings words_;
  const Hide& hide_;
  Strings kept_;
  Expect expect_ = Expect::Anything;
  // A number that is long enough for a PIN is hidden: up to the next option, and to the end.
  bool is_wary_ = false, has_secret_program_ = false;
};

}  // namespace

Strings harmless_arguments(const Strings& arguments, std::string_view executable,
                           const Hide& hide) {
  return CommandFilter(arguments, hide).run(executable);
}

Strings harmless_command(const Strings& command, bool is_attached, const Hide& hide) {
  const bool is_program = !command.empty() && (!is_attached || is_identifier(command[0]));
  return harmless_arguments(command, is_program ? std::string_view(command[0]) : "", hide);
}

}  // namespace perfwrap
