// DejaVu Sans, which the build puts into the program, so that a machine needs no fonts.
#pragma once

#include "gui/views/ui.h"

namespace perfwrap::gui {

// Replaces those of Dear ImGui's atlas.
Fonts load_fonts(float scale);

}  // namespace perfwrap::gui
