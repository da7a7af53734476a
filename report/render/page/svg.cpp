#include "report/render/page/svg.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/text.h"

namespace perfwrap::render {
namespace {

std::string tip_element(const std::string& tip) {
  return tip.empty() ? "" : "<title>" + escape_html(tip) + "</title>";
}

}  // namespace

std::string escape_html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"";
  constexpr std::array kEntities = {"&amp;", "&lt;", "&gt;", "&quot;"};
  std::string out;
  for (const char c : printable(text)) {
    const size_t at = kSpecial.find(c);
    out += at != std::string_view::npos ? kEntities[at] : std::string_view(&c, 1);
  }
  return out;
}

std::string fitted(std::string name, double width) {
  constexpr double kLetterWidth = 6.4, kMargins = 6, kLeastLetters = 4;
  const double letters = (width - kMargins) / kLetterWidth;
  if (static_cast<double>(name.size()) <= letters) return name;
  if (letters < kLeastLetters) return "";
  auto end = static_cast<size_t>(letters) - 1;
  while (end > 0 && (name[end] & 0xc0) == 0x80) --end;
  return name.substr(0, end) + "…";
}

std::vector<double> ticks_to(double most) {
  constexpr double kMostSteps = 5;
  if (!std::isnormal(most) || most < 0) return {0, 1};
  double step = std::pow(10, std::floor(std::log10(most / kMostSteps)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (step * kMostSteps < most) step *= factor;
  }
  std::vector<double> ticks = {0};
  while (ticks.back() < most) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

std::vector<double> time_ticks_to(double most_s) {
  const double unit_s = most_s > 3 * 3600 ? 3600 : most_s > 3 * 60 ? 60 : 1;
  std::vector<double> ticks = ticks_to(most_s / unit_s);
  for (double& tick : ticks) tick *= unit_s;
  return ticks;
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
