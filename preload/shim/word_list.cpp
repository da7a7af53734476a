#include "preload/shim/word_list.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "preload/shim/memory.h"

namespace perfwrap::shim {

struct WordList::Room {
  std::array<char*, 1 << 15> words;
  std::array<char, 1 << 18> text;
};

WordList::WordList() : room_(static_cast<Room*>(map_memory(sizeof(Room)))) {}

WordList& WordList::keep(const char* word) {
  if (room_ != nullptr && count_ + 1 >= room_->words.size()) room_ = nullptr;
  if (room_ != nullptr) room_->words[count_++] = const_cast<char*>(word);
  return *this;
}

WordList& WordList::keep_variables_but(std::string_view name) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view rest = *entry;
    if (take_item(rest, "=") != name) keep(*entry);
  }
  return *this;
}

WordList& WordList::add(std::string_view start) {
  // The zero that this skips ends the word before.
  if (room_ != nullptr) keep(room_->text.data() + ++size_);
  return *this << start;
}

WordList& WordList::operator<<(std::string_view more) {
  if (room_ != nullptr && size_ + more.size() + 1 >= room_->text.size()) room_ = nullptr;
  for (const char letter : room_ != nullptr ? more : "") room_->text[size_++] = letter;
  return *this;
}

char** WordList::words() const {
  return room_ != nullptr ? room_->words.data() : nullptr;
}

std::string_view take_item(std::string_view& list, std::string_view separators) {
  const std::string_view item(list.data(), std::min(list.find_first_of(separators), list.size()));
  list.remove_prefix(std::min(item.size() + 1, list.size()));
  return item;
}

std::string_view preloaded_shim() {
  const char* preloads = getenv("LD_PRELOAD");
  for (std::string_view list = preloads != nullptr ? preloads : ""; !list.empty();) {
    if (const std::string_view item = take_item(list, ": "); item.ends_with("/libperfwrap.so"))
      return item;
  }
  return {};
}

}  // namespace perfwrap::shim
