#include "report/render/page/svg.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace perfwrap::render {
namespace {

std::string tip_element(const std::string& tip) {
  return tip.empty() ? "" : "<title>" + escape_html(tip) + "</title>";
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    switch (c) {
      case '&':
        out += "&amp;";
        break;
      case '<':
        out += "&lt;";
        break;
      case '>':
        out += "&gt;";
        break;
      case '"':
        out += "&quot;";
        break;
      default:
        out += c;
    }
  }
  return out;
}

void Svg::rect(Point corner, Point size, std::string_view style, const std::string& tip) {
  constexpr double kVisible = 0.05;
  if (!(size.x >= kVisible && size.y >= kVisible)) return;
  body_ += fmt::format(
      R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">{}</rect>)", style,
      corner.x, corner.y, size.x, size.y, tip_element(tip));
}

void Svg::dot(Point centre, std::string_view style, const std::string& tip) {
  body_ += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="5">{}</circle>)", style,
                       centre.x, centre.y, tip_element(tip));
}

void Svg::line(const std::vector<Point>& points, std::string_view style) {
  Strings pairs;
  for (const Point& point : points) pairs.push_back(fmt::format("{:.1f},{:.1f}", point.x, point.y));
  body_ += fmt::format(R"(<polyline class="{}" points="{}"/>)", style, join(pairs, " "));
}

void Svg::text(Point at, const std::string& text, Anchor anchor, std::string_view style) {
  constexpr std::array kAnchors = {"start", "middle", "end"};
  body_ += fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)",
                       style, at.x, at.y, kAnchors[static_cast<size_t>(anchor)], escape_html(text));
}

std::string Svg::finish(double height, const std::string& label) const {
  return fmt::format(R"(<svg viewBox="0 0 {:.0f} {:.0f}" role="img" aria-label="{}">{}</svg>)",
                     kWidth, height, escape_html(label), body_);
}

}  // namespace perfwrap::render
