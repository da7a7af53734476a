#include "gui/model/picture.h"

#include <numeric>

namespace perfwrap::gui {
namespace {

// Fills a column of pixels from the bottom up. A pixel that holds several parts gets their mean.
class Stacker {
 public:
  explicit Stacker(std::span<Colour> pixels) : pixels_(pixels) {}

  void add(Colour colour, float height) {
    const float end = std::min(filled_ + height, static_cast<float>(pixels_.size()));
    if (!(end > filled_)) return;
    auto pixel = static_cast<size_t>(filled_);
    if (const float below = filled_ - static_cast<float>(pixel); below > 0) {
      const float own = std::min(end - filled_, 1 - below);
      pixels_[pixel] = blend(pixels_[pixel], colour, own / (below + own));
      ++pixel;
    }
    for (; static_cast<float>(pixel) < end; ++pixel) pixels_[pixel] = colour;
    filled_ = end;
  }

 private:
  std::span<Colour> pixels_;
  float filled_ = 0;
};

}  // namespace

void Picture::clear(int width, int height, Colour colour) {
  width_ = std::max(width, 0);
  height_ = std::max(height, 0);
  pixels_.resize(static_cast<size_t>(width_) * height_);
  if (pixels_.empty()) return;
  std::fill_n(pixels_.data(), width_, colour);
  for (int y = 1; y < height_; ++y) std::copy_n(pixels_.data(), width_, &at(0, y));
}

template <size_t Channels, class Order>
void Picture::paint_stacks(int top, int height, const Columns<Channels>& columns,
                           const Order& order, const Colour* colours, Colour empty) {
  const int first_y = std::max(top, 0);
  const int end_y = std::min(top + height, height_);
  if (first_y >= end_y) return;
  const auto& values = columns.values();
  // Less than this cannot tint a pixel.
  const float least = 1 / (512 * static_cast<float>(height));
  const auto* painted = values.data();
  const int width = std::min<int>(width_, std::ssize(values));
  // A block of columns is stacked first, and then copied line by line: that is kind to the cache.
  constexpr int kBlock = 16;
  const auto rise = static_cast<size_t>(height);
  stacks_.resize((kBlock + 1) * rise);
  std::array<const Colour*, kBlock> stack_of{};
  for (int left = 0; left < width; left += kBlock) {
    const int count = std::min(kBlock, width - left);
    if (left > 0 && stack_of.back() != stacks_.data())
      std::copy_n(stack_of.back(), rise, stacks_.data());
    Colour* stack = stacks_.data();
    for (int x = 0; x < count; ++x) {
      const auto& own = values[left + x];
      float sum = 0;
      float change = 0;
      for (size_t channel = 0; channel < order.size(); ++channel) {
        sum += own[channel];
        change += std::abs(own[channel] - (*painted)[channel]);
      }
      if (left + x == 0 || change > least) {
        painted = &own;
        stack += rise;
        const float scale = static_cast<float>(height) / std::max(sum, 1.0F);
        Stacker stacker({stack, rise});
        for (const size_t channel : order) {
          if (own[channel] > least) stacker.add(colours[channel], own[channel] * scale);
        }
        stacker.add(empty, static_cast<float>(height));
      }
      stack_of[x] = stack;
    }
    for (int y = first_y; y < end_y; ++y) {
      Colour* line = &at(left, y);
      const int level = top + height - 1 - y;
      if (stack == stacks_.data() && count == kBlock) {
        std::fill_n(line, kBlock, stack[level]);
      } else {
        for (int x = 0; x < count; ++x) line[x] = stack_of[x][level];
      }
    }
  }
}

void Picture::paint_lane(int top, int height, const LaneColumns& columns, const Palette& palette) {
  paint_stacks(top, height, columns, kStackOrder, palette.bands.data(), palette.paper);
}

void Picture::paint_cpu(int top, int height, const CpuColumns& columns, const Palette& palette,
                        Colour idle) {
  std::array<size_t, kQueued> order;
  std::iota(order.begin(), order.end(), 0);
  const int strip = std::max(height / 7, 2);
  paint_stacks(top + strip, height - strip, columns, order, palette.cpu_colours.data(), idle);
  const auto& values = columns.values();
  for (int x = 0; x < std::min<int>(width_, std::ssize(values)); ++x) {
    const bool is_unknown = values[x][kWatched] <= 0 &&
                            std::ranges::all_of(values[x], [](float each) { return each <= 0; });
    const Colour colour = is_unknown ? palette.paper
                                     : blend(palette.paper, palette.bands[model::kQueuedBand],
                                             std::clamp(values[x][kQueued], 0.0F, 1.0F));
    for (int y = std::max(top, 0); y < std::min(top + (is_unknown ? height : strip), height_); ++y)
      at(x, y) = colour;
  }
}

void Picture::paint_curve(int top, int height, const Curve& curve, const TimeAxis& axis,
                          const Palette& palette) {
  const Colour ground = blend(palette.paper, palette.soft, 0.28F);
  for (int x = 0; x < width_ && height > 0; ++x) {
    const float left = axis.left + static_cast<float>(x);
    const float value = curve.mean(axis.time_at(left), axis.time_at(left + 1));
    if (std::isnan(value)) continue;
    const float share = value > 0 ? std::min(value / curve.most, 1.0F) : 0;
    const int peak =
        top + static_cast<int>(std::lround((1 - share) * static_cast<float>(height - 1)));
    for (int y = std::max(peak, 0); y < std::min(top + height, height_); ++y)
      at(x, y) = y == peak ? palette.soft : ground;
  }
}

}  // namespace perfwrap::gui
