// Gives a run's owner back the words that report.db hides.
#pragma once

#include "privacy/private_file.h"
#include "report/words/pieces.h"

namespace perfwrap {

// Reads no file until it meets a placeholder. A word that cannot be had becomes kHidden, as all do
// for anyone but the owner.
class WordRestorer {
 public:
  // `run` is a RUN folder, or a report.db that may lie in one.
  explicit WordRestorer(const std::string& run);

  // For each_piece().
  void operator()(Piece& piece);
  [[nodiscard]] std::string text(const std::string& text);
  // Of report.db, where a command or a fix's variables are JSON.
  [[nodiscard]] std::string cell(const std::string& cell);

 private:
  const HiddenWords& words_for(std::string_view text);

  std::string folder_;
  HiddenWords words_;
  bool has_read_file_ = false, has_read_spool_ = false;
};

}  // namespace perfwrap
