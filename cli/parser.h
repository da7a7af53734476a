// Reads one verb's words, and prints its help. Its source is the only file that knows CLI11, which
// is slow to compile. The variables that it is given must outlive it.
#pragma once

#include <memory>

#include "base/text.h"

namespace perfwrap::cli {

class Parser {
 public:
  // The synopses and examples are whole lines.
  struct About {
    std::string name, description;
    Strings synopses, examples;
    std::string remark;
  };

  explicit Parser(About about);
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser();

  void argument(const std::string& name, std::string& value, const std::string& help,
                bool is_required = true);
  void arguments(const std::string& name, Strings& values, const std::string& help);
  // `names` are as in "-o,--output", and `kind` stands for the value in the help.
  void option(const std::string& names, const std::string& kind, std::string& value,
              const std::string& help, bool is_required = false);
  void option(const std::string& names, const std::string& kind, std::optional<std::string>& value,
              const std::string& help);
  // It may be repeated, and its values are joined with commas.
  void list(const std::string& names, const std::string& kind, std::optional<std::string>& value,
            const std::string& help);
  // It may be repeated.
  void options(const std::string& names, const std::string& kind, Strings& values,
               const std::string& help);
  void size(const std::string& names, int64_t& bytes, const std::string& help);
  // A value that is not empty at first is the default.
  void choice(const std::string& names, std::string& value, const Strings& choices,
              const std::string& help, bool is_required = false);
  void flag(const std::string& names, bool& value, const std::string& help);

  // Both throw Error, and return false if they only printed the help.
  [[nodiscard]] bool parse(const Strings& words);
  // Everything from the first word that is no option of ours is the command.
  [[nodiscard]] bool parse(const Strings& words, Strings& command);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace perfwrap::cli
