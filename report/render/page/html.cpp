#include <fmt/core.h>

#include "report/render/page/page.h"
#include "report/render/page/svg.h"

namespace perfwrap::render {
namespace {

// The colours are Okabe and Ito's, which stay apart for colour-blind readers.
constexpr const char* kStyle = R"css(
:root { color-scheme: light dark; --ink: #1c2128; --soft: #59636e; --rule: #d5dae0; --paper: #fff;
  --well: #f3f5f7 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6eaee; --soft: #a2abb5; --rule: #3b434d; --paper: #14181d; --well: #20262d } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 860px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1em; color: var(--soft); margin: 0 }
h2 { font-size: 1.2em; margin: 1.8em 0 .5em; border-bottom: 1px solid var(--rule) }
h3 { font-size: 1em; margin: 1.3em 0 .3em }
p, ul { margin: .5em 0 }
.verdict { font-size: 1.4em; font-weight: 600; line-height: 1.3 }
pre { background: var(--well); padding: .6em .8em; border-radius: 4px; font-size: .85em;
  white-space: pre-wrap }
table { border-collapse: collapse; margin: .8em 0; font-size: .92em }
th, td { text-align: left; vertical-align: top; padding: .25em 1.2em .25em 0;
  border-bottom: 1px solid var(--rule) }
th, td:first-child, .figure, .short { white-space: nowrap }
.figure { text-align: right; font-variant-numeric: tabular-nums }
figure { margin: .8em 0; break-inside: avoid; overflow-x: auto }
figcaption, .legend { color: var(--soft); font-size: .88em }
.legend span { margin-right: 1.2em; display: inline-block }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .35em;
  background: var(--c); print-color-adjust: exact }
svg { width: 100%; min-width: 600px; display: block }
svg text { font-size: 12px; fill: var(--ink); dominant-baseline: central; pointer-events: none }
svg .soft { fill: var(--soft) } svg .small { font-size: 10px } svg .dark { fill: #000 }
rect, circle { fill: var(--c) } rect { shape-rendering: crispEdges }
polyline { fill: none; stroke: var(--c); stroke-width: 2 }
.grid { --c: var(--rule); stroke-width: 1 }
.guide { --c: var(--ink); stroke-width: 1; stroke-dasharray: 5 4 }
.working, .gain { --c: #009e73 } .mpi, .total { --c: #0072b2 } .spinning { --c: #cc79a7 }
.queued, .loss { --c: #d55e00 } .waiting { --c: #e69f00 } .storage { --c: #56b4e9 }
.asleep, .unknown { --c: #a7adb4 } .idle { --c: var(--rule) } .crowded { --c: #f08a4b }
.overhead { --c: #7a5c3e } .own { --c: #6fd3b4 } .library { --c: #f3d08a } .marker { --c: #d5dae0 }
.role { --c: var(--well); stroke: var(--soft) } svg .name { font-weight: 600 }
.arrow { --c: var(--soft); stroke-width: 1.5 } .inferred { stroke-dasharray: 5 4 }
.busy { --c: #4fc9a4 } .foreign { --c: var(--paper); stroke: var(--rule); outline: 1px solid var(--rule) }
)css";

struct HtmlWriter {
  std::string operator()(const Heading& heading) const {
    return fmt::format("<h{0}>{1}</h{0}>", heading.level, escape_html(heading.text));
  }
  std::string operator()(const Paragraph& paragraph) const {
    return "<p>" + (paragraph.lead.empty() ? "" : "<b>" + escape_html(paragraph.lead) + "</b> ") +
           escape_html(paragraph.text) + "</p>";
  }
  std::string operator()(const Code& code) const {
    Strings lines;
    for (const std::string_view line : lines_of(code.text)) lines.push_back(escape_html(line));
    return "<pre>" + join(lines, "\n") + "</pre>";
  }
  std::string operator()(const List& list) const {
    std::string out;
    for (const std::string& item : list.items) out += "<li>" + escape_html(item) + "</li>";
    return "<ul>" + out + "</ul>";
  }
  std::string operator()(const Table& table) const {
    const auto row = [&](const Strings& cells, const char* tag) {
      constexpr size_t kShortCell = 20;
      std::string out;
      for (size_t i = 0; i < cells.size(); ++i) {
        const char* style = i >= table.first_figure         ? R"( class="figure")"
                            : cells[i].size() <= kShortCell ? R"( class="short")"
                                                            : "";
        out += fmt::format("<{0}{1}>{2}</{0}>", tag, style, escape_html(cells[i]));
      }
      return "<tr>" + out + "</tr>\n";
    };
    std::string out = row(table.header, "th");
    for (const Strings& cells : table.rows) out += row(cells, "td");
    return "<table>" + out + "</table>";
  }
  std::string operator()(const Figure& figure) const {
    std::string legend;
    for (const Figure::Key& key : figure.legend)
      legend +=
          fmt::format(R"(<span><i class="{}"></i>{}</span>)", key.style, escape_html(key.meaning));
    return fmt::format(
        R"({}<figure><div class="legend">{}</div>{}<figcaption>{}</figcaption></figure>)",
        figure.title.empty() ? "" : (*this)(Heading{figure.title}), legend, figure.svg,
        escape_html(figure.caption));
  }
};

}  // namespace

std::string html(const Page& page) {
  std::string body;
  for (const Block& block : page.blocks) body += std::visit(HtmlWriter{}, block) + "\n";
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
<p class="verdict">{2}</p>
{3}</body>
</html>
)",
                     escape_html(page.title), kStyle, escape_html(page.verdict), body);
}

}  // namespace perfwrap::render
