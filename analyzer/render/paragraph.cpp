#include "analyzer/render/paragraph.h"

#include "common/text.h"

namespace perfwrap::render {

std::string paragraph(const std::string& lead, const std::string& text) {
  constexpr size_t kWidth = 80;
  const std::string shown = printable(text);
  std::string out = lead;
  size_t column = lead.size();
  for (const std::string_view word : split(shown, ' ')) {
    if (column > lead.size()) {
      const bool fits = column + 1 + word.size() <= kWidth;
      out += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    out += word;
    column += word.size();
  }
  return out + "\n";
}

}  // namespace perfwrap::render
