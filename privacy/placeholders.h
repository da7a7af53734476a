// What stands for a hidden word in the spool and in report.db, such as <hidden_gjkqvwyz01234567>.
//
// Rules compare the words of processes on different nodes, so within a run equal words get equal
// placeholders. The letters depend only on what is not a digit, so the commands of a pool's workers
// still differ in nothing but digits. Both parts are keyed hashes. The key is not stored, so a
// guess at a word cannot be tested.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace perfwrap {

// How a placeholder is shown to a reader.
inline constexpr std::string_view kHidden = "<hidden>";
inline constexpr size_t kPlaceholderSize = 25;

using HashKey = std::array<uint64_t, 2>;
// SipHash-2-4.
uint64_t keyed_hash(const HashKey& key, std::string_view text);

class Placeholders {
 public:
  // `seed` must be hard to guess, and must stay out of report.db.
  explicit Placeholders(std::string_view seed);
  // For words that are not to be stored.
  Placeholders() = default;

  [[nodiscard]] std::string of(std::string_view word) const;

 private:
  HashKey key_{};
};

// Where the next one starts, or npos.
size_t find_placeholder(std::string_view text, size_t from = 0);
bool has_placeholder(std::string_view text);
std::string replace_placeholders(std::string_view text,
                                 const std::function<std::string(std::string_view)>& with);
// With kHidden for each.
std::string without_placeholders(std::string_view text);

// A launcher's line may hide a word that its task's line shows, or hide more of it.
bool may_be_same_word(std::string_view a, std::string_view b);

}  // namespace perfwrap
