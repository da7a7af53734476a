// The fonts, colours and few widgets that all views are made of. Text given to these is never a
// format or a label of Dear ImGui's, so a job's names stay as they are.
#pragma once

#include <imgui.h>

#include <deque>
#include <utility>

#include "gui/model/box.h"
#include "gui/model/picture.h"

namespace perfwrap::gui {

enum class Font : uint8_t { Regular, Bold, Small, Large, Mono };
using Fonts = std::array<ImFont*, 5>;

enum class Align : uint8_t { Left, Centre, Right };
enum class Look : uint8_t { Plain, On, Framed, Strong };

class Ui {
 public:
  // `texture` gives the one that will hold pictures()[index].
  explicit Ui(std::function<ImTextureID(size_t index)> texture) : texture_(std::move(texture)) {}

  void set_fonts(const Fonts& fonts, float scale);
  void set_dark(bool is_dark);
  [[nodiscard]] bool is_dark() const { return is_dark_; }
  [[nodiscard]] const Palette& colours() const { return palette_for(is_dark_); }
  // From the pixels of an ordinary screen to this one's.
  [[nodiscard]] float px(float size) const { return std::round(size * scale_); }

  void begin_frame();
  // Without this, nothing is drawn until something happens.
  void redraw_in(double seconds);
  [[nodiscard]] std::optional<double> redraw_s() const { return redraw_s_; }

  // It is shown there with whatever is painted into it during this frame.
  Picture& picture(Box box, Colour background);
  [[nodiscard]] size_t pictures() const { return used_; }
  [[nodiscard]] const Picture& picture(size_t index) const { return pictures_[index]; }

  [[nodiscard]] float width_of(std::string_view text, Font font = Font::Regular) const;
  // The first that is no wider, or else the last.
  [[nodiscard]] std::string fitting(const Strings& texts, float width,
                                    Font font = Font::Regular) const;
  // One line, cut with an ellipsis if it is too long. Returns its width.
  float text(Box box, std::string_view text, Colour colour, Font font = Font::Regular,
             Align align = Align::Left) const;
  // In the middle of a view that has nothing to show.
  void placeholder(Box box, std::string_view message) const;
  // A line, taken from the left of a row.
  void take_text(Box& row, std::string_view text, Colour colour, Font font = Font::Regular) const;
  // Wrapped, at Dear ImGui's cursor. Without a width it takes what the window has left, less the
  // right margin.
  void paragraph(std::string_view text, Colour colour, Font font = Font::Regular,
                 float width = 0) const;
  void set_right_margin(float margin) { right_margin_ = margin; }
  // The first line is its title.
  void tooltip(const Strings& lines) const;
  // Then any paragraphs, and ImGui::EndTooltip().
  void begin_tooltip(const Strings& lines) const;
  // Takes its room from one end of the row. Returns whether it was clicked.
  bool button(Box& row, std::string_view label, Look look, Align end = Align::Left) const;
  // A line at Dear ImGui's cursor, which moves on.
  [[nodiscard]] Box next_row(float height, float width = 0) const;
  void swatch(Box& row, Colour colour) const;

  // Shows a few words for a moment.
  void notify(const std::string& text);
  void copy(const std::string& text, const std::string& what);
  void draw_notice(Box over);

 private:
  [[nodiscard]] ImFont* face(Font font) const { return fonts_[static_cast<size_t>(font)]; }
  void apply_style() const;  // of Dear ImGui's own widgets

  std::function<ImTextureID(size_t)> texture_;
  Fonts fonts_{};
  float scale_ = 1, right_margin_ = 0;
  bool is_dark_ = false;
  std::deque<Picture> pictures_;
  size_t used_ = 0;
  std::optional<double> redraw_s_;
  std::string notice_;
  double notice_until_s_ = 0;
};

void fill(Box box, Colour colour, float rounding = 0);
void outline(Box box, Colour colour, float thickness = 1, float rounding = 0);
// Makes the box Dear ImGui's last item. Returns false if it is too small for that.
bool drag_area(const char* id, Box box, ImGuiButtonFlags buttons);
bool is_dragging();
// Unless another window or a drag has the mouse.
bool is_hovered(Box box);
// The left button came up where it had gone down.
bool is_clicked(Box box);

// Nothing is drawn outside the box while this lives.
class Clip {
 public:
  explicit Clip(Box box) { ImGui::PushClipRect({box.x, box.y}, {box.right(), box.bottom()}, true); }
  Clip(const Clip&) = delete;
  Clip& operator=(const Clip&) = delete;
  ~Clip() { ImGui::PopClipRect(); }
};

// A part of the window with a scroll bar of its own, while this lives.
class Scroller {
 public:
  Scroller(const char* id, Box box, ImGuiWindowFlags flags = 0, float padding = 0);
  Scroller(const Scroller&) = delete;
  Scroller& operator=(const Scroller&) = delete;
  ~Scroller() { ImGui::EndChild(); }

  // For content that is placed by hand. Returns the y of its top.
  float reserve(float height) const;
  // Brings this part of the content to the middle, unless it is in sight.
  void show(float from_y, float to_y) const;

 private:
  Box box_;
};

}  // namespace perfwrap::gui
