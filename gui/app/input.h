// Hands the window's events to Dear ImGui. Its version 1.86 sees only each frame's last state, so a
// click or a key tap within one slow frame would be lost; this spreads them over frames, in order.
#pragma once

#include <imgui.h>

#include <deque>
#include <utility>

#include "base/text.h"

struct GLFWwindow;

namespace perfwrap::gui {

class Input {
 public:
  // What the user asked of the window itself.
  struct Asked {
    Strings dropped;
    int text_sizes = 0;  // larger, or smaller if negative
  };

  // It must outlive the window's events.
  explicit Input(GLFWwindow* window);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  // After the back end's own NewFrame(). `pixels` is how many a unit of the window's size has.
  void feed(ImGuiIO& io, float pixels);
  [[nodiscard]] bool wants_frame() const;
  // As after an event.
  void owe_frames();
  [[nodiscard]] Asked take_asked() { return std::exchange(asked_, {}); }

 private:
  struct Event {
    enum Kind : uint8_t { kMove, kButton, kWheel, kKey, kLetter };
    Kind kind = kMove;
    int code = 0;
    bool is_down = false;
    ImVec2 amount;
  };
  static Input& of(GLFWwindow* window);
  void on_key(GLFWwindow* window, int key, int action, int modifiers);
  // Returns whether more may follow in this frame.
  bool apply(ImGuiIO& io, const Event& event);

  std::deque<Event> events_;
  Asked asked_;
  ImVec2 mouse_{-FLT_MAX, -FLT_MAX};
  std::array<bool, ImGuiMouseButton_COUNT> buttons_{};
  int frames_owed_ = 0;  // since a widget answers an event a frame or two later
  int pause_ = 0;        // frames without events, for the keyboard's focus to move
  int keys_down_ = 0;    // that can repeat
};

}  // namespace perfwrap::gui
