#include "gui/model/wrap.h"

#include <algorithm>

#include "base/text.h"

namespace perfwrap::gui {
namespace {

bool is_unit(std::string_view word) {
  return is_listed(" s ms min h kB MB GB TB ", word.substr(0, word.find_first_of(" .,;:)")));
}

size_t word_end(std::string_view text, size_t from) {
  size_t end = std::min(text.find(' ', from + 1), text.size());
  if (end < text.size() && isdigit(static_cast<uint8_t>(text[end - 1])) != 0 &&
      is_unit(text.substr(end + 1)))
    end = std::min(text.find(' ', end + 1), text.size());
  return end;
}

size_t letter_end(std::string_view text, size_t from) {
  size_t end = from + 1;
  while (end < text.size() && (text[end] & 0xc0) == 0x80) ++end;
  return end;
}

}  // namespace

std::vector<std::string_view> wrap(std::string_view text, float width,
                                   const std::function<float(std::string_view)>& width_of) {
  std::vector<std::string_view> lines;
  for (std::string_view rest : lines_of(text)) {
    const auto fitting = [&](auto piece_end) {
      size_t end = 0;
      for (float used = 0; end < rest.size();) {
        const size_t next = piece_end(rest, end);
        used += width_of(rest.substr(end, next - end));
        if (used > width) break;
        end = next;
      }
      return end;
    };
    do {
      size_t end = fitting(word_end);
      if (end == 0 && !rest.empty()) end = std::max(fitting(letter_end), letter_end(rest, 0));
      lines.push_back(rest.substr(0, end));
      rest.remove_prefix(std::min(rest.find_first_not_of(' ', end), rest.size()));
    } while (!rest.empty());
  }
  return lines;
}

}  // namespace perfwrap::gui
