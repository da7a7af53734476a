#include "gui/model/palette.h"

namespace perfwrap::gui {
namespace {

constexpr std::array<Colour, timeline::kChannelCount> bands_with(Colour asleep) {
  return {rgb(0x009e73), rgb(0x0072b2), rgb(0xcc79a7), rgb(0xd55e00), rgb(0xe69f00),
          rgb(0x56b4e9), asleep,        rgb(0x7a5c3e), rgb(0xf0e442)};
}

// Dark and light take turns, so that neighbours differ without their hues. None is the red of a
// queue.
constexpr std::array<Colour, kQueued> cpu_colours_with(Colour helpers, Colour outsiders) {
  return {rgb(0x2f63b0), rgb(0x88ccee), rgb(0x117733), rgb(0xddcc77), rgb(0x7a4fb5),
          rgb(0xf2b5d4), rgb(0x1b8a8f), rgb(0xb6dd8c), rgb(0x9c3f73), rgb(0xb9b4f2),
          rgb(0x7d7a26), rgb(0x8fe3cf), helpers,       outsiders};
}

constexpr Palette kLight{.paper = rgb(0xffffff),
                         .panel = rgb(0xf5f6f8),
                         .well = rgb(0xedf0f3),
                         .rule = rgb(0xd5dae0),
                         .ink = rgb(0x1c2128),
                         .soft = rgb(0x59636e),
                         .accent = rgb(0x5b3cc4),
                         .chosen = rgb(0xe7e1fb),
                         .warning = rgb(0x7a4300),
                         .warning_paper = rgb(0xffe9c2),
                         .bands = bands_with(rgb(0xcdd2d8)),
                         .cpu_colours = cpu_colours_with(rgb(0xa7adb4), rgb(0x3a414a))};
constexpr Palette kDark{.paper = rgb(0x14181d),
                        .panel = rgb(0x1b2027),
                        .well = rgb(0x232931),
                        .rule = rgb(0x3b434d),
                        .ink = rgb(0xe6eaee),
                        .soft = rgb(0xa2abb5),
                        .accent = rgb(0xb9a5ff),
                        .chosen = rgb(0x322a55),
                        .warning = rgb(0xffd591),
                        .warning_paper = rgb(0x4a3410),
                        .bands = bands_with(rgb(0x3d444d)),
                        .cpu_colours = cpu_colours_with(rgb(0x69727d), rgb(0xdfe3e8))};

}  // namespace

const Palette& palette_for(bool is_dark) {
  return is_dark ? kDark : kLight;
}

Colour ink_on(Colour colour) {
  const uint32_t brightness =
      (299 * (colour & 0xff) + 587 * (colour >> 8 & 0xff) + 114 * (colour >> 16 & 0xff)) / 1000;
  return brightness > 135 ? rgb(0x111418) : rgb(0xffffff);
}

}  // namespace perfwrap::gui
