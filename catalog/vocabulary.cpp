#include "catalog/vocabulary.h"

#include <algorithm>

#include "base/text.h"

namespace perfwrap {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
// Any 32-bit integer fits. Zeros at either end tell nothing, and do not count.
constexpr size_t kMostDigits = 10;
constexpr std::string_view kUnits = " k kb kib m mb mib g gb gib t tb tib ns us ms s min h d % ";

// In lower case, and without the digits at their ends.
constexpr std::string_view kKeywords =
    " true false yes no on off none all auto default enabled disabled infinite infinity unlimited "
    "x v k kb m mb g gb t tb ms us s max min "
    // Binding and mapping
    "active passive close spread master primary thread threads hwthread hwthreads hwtcpus core "
    "cores corecpus socket sockets package packages numa domains ldom ldoms board boards node "
    "nodes slot slots cache caches l1cache l2cache l3cache l ll die tile cpu cpus gpu gpus mem map "
    "mask rank ranks list pe ppr seq dist span file rankfile ordered oversubscribe nooversubscribe "
    "oversub nooversub overload allowed if supported nolocal inherit noinherit report user rr "
    "block cyclic fcyclic plane arbitrary pack nopack multithread nomultithread compute memory "
    "bound local prefer sort nosort closest single per task quiet verbose noverbose granularity "
    "fine compact scatter balanced explicit proclist respect norespect warnings nowarnings reset "
    "noreset logical physical omp platform q cpuset "
    // Transports
    "self sm shm vader smcuda tcp udp ofi ofa ucx uct openib usnic portals ugni ob cm yalla psm "
    "verbs rxm rxd mlx efa cxi gni opx dapl tmi ib rc ud dc accel mm posix sysv cma knem xpmem "
    "cuda rocm copy ipc gdr gdrcopy rdmacm pmi pmix cray shasta "
    // Debugging, rendering and schedulers
    "fatal error warn info diag debug detail trace req data async func poll version abort profile "
    "dispatch check exec create malloc pymalloc mimalloc egl glfw glx osmesa llvmpipe softpipe swr "
    "zink virgl d3d undefined trial notebook shell command tensorboard ";

// Anywhere in a name.
constexpr std::string_view kSecretStems =
    " passw psw pwrd passphrase secret credential bearer cookie login unlock ";
// At the end of one of its parts, as in --apikey, --pin-code and DB_PASS.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"pass", "pwd",   "pw",    "pin", "pincode", "passcode",      "key",     "token",
     "auth", "cred",  "creds", "otp", "psk",     "authorization", "license", "licence",
     "salt", "nonce", "mfa",   "cvv", "cvc",     "signature"});
// As a whole part.
constexpr std::string_view kSecretParts = " code card account ssn sig sid session pat serial fa ";

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_upper(char c) {
  return c >= 'A' && c <= 'Z';
}
bool is_lower(char c) {
  return c >= 'a' && c <= 'z';
}
bool is_letter(char c) {
  return is_upper(c) || is_lower(c);
}

// Whether each run of letters and digits passes, with only `separators` between them.
template <class Test>
bool all_runs(std::string_view text, std::string_view separators, Test passes) {
  while (!text.empty()) {
    const auto size =
        std::ranges::find_if(text, [](char c) { return !is_letter(c) && !is_digit(c); }) -
        text.begin();
    if (size > 0 ? !passes(text.substr(0, size)) : !contains(separators, text.substr(0, 1)))
      return false;
    text.remove_prefix(std::max<size_t>(size, 1));
  }
  return true;
}

size_t significant_digits(std::string_view text) {
  const size_t first = text.find_first_of(kDecimalDigits.substr(1));
  if (first == std::string_view::npos) return 0;
  text = text.substr(first, text.find_last_of(kDecimalDigits.substr(1)) + 1 - first);
  return std::ranges::count_if(text, is_digit);
}

std::string_view without_outer_digits(std::string_view run) {
  run.remove_prefix(std::min(run.find_first_not_of(kDecimalDigits), run.size()));
  return run.substr(0, run.find_last_not_of(kDecimalDigits) + 1);
}

bool is_hex_mask(std::string_view lower) {
  return lower.starts_with("0x") &&
         lower.find_first_not_of("0123456789abcdef", 2) == std::string_view::npos;
}

// The runs of letters, cut before each capital that follows a small letter, in lower case.
Strings parts_of_name(std::string_view name) {
  Strings parts;
  for (size_t at = 0; at < name.size(); ++at) {
    if (!is_letter(name[at])) continue;
    if (at == 0 || !is_letter(name[at - 1]) || (is_upper(name[at]) && is_lower(name[at - 1])))
      parts.emplace_back();
    parts.back() += lower_case(name.substr(at, 1));
  }
  return parts;
}

bool is_secret_part(const std::string& part) {
  return is_listed(kSecretParts, part) || contains_any(part, kSecretStems) ||
         std::ranges::any_of(kSecretEndings, [&](auto ending) { return part.ends_with(ending); });
}

}  // namespace

bool is_number(std::string_view word) {
  const size_t end = word.find_last_of(kDecimalDigits) + 1;
  if (end == 0 || (end < word.size() && !is_listed(kUnits, lower_case(word.substr(end)))))
    return false;
  word = word.substr(0, end);
  for (size_t at = 0; at < word.size(); ++at) {
    const bool is_infix = at > 0 && is_digit(word[at - 1]) && contains("eEx", word.substr(at, 1));
    if (!is_digit(word[at]) && !is_infix && !contains(".,:+-", word.substr(at, 1))) return false;
  }
  constexpr size_t kDigitsOfCpu = 3;
  const auto is_short = [](std::string_view run) { return run.size() <= kDigitsOfCpu; };
  return significant_digits(word) <= kMostDigits ||
         (contains(word, ",") && all_runs(word, ",-", is_short));
}

bool is_identifier(std::string_view word) {
  constexpr size_t kLongestName = 64, kLongestPart = 24, kMostDigitsInPart = 3;
  const auto is_part = [&](std::string_view run) {
    const size_t digits = std::ranges::count_if(run, is_digit);
    const auto capitals = std::ranges::count_if(run, is_upper);
    if (run.size() > kLongestPart || digits > kMostDigitsInPart) return false;
    if (capitals > 0 && std::ranges::count_if(run, is_lower) > 0)
      return digits == 0 && 3 * capitals <= std::ssize(run) + 2;
    // h5py and word2vec have a digit inside, and are short.
    constexpr size_t kLongestMixedPart = 8;
    return run.size() <= kLongestMixedPart ||
           without_outer_digits(run).find_first_of(kDecimalDigits) == std::string_view::npos;
  };
  return !word.empty() && word.size() <= kLongestName && !is_digit(word[0]) && word[0] != '-' &&
         all_runs(word, "-_.", is_part);
}

bool is_keyword_list(std::string_view value) {
  return all_runs(value, " \t\r,:;=^-+_.*!{}[]()", [](std::string_view run) {
    const std::string lower = lower_case(run);
    const std::string_view stem = without_outer_digits(lower);
    return is_hex_mask(lower) ||
           (significant_digits(run) <= kMostDigits && (stem.empty() || is_listed(kKeywords, stem)));
  });
}

bool is_name_list(std::string_view value) {
  constexpr size_t kLongestLabel = 24;
  return !contains(value, "//") && value.find('=', 2) == std::string_view::npos &&
         all_runs(value, " \r,:=^-+_./*&|[]", [](std::string_view run) {
           return run.size() <= kLongestLabel &&
                  (std::ranges::none_of(run, is_lower) ||
                   std::none_of(run.begin() + 1, run.end(), is_upper));
         });
}

bool is_plain_path(std::string_view path) {
  return !path.starts_with('-') && std::ranges::all_of(path, [](char c) {
    return is_letter(c) || is_digit(c) || static_cast<uint8_t>(c) >= 0x80 ||
           contains("/._-+~", {&c, 1});
  });
}

bool suggests_secret(std::string_view name) {
  return std::ranges::any_of(parts_of_name(name), is_secret_part);
}

bool announces_secret(std::string_view name) {
  const Strings parts = parts_of_name(name);
  return !parts.empty() && is_secret_part(parts.back());
}

}  // namespace perfwrap
