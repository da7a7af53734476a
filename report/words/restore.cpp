#include "report/words/restore.h"

#include <filesystem>
#include <utility>

#include "analyzer/ingest/stored_words.h"
#include "report/db/json_text.h"

namespace perfwrap {

WordRestorer::WordRestorer(const std::string& run) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(run, error);
  folder_ = error                                        ? run
            : std::filesystem::is_directory(path, error) ? path.string()
                                                         : path.parent_path().string();
}

const HiddenWords& WordRestorer::words_for(std::string_view text) {
  for (size_t at = 0; (at = find_placeholder(text, at)) != std::string_view::npos; ++at) {
    if (!std::exchange(has_read_file_, true)) words_ = read_private_file(folder_);
    if (!words_.contains(text.substr(at, kPlaceholderSize)) &&
        !std::exchange(has_read_spool_, true))
      words_.merge(ingest::words_in_spool(folder_));
  }
  return words_;
}

void WordRestorer::operator()(Piece& piece) {
  if (!has_placeholder(piece.text)) return;
  piece.text = text(piece.text);
  for (std::string& word : piece.words) word = valid_utf8(restore_word(word, words_for(word)));
}

std::string WordRestorer::text(const std::string& text) {
  return valid_utf8(restore_text(text, words_for(text)));
}

std::string WordRestorer::cell(const std::string& cell) {
  if (!has_placeholder(cell)) return cell;
  if (Strings list = db::list_from_json(cell); !list.empty()) {
    for (std::string& item : list) item = text(item);
    return db::to_json_text(list);
  }
  if (db::StringMap map = db::map_from_json(cell); !map.empty()) {
    for (auto& [name, value] : map) value = text(value);
    return db::to_json_text(map);
  }
  return text(cell);
}

}  // namespace perfwrap
