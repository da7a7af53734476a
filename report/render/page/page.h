// A document to share, before it is HTML or Markdown. Every string is plain text, apart from a
// Figure's `svg`: the two writers escape it, so that nothing from a job can become markup.
#pragma once

#include <variant>

#include "report/render/wording.h"

namespace perfwrap::render {

struct Heading {
  std::string text;
  int level = 2;
};
struct Paragraph {
  std::string text;
  std::string lead;  // set in bold before it
};
struct Code {
  std::string text;
};
struct List {
  Strings items;
};
// Markdown leaves these out, so what matters must also be in words.
struct Figure {
  struct Key {
    std::string style, meaning;  // a class of the style sheet
  };
  std::string title, svg, caption;
  std::vector<Key> legend;
};

using Block = std::variant<Heading, Paragraph, Code, List, Table, Figure>;

struct Page {
  std::string title, verdict;
  std::vector<Block> blocks;

  template <class Kind>
  void add(Kind block) {
    blocks.emplace_back(std::move(block));
  }
};

// The report needs its overview.
Page report_page(const db::Report& report);
// Without `a` for a typed baseline.
Page comparison_page(const compare::Comparison& comparison, const db::Report* a,
                     const db::Report& b);
Page sweep_page(const compare::Sweep& sweep);

// One file, without scripts, that fetches nothing.
std::string html(const Page& page);
// CommonMark with tables, which also reads well as it is.
std::string markdown(const Page& page);

}  // namespace perfwrap::render
