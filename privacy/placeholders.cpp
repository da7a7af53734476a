#include "privacy/placeholders.h"

#include <bit>

namespace perfwrap {
namespace {

constexpr std::string_view kPlaceholderStart = "<hidden_";
// They spell nothing that a rule looks for in a value, such as "sm" or "rc".
constexpr std::string_view kPlaceholderLetters = "gjkqvwyz";
constexpr std::string_view kPlaceholderDigits = "0123456789";
constexpr size_t kPartSize = 8;
static_assert(kPlaceholderStart.size() + 2 * kPartSize + 1 == kPlaceholderSize);

void append_part(std::string& text, uint64_t hash, std::string_view alphabet) {
  for (size_t i = 0; i < kPartSize; ++i, hash /= alphabet.size())
    text += alphabet[hash % alphabet.size()];
}

}  // namespace

uint64_t keyed_hash(const HashKey& key, std::string_view text) {
  std::array<uint64_t, 4> v = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                               key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  const auto mix = [&](int to, int from, int bits) {
    v[to] += v[from];
    v[from] = std::rotl(v[from], bits) ^ v[to];
  };
  const auto rounds = [&](int count) {
    for (int i = 0; i < count; ++i) {
      mix(0, 1, 13);
      mix(2, 3, 16);
      v[0] = std::rotl(v[0], 32);
      mix(2, 1, 17);
      mix(0, 3, 21);
      v[2] = std::rotl(v[2], 32);
    }
  };
  for (size_t at = 0; at <= text.size(); at += 8) {
    const std::string_view bytes = text.substr(at, 8);
    uint64_t block = bytes.size() < 8 ? uint64_t{text.size()} << 56 : 0;
    for (size_t i = 0; i < bytes.size(); ++i)
      block |= uint64_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    v[3] ^= block;
    rounds(2);
    v[0] ^= block;
  }
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

Placeholders::Placeholders(std::string_view seed)
    : key_{keyed_hash({0, 0}, seed), keyed_hash({0, 1}, seed)} {}

std::string Placeholders::of(std::string_view word) const {
  std::string shape(word);
  std::erase_if(shape, [](char letter) { return letter >= '0' && letter <= '9'; });
  std::string text(kPlaceholderStart);
  append_part(text, keyed_hash(key_, shape), kPlaceholderLetters);
  append_part(text, keyed_hash({key_[1], key_[0]}, word), kPlaceholderDigits);
  return text + '>';
}

size_t find_placeholder(std::string_view text, size_t from) {
  for (size_t at = from; (at = text.find(kPlaceholderStart, at)) != std::string_view::npos; ++at) {
    const std::string_view rest = text.substr(at + kPlaceholderStart.size(), 2 * kPartSize + 1);
    if (rest.find_first_not_of(kPlaceholderLetters) == kPartSize &&
        rest.find_first_not_of(kPlaceholderDigits, kPartSize) == 2 * kPartSize &&
        rest.ends_with('>'))
      return at;
  }
  return std::string_view::npos;
}

bool has_placeholder(std::string_view text) {
  return find_placeholder(text) != std::string_view::npos;
}

std::string replace_placeholders(std::string_view text,
                                 const std::function<std::string(std::string_view)>& with) {
  std::string replaced;
  for (size_t at = 0; (at = find_placeholder(text)) != std::string_view::npos;) {
    replaced.append(text.substr(0, at)).append(with(text.substr(at, kPlaceholderSize)));
    text.remove_prefix(at + kPlaceholderSize);
  }
  return replaced.append(text);
}

std::string without_placeholders(std::string_view text) {
  return replace_placeholders(text, [](std::string_view) { return std::string(kHidden); });
}

bool may_be_same_word(std::string_view a, std::string_view b) {
  return a == b || ((has_placeholder(a) || has_placeholder(b)) &&
                    without_placeholders(a) != without_placeholders(b));
}

}  // namespace perfwrap
