// Lanes are painted into one image rather than drawn as rectangles: software OpenGL copies an image
// fast, and a share of less than a pixel can tint that pixel.
#pragma once

#include "gui/model/columns.h"
#include "gui/model/palette.h"
#include "gui/model/tracks.h"

namespace perfwrap::gui {

using LaneColumns = Columns<timeline::kChannelCount>;
using CpuColumns = Columns<kCpuChannels>;

class Picture {
 public:
  void clear(int width, int height, Colour colour);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] const Colour* pixels() const { return pixels_.data(); }
  [[nodiscard]] Colour& at(int x, int y) { return pixels_[static_cast<size_t>(y) * width_ + x]; }

  // Each column as a stack of its channels from the bottom up. Their sum or 1, whichever is more,
  // fills the height. The lane may reach out of the picture.
  void paint_lane(int top, int height, const LaneColumns& columns, const Palette& palette);
  // The same for those who ran, under a strip that shows whether others queued.
  void paint_cpu(int top, int height, const CpuColumns& columns, const Palette& palette,
                 Colour idle);
  // From 0 at the bottom to its highest value. What was not measured stays blank.
  void paint_curve(int top, int height, const Curve& curve, const TimeAxis& axis,
                   const Palette& palette);

 private:
  template <size_t Channels, class Order>
  void paint_stacks(int top, int height, const Columns<Channels>& columns, const Order& order,
                    const Colour* colours, Colour empty);

  int width_ = 0, height_ = 0;
  std::vector<Colour> pixels_;
  std::vector<Colour> stacks_;  // some columns, each from the bottom up
};

}  // namespace perfwrap::gui
