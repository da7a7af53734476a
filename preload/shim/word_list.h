// Makes a command line or an environment without the job's malloc. The memory is never freed: it is
// for a program's start, or for an exec.
#pragma once

#include <string_view>

namespace perfwrap::shim {

class WordList {
 public:
  WordList();

  // Adds a word that stays where it is.
  WordList& keep(const char* word);
  // Adds this process's variables, but for one.
  WordList& keep_variables_but(std::string_view name);
  // Starts a word, to which << adds.
  WordList& add(std::string_view start);
  WordList& operator<<(std::string_view more);

  // They end with a null. Null if they did not fit.
  [[nodiscard]] char** words() const;

 private:
  struct Room;
  Room* room_;
  size_t count_ = 0, size_ = 0;
};

// The item of LD_PRELOAD that names the shim by its path. Empty if there is none.
std::string_view preloaded_shim();

// Takes the text up to the first of the separators off the front of `list`, and that one too.
std::string_view take_item(std::string_view& list, std::string_view separators);

}  // namespace perfwrap::shim
