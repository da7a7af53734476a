// All use of OpenGL. Its functions are looked up at run time, so the viewer starts without it and
// can say what is missing. A context must be current for as long as this lives.
#pragma once

#include <memory>

#include "gui/views/ui.h"

namespace perfwrap::gui {

class Canvas {
 public:
  // Throws Error.
  Canvas();
  ~Canvas();

  ImTextureID texture(size_t index);
  // After the atlas has changed.
  void reload_fonts();
  // From now on it draws into memory. A window's own pixels are undefined where it is hidden.
  void draw_off_screen(int width, int height);
  // What ImGui::Render() has left.
  void draw(const Ui& ui);
  // Of the last frame, as a PNG file's bytes.
  [[nodiscard]] std::string png(int width, int height) const;

 private:
  struct Gl;
  std::unique_ptr<const Gl> gl_;
  struct Texture {
    unsigned name = 0;
    int width = -1, height = -1;
  };
  std::vector<Texture> textures_;
};

}  // namespace perfwrap::gui
