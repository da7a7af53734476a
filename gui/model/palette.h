// The colours. Those of the states are Okabe and Ito's, as on the HTML page, and stay apart for
// people who cannot tell red from green.
#pragma once

#include "gui/model/cpu_use.h"

namespace perfwrap::gui {

// Red in the lowest byte and opacity in the highest, as Dear ImGui and OpenGL want it.
using Colour = uint32_t;

constexpr Colour rgb(uint32_t hex) {
  return 0xff000000 | (hex & 0xff) << 16 | (hex & 0xff00) | hex >> 16;
}
constexpr Colour faded(Colour colour, float opacity) {
  return (colour & 0xffffff) | static_cast<uint32_t>(opacity * 255) << 24;
}
// Two bytes at a time. `share` is that of `b`.
constexpr Colour blend(Colour a, Colour b, float share) {
  const auto part = static_cast<uint32_t>(share * 256);
  const auto mix = [&](uint32_t x, uint32_t y) {
    return ((x & 0xff00ff) * (256 - part) + (y & 0xff00ff) * part) >> 8 & 0xff00ff;
  };
  return mix(a, b) | mix(a >> 8, b >> 8) << 8;
}

struct Palette {
  Colour paper, panel, well;  // backgrounds: of the window, a panel and an empty lane or gauge
  Colour rule, ink, soft;     // borders, text and secondary text
  Colour accent, chosen, warning, warning_paper;
  std::array<Colour, timeline::kChannelCount> bands;
  std::array<Colour, kQueued> cpu_colours;  // by a CPU's channel
};

const Palette& palette_for(bool is_dark);
// Black or white, whichever reads better on it.
Colour ink_on(Colour colour);

// From the bottom of a lane to its top.
inline constexpr std::array<size_t, timeline::kChannelCount> kStackOrder = {
    model::kWorkingBand, model::kOverheadBand,   model::kSpinningBand,
    model::kMpiBand,     timeline::kLateChannel, model::kQueuedBand,
    model::kWaitingBand, model::kStorageBand,    model::kAsleepBand};

}  // namespace perfwrap::gui
