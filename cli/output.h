// Reading runs in the form that an output needs, and printing.
#pragma once

#include "base/crew.h"
#include "report/compare/sweep.h"

namespace perfwrap::render {
struct Page;
}

namespace perfwrap::cli {

struct Output {
  std::string format = "text";  // text, json, markdown or html
  bool redact = false, show_command = false;

  [[nodiscard]] bool is_page() const { return format == "markdown" || format == "html"; }
  // Whether it is for others, who get only the words that are known to be harmless.
  [[nodiscard]] bool hides_words() const { return redact || (is_page() && !show_command); }
};

db::Database open_with_progress(const std::string& run, Crew* crew = nullptr);
db::Report load_report(const std::string& run, const Output& output, Crew* crew = nullptr);
compare::Sweep load_sweep(const std::string& folder, const Output& output);

void print_page(const render::Page& page, const Output& output);
void print_report(const db::Report& report, const Output& output);
void print_sweep(const compare::Sweep& sweep, const Output& output);
// To stderr, whose being closed or full must not change how a job ends. What was printed comes
// first.
void say(const std::string& text);
// Asks there, and reads the answer from stdin.
bool user_agrees(const char* question);

}  // namespace perfwrap::cli
