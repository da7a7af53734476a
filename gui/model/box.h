// A rectangle of pixels, from which a layout cuts its parts.
#pragma once

#include <algorithm>

namespace perfwrap::gui {

struct Box {
  float x = 0, y = 0, width = 0, height = 0;

  [[nodiscard]] float right() const { return x + width; }
  [[nodiscard]] float bottom() const { return y + height; }
  [[nodiscard]] float middle_y() const { return y + height / 2; }
  [[nodiscard]] bool contains(float at_x, float at_y) const {
    return at_x >= x && at_x < right() && at_y >= y && at_y < bottom();
  }
  [[nodiscard]] Box inset(float by_x, float by_y) const {
    return {x + by_x, y + by_y, std::max(width - 2 * by_x, 0.0F),
            std::max(height - 2 * by_y, 0.0F)};
  }
  [[nodiscard]] Box moved(float by_x, float by_y) const {
    return {x + by_x, y + by_y, width, height};
  }
  // The same rows of pixels.
  [[nodiscard]] Box between(float from_x, float to_x) const {
    return {from_x, y, std::max(to_x - from_x, 0.0F), height};
  }

  // Each takes no more than there is, and leaves the rest.
  Box take_left(float size) {
    const Box part{x, y, std::clamp(size, 0.0F, width), height};
    x += part.width;
    width -= part.width;
    return part;
  }
  Box take_right(float size) {
    size = std::clamp(size, 0.0F, width);
    width -= size;
    return {right(), y, size, height};
  }
  Box take_top(float size) {
    const Box part{x, y, width, std::clamp(size, 0.0F, height)};
    y += part.height;
    height -= part.height;
    return part;
  }
  Box take_bottom(float size) {
    size = std::clamp(size, 0.0F, height);
    height -= size;
    return {x, bottom(), width, size};
  }
};

}  // namespace perfwrap::gui
