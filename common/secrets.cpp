#include "common/secrets.h"

#include <algorithm>
#include <utility>

namespace perfwrap {
namespace {

// A model's --eos-token is no secret, and neither is an option's "true".
constexpr size_t kShortestToken = 8;
constexpr std::string_view kBetweenWords = " \t\n\"'`;&|?,(){}[]<>";

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> endings) {
  return std::any_of(endings.begin(), endings.end(),
                     [&](auto each) { return text.ends_with(each); });
}

// How long a value must be to count as a secret under this name. 0 if none does.
size_t secret_length_after(std::string_view name) {
  std::string plain = lower_case(name);
  std::erase_if(plain, [](char letter) { return letter == '-' || letter == '_' || letter == ':'; });
  if (ends_with_any(plain, {"password", "passwd", "passphrase", "secret"})) return 1;
  return ends_with_any(plain, {"token", "apikey", "accesskey", "secretkey", "privatekey", "authkey",
                               "wandbkey", "licensekey", "credential", "credentials", "bearer",
                               "authorization"}) ||
                 plain == "key" || plain == "auth"
             ? kShortestToken
             : 0;
}

// A known maker's, or so long and so mixed that no person made it up.
bool looks_like_token(std::string_view word) {
  constexpr size_t kShortestKnown = 20, kShortestRandom = 32;
  const auto is_plain = [](unsigned char letter) {
    return isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (word.size() < kShortestKnown) return false;
  if (word.starts_with("eyJ") && contains(word, ".")) return true;
  if (!std::all_of(word.begin(), word.end(), is_plain)) return false;
  size_t run = 0;  // of letters and digits
  size_t longest = 0;
  size_t changes = 0;
  const auto kind = [](unsigned char letter) {
    return isdigit(letter) != 0 ? 0 : isupper(letter) != 0 ? 1 : 2;
  };
  for (size_t at = 0; at < word.size(); ++at) {
    run = word[at] == '_' || word[at] == '-' ? 0 : run + 1;
    longest = std::max(longest, run);
    changes += run > 1 && kind(word[at]) != kind(word[at - 1]) ? 1 : 0;
  }
  for (const std::string_view start : {"ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "hf_",
                                       "sk-", "xoxb-", "xoxp-", "AKIA", "ASIA", "AIza"}) {
    if (word.starts_with(start) && longest >= 16) return true;
  }
  const auto digits = std::count_if(word.begin(), word.end(),
                                    [](unsigned char each) { return isdigit(each) != 0; });
  return longest >= kShortestRandom && digits >= 3 && 4 * changes >= word.size();
}

class Masker {
 public:
  std::string mask(std::string_view argument) {
    // The value of the option before, which may well hold blanks.
    if (const size_t least = std::exchange(awaited_, 0); is_value(argument, least))
      return std::string(kMasked);
    if (const size_t equals = argument.find('=');
        argument.starts_with('-') && equals < argument.find(' ') &&
        is_value(argument.substr(equals + 1), secret_length_after(argument.substr(0, equals))))
      return std::string(argument.substr(0, equals + 1)).append(kMasked);
    std::string out;
    bool is_option = false;
    while (!argument.empty()) {
      const std::string_view word =
          argument.substr(0, std::max<size_t>(argument.find_first_of(kBetweenWords), 1));
      const bool is_gap = contains(kBetweenWords, word.substr(0, 1));
      out += is_gap ? std::string(word) : mask_word(word);
      is_option = !is_gap && word.starts_with('-');
      argument.remove_prefix(word.size());
    }
    if (!is_option) awaited_ = 0;
    return out;
  }

 private:
  static bool is_value(std::string_view text, size_t least) {
    return least > 0 && text.size() >= least && !text.starts_with('-') && !text.starts_with('$') &&
           !text.starts_with('<');
  }

  std::string mask_word(std::string_view word) {
    // "Authorization: Bearer ..." has its value one word later.
    const bool is_scheme = word == "Bearer" || word == "Basic";
    if (is_scheme) return std::string(word);
    if (is_value(word, std::exchange(awaited_, 0)) || looks_like_token(word))
      return std::string(kMasked);
    if (const size_t scheme = word.find("://"); scheme != std::string_view::npos) {
      const std::string_view host =
          word.substr(scheme + 3, word.find('/', scheme + 3) - scheme - 3);
      if (const size_t at = host.rfind('@');
          at != std::string_view::npos &&
          (contains(host.substr(0, at), ":") || looks_like_token(host.substr(0, at))))
        return std::string(word.substr(0, scheme + 3))
            .append(kMasked)
            .append(word.substr(scheme + 3 + at));
    }
    for (size_t start = 0, equals = 0; (equals = word.find('=', start)) != std::string_view::npos;
         start = equals + 1) {
      const size_t least = secret_length_after(word.substr(start, equals - start));
      const std::string_view value = word.substr(equals + 1);
      if (value.empty()) awaited_ = least;  // it follows in quotes
      if (is_value(value, least) || looks_like_token(value))
        return std::string(word.substr(0, equals + 1)).append(kMasked);
    }
    if (!contains(word, "=") && (word.starts_with('-') || word.ends_with(':')))
      awaited_ = secret_length_after(word);
    return std::string(word);
  }

  size_t awaited_ = 0;  // as secret_length_after() gave it for the last word
};

}  // namespace

Strings without_secrets(Strings arguments) {
  Masker masker;
  for (std::string& argument : arguments) argument = masker.mask(argument);
  return arguments;
}

}  // namespace perfwrap
