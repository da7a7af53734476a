#include "gui/app/fonts.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define PERFWRAP_EMBED(name, file)                                                           \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" PERFWRAP_FONT_DIR "/" file "\"\n" #name \
      "_end:\n.popsection");                                                                 \
  extern "C" __attribute__((visibility("hidden"))) const char name[], name##_end[]
// NOLINTEND(bugprone-macro-parentheses)

PERFWRAP_EMBED(perfwrap_sans, "DejaVuSans.ttf");
PERFWRAP_EMBED(perfwrap_bold, "DejaVuSans-Bold.ttf");
PERFWRAP_EMBED(perfwrap_mono, "DejaVuSansMono.ttf");

namespace perfwrap::gui {

Fonts load_fonts(float scale) {
  // Latin, Greek, Cyrillic, punctuation, arrows, a triangle, and the mark for all other letters.
  static constexpr std::array<ImWchar, 13> kLetters = {
      0x20, 0x17f, 0x384, 0x45f, 0x2010, 0x2026, 0x2190, 0x2193, 0x25be, 0x25be, 0xfffd, 0xfffd, 0};
  ImFontAtlas& atlas = *ImGui::GetIO().Fonts;
  atlas.Clear();
  const auto add = [&](const char* start, const char* end, float size) {
    ImFontConfig config;
    config.FontDataOwnedByAtlas = false;
    config.OversampleH = 2;
    config.RasterizerMultiply = 1.15F;
    return atlas.AddFontFromMemoryTTF(const_cast<char*>(start), static_cast<int>(end - start),
                                      std::round(size * scale), &config, kLetters.data());
  };
  return {add(perfwrap_sans, perfwrap_sans_end, 15), add(perfwrap_bold, perfwrap_bold_end, 15),
          add(perfwrap_sans, perfwrap_sans_end, 13), add(perfwrap_bold, perfwrap_bold_end, 18),
          add(perfwrap_mono, perfwrap_mono_end, 14)};
}

}  // namespace perfwrap::gui
