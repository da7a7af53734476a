// Text for a terminal or a Slurm log: 80 columns, and ASCII unless the locale is UTF-8.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

namespace perfwrap::render {

inline constexpr size_t kColumns = 80;

bool locale_is_utf8();
// Outside a UTF-8 locale, other bytes than ASCII's become \xNN.
std::string in_locale(std::string_view text);
// The same for a job's text, whose control characters are escaped too.
std::string on_terminal(std::string_view text);
// Chinese, Japanese and Korean letters and emoji take two.
size_t columns_of(std::string_view text);
// A job's text in exactly so many columns. What is too long loses its middle.
std::string cell_of(std::string_view text, size_t columns);
// So many cells of a bar chart, filled or empty.
std::string bar_cells(int64_t count, bool filled = true);

// Wrapped, and safe for a terminal. `lead` starts the first line, and as many blanks start the
// others.
std::string paragraph(const std::string& lead, const std::string& text, size_t columns = kColumns);
// As shell_quote(), and fit to be pasted in any locale.
std::string shell_word(std::string_view word);
// A shell's line, continued with backslashes so that it runs as it is pasted.
std::string shell_lines(size_t indent, const std::string& line);

// Only on a terminal that has it, and never with NO_COLOR.
bool wants_colour(FILE* stream);
enum class Ink : uint8_t { Bold = 1, Red = 31, Green, Yellow, Blue, Magenta, Cyan };
// Inks each line of `text`, if `colour` is true.
std::string inked(const std::string& text, Ink ink, bool colour);

}  // namespace perfwrap::render
