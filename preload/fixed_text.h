// Making and reading short strings without allocation and without libc, whose functions a sanitizer
// replaces with ones that need thread-local data.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace perfwrap {

// What does not fit is cut off.
template <size_t Size>
class FixedText {
 public:
  FixedText& operator<<(char letter) {
    if (size_ + 1 < Size) chars_[size_++] = letter;
    return *this;
  }
  FixedText& operator<<(const char* text) {
    while (*text != 0) *this << *text++;
    return *this;
  }
  FixedText& operator<<(uint64_t number) {
    if (number >= 10) *this << number / 10;
    return *this << static_cast<char>('0' + number % 10);
  }
  [[nodiscard]] const char* c_str() const { return chars_.data(); }

 private:
  std::array<char, Size> chars_{};
  size_t size_ = 0;
};

// What follows `start` in `text`, or null if the text starts otherwise.
constexpr const char* after(const char* text, const char* start) {
  for (; *start != 0; ++text, ++start) {
    if (*text != *start) return nullptr;
  }
  return text;
}

// The next number in `text`, which moves past it. 0 if there is none.
constexpr uint64_t next_number(const char*& text) {
  while (*text != 0 && (*text < '0' || *text > '9')) ++text;
  uint64_t number = 0;
  for (; *text >= '0' && *text <= '9'; ++text) number = number * 10 + (*text - '0');
  return number;
}

}  // namespace perfwrap
