#include "privacy/secrets.h"

#include <algorithm>
#include <utility>

#include "catalog/vocabulary.h"
#include "privacy/placeholders.h"

namespace perfwrap {
namespace {

// A model's --eos-token is no secret, and neither is an option's "true".
constexpr size_t kShortestToken = 8;
constexpr std::string_view kBetweenWords = " \t\n\"'`;&|?,(){}[]<>";

bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> endings) {
  return std::ranges::any_of(endings, [&](auto each) { return text.ends_with(each); });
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

// Whether an option or a word says that what follows is a checksum or a revision.
bool names_checksum(std::string_view name) {
  std::string plain = lower_case(name);
  plain.resize(plain.find_last_not_of("0123456789-_:") + 1);
  return ends_with_any(plain, {"sum", "hash", "sha", "md", "digest", "etag", "integrity", "commit",
                               "rev", "revision", "cid"});
}

// Hexadecimal, also within a name such as build-3-gHASH, or marked as in sha256-BASE64.
bool is_checksum(std::string_view word) {
  if (names_checksum(word.substr(0, word.find('-'))) && contains(word, "-")) return true;
  constexpr size_t kLongestOtherRun = 16;
  for (size_t at = 0; at < word.size();) {
    const std::string_view run = word.substr(at, word.find_first_of("-_", at) - at);
    if (run.size() > kLongestOtherRun && run.find_first_not_of("0123456789abcdef", 1) != run.npos &&
        run.find_first_not_of("0123456789ABCDEF") != run.npos)
      return false;
    at += run.size() + 1;
  }
  return true;
}

// A known maker's or, if `may_be_random`, so long and so mixed that no person made it up.
bool looks_like_token(std::string_view word, bool may_be_random) {
  constexpr size_t kShortestKnown = 20, kShortestRandom = 32;
  const auto is_plain = [](unsigned char letter) {
    return isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  if (word.size() < kShortestKnown) return false;
  if (word.starts_with("eyJ") && contains(word, ".")) return true;
  if (!std::ranges::all_of(word, is_plain)) return false;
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
  if (!may_be_random) return false;
  const auto digits =
      std::ranges::count_if(word, [](unsigned char each) { return isdigit(each) != 0; });
  return longest >= kShortestRandom && digits >= 3 && 4 * changes >= word.size();
}

// A key is often hexadecimal too, as after "wandb login" or --hmac-key. A cache's key is a hash.
bool is_token_after(std::string_view name, std::string_view word) {
  const auto names_key = [&] {
    const std::string plain = lower_case(name);
    return contains(plain, "secret") ||
           (announces_secret(name) && !contains(plain, "cache") && !plain.ends_with("code"));
  };
  return looks_like_token(word, false) || (looks_like_token(word, true) && !names_checksum(name) &&
                                           (!is_checksum(word) || names_key()));
}

std::string mask_logins(std::string text) {
  for (size_t start = 0; (start = text.find("://", start)) != std::string::npos;) {
    start += 3;
    const std::string host = text.substr(start, text.find_first_of("/ \t\n", start) - start);
    const size_t at = host.rfind('@');
    if (at != std::string::npos &&
        (contains(host.substr(0, at), ":") || looks_like_token(host.substr(0, at), true)))
      text.replace(start, at, kMasked);
  }
  return text;
}

class Masker {
 public:
  std::string mask(std::string_view argument) {
    // The value of the option before, which may well hold blanks.
    if (const size_t least = std::exchange(awaited_, 0); is_value(argument, least))
      return std::string(kMasked);
    // After an option's name, or alone as env takes it, the value runs to the end.
    if (const size_t equals = argument.find('=');
        equals < argument.find_first_of(kBetweenWords) &&
        (argument.starts_with('-') || !contains(argument, " ")) &&
        is_value(argument.substr(equals + 1), secret_length_after(argument.substr(0, equals))))
      return std::string(argument.substr(0, equals + 1)).append(kMasked);
    const std::string without_logins = mask_logins(std::string(argument));
    argument = without_logins;
    std::string out;
    bool is_option = false;
    while (!argument.empty()) {
      if (has_placeholder(argument.substr(0, kPlaceholderSize))) {
        out += argument.substr(0, kPlaceholderSize);
        argument.remove_prefix(kPlaceholderSize);
        awaited_ = 0;
        continue;
      }
      if (const size_t size = quoted_secret_in(argument); size > 0) {
        out.append(1, argument[0]).append(kMasked).append(1, argument[0]);
        argument.remove_prefix(size);
        continue;
      }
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
    const bool is_variable =
        text.size() > 1 && text[0] == '$' &&
        (contains("{(_", text.substr(1, 1)) || isupper(static_cast<unsigned char>(text[1])) != 0);
    return least > 0 && text.size() >= least && !text.starts_with('-') && !is_variable &&
           !text.starts_with('<');
  }

  // The size of an awaited value that `text` starts with in quotes, with those. 0 if there is none.
  size_t quoted_secret_in(std::string_view text) {
    const size_t end =
        text[0] == '"' || text[0] == '\'' ? text.find(text[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos || is_scheme(text.substr(1, text.find(' ') - 1)) ||
        !is_value(text.substr(1, end - 1), awaited_))
      return 0;
    awaited_ = 0;
    return end + 1;
  }

  // "Authorization: Bearer ..." has its value one word later.
  static bool is_scheme(std::string_view word) {
    return is_listed(" bearer basic token ", lower_case(word));
  }

  std::string mask_word(std::string_view word) {
    // In JSON a quote comes between a name and its colon.
    const std::string name = std::exchange(last_word_, std::string(word));
    if (word == ":") awaited_ = secret_length_after(name);
    if (word == ":" || is_scheme(word)) return std::string(word);
    if (is_value(word, std::exchange(awaited_, 0)) || is_token_after(name, word))
      return std::string(kMasked);
    for (size_t start = 0, equals = 0; (equals = word.find('=', start)) != std::string_view::npos;
         start = equals + 1) {
      const size_t least = secret_length_after(word.substr(start, equals - start));
      const std::string_view value = word.substr(equals + 1);
      if (value.empty()) awaited_ = least;  // it follows in quotes
      if (is_value(value, least) || is_token_after(word.substr(0, equals), value))
        return std::string(word.substr(0, equals + 1)).append(kMasked);
    }
    if (!contains(word, "=") && (word.starts_with('-') || word.ends_with(':')))
      awaited_ = secret_length_after(word);
    return std::string(word);
  }

  std::string last_word_;
  size_t awaited_ = 0;  // as secret_length_after() gave it for the last word
};

}  // namespace

Strings without_secrets(Strings arguments) {
  Masker masker;
  for (std::string& argument : arguments) argument = masker.mask(argument);
  return arguments;
}

}  // namespace perfwrap
