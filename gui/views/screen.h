// The whole window: where each part goes.
#pragma once

#include "gui/views/views.h"

namespace perfwrap::gui {

class Screen {
 public:
  // Between ImGui::NewFrame() and ImGui::Render(). Returns whether it had all that it wanted to
  // show.
  bool draw(Ui& ui, Session& session);

 private:
  Memory memory_;
  int64_t generation_ = 0;
};

}  // namespace perfwrap::gui
