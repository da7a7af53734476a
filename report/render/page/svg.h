// Draws a figure. Colours come from the page's style sheet, by class, so that dark mode works.
#pragma once

#include <string>
#include <vector>

namespace perfwrap::render {

// For text and for attribute values, in HTML and SVG alike.
std::string escape_html(std::string_view text);

// As many letters as fit, cut between two of them.
std::string fitted(std::string name, double width);

// Round values from 0 up to the first that is at least `most`: three to six of them.
std::vector<double> ticks_to(double most);
// The same in seconds, round in minutes or hours too.
std::vector<double> time_ticks_to(double most_s);

struct Point {
  double x = 0, y = 0;
};

class Svg {
 public:
  static constexpr double kWidth = 860;
  enum class Anchor : uint8_t { Start, Middle, End };

  // `tip` shows when the pointer rests on the shape.
  void rect(Point corner, Point size, std::string_view style, const std::string& tip = "");
  void dot(Point centre, std::string_view style, const std::string& tip);
  void line(const std::vector<Point>& points, std::string_view style);
  // `at.y` is the middle of the letters.
  void text(Point at, const std::string& text, Anchor anchor = Anchor::Start,
            std::string_view style = "");

  // `label` is what a screen reader says.
  [[nodiscard]] std::string finish(double height, const std::string& label) const;

 private:
  std::string body_;
};

}  // namespace perfwrap::render
