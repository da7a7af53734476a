#include "gui/app/input.h"

#include <GLFW/glfw3.h>

#include <algorithm>

namespace perfwrap::gui {
namespace {

constexpr int kSettlingFrames = 3;

}  // namespace

Input& Input::of(GLFWwindow* window) {
  return *static_cast<Input*>(glfwGetWindowUserPointer(window));
}

Input::Input(GLFWwindow* window) {
  glfwSetWindowUserPointer(window, this);
  glfwSetCursorPosCallback(window, [](GLFWwindow* own, double x, double y) {
    of(own).events_.push_back(
        {Event::kMove, 0, false, {static_cast<float>(x), static_cast<float>(y)}});
  });
  glfwSetCursorEnterCallback(window, [](GLFWwindow* own, int entered) {
    // A drag goes on outside the window.
    const auto is_held = [&](int button) { return glfwGetMouseButton(own, button) == GLFW_PRESS; };
    if (entered == 0 && !is_held(GLFW_MOUSE_BUTTON_LEFT) && !is_held(GLFW_MOUSE_BUTTON_RIGHT))
      of(own).events_.push_back({Event::kMove, 0, false, {-FLT_MAX, -FLT_MAX}});
  });
  glfwSetMouseButtonCallback(window, [](GLFWwindow* own, int button, int action, int) {
    if (button < ImGuiMouseButton_COUNT)
      of(own).events_.push_back({Event::kButton, button, action == GLFW_PRESS});
  });
  glfwSetScrollCallback(window, [](GLFWwindow* own, double x, double y) {
    of(own).events_.push_back(
        {Event::kWheel, 0, false, {static_cast<float>(x), static_cast<float>(y)}});
  });
  glfwSetKeyCallback(window, [](GLFWwindow* own, int key, int, int action, int modifiers) {
    of(own).on_key(own, key, action, modifiers);
  });
  glfwSetCharCallback(window, [](GLFWwindow* own, unsigned letter) {
    of(own).events_.push_back({Event::kLetter, static_cast<int>(letter)});
  });
  glfwSetDropCallback(window, [](GLFWwindow* own, int count, const char** paths) {
    of(own).asked_.dropped.assign(paths, paths + count);
    of(own).owe_frames();
  });
  glfwSetWindowRefreshCallback(window, [](GLFWwindow* own) { of(own).owe_frames(); });
  glfwSetFramebufferSizeCallback(window, [](GLFWwindow* own, int, int) { of(own).owe_frames(); });
}

void Input::on_key(GLFWwindow* window, int key, int action, int modifiers) {
  if (key == GLFW_KEY_UNKNOWN || action == GLFW_REPEAT) return;
  events_.push_back({Event::kKey, key, action == GLFW_PRESS});
  if (action != GLFW_PRESS || (modifiers & GLFW_MOD_CONTROL) == 0) return;
  const char* known = glfwGetKeyName(key, 0);
  const std::string_view name = known != nullptr ? known : "";
  if (name == "q") glfwSetWindowShouldClose(window, GLFW_TRUE);
  asked_.text_sizes += name == "+" || name == "=" ? 1 : name == "-" ? -1 : 0;
}

bool Input::apply(ImGuiIO& io, const Event& event) {
  const auto next_is = [&](Event::Kind kind) {
    return !events_.empty() && events_[0].kind == kind;
  };
  switch (event.kind) {
    case Event::kMove:
      mouse_ = event.amount;
      return next_is(Event::kMove);
    case Event::kButton:
      buttons_[event.code] = event.is_down;
      return false;
    case Event::kWheel:
      io.MouseWheelH += event.amount.x;
      io.MouseWheel += event.amount.y;
      return next_is(Event::kWheel);
    case Event::kKey:
      // What is typed into a field need not wait for a frame of its own.
      if (io.WantTextInput && !io.KeyCtrl && event.code < GLFW_KEY_ESCAPE &&
          !io.KeysDown[event.code])
        return true;
      io.KeysDown[event.code] = event.is_down;
      if (io.WantTextInput &&
          (event.code == GLFW_KEY_ENTER || event.code == GLFW_KEY_KP_ENTER ||
           event.code == GLFW_KEY_ESCAPE) &&
          !event.is_down)
        pause_ = kSettlingFrames;
      return false;
    case Event::kLetter:
      io.AddInputCharacter(event.code);
      if (!io.WantTextInput && event.code == '/') pause_ = kSettlingFrames;
      return io.WantTextInput;
  }
  return false;
}

void Input::feed(ImGuiIO& io, float pixels) {
  frames_owed_ = events_.empty() ? std::max(frames_owed_ - 1, 0) : kSettlingFrames;
  pause_ = std::max(pause_ - 1, 0);
  for (bool goes_on = pause_ == 0; goes_on && !events_.empty();) {
    const Event event = events_.front();
    // Letters come before the Enter that follows them.
    if (event.kind == Event::kKey && event.code >= GLFW_KEY_ESCAPE &&
        !io.InputQueueCharacters.empty())
      break;
    events_.pop_front();
    goes_on = apply(io, event);
  }
  io.MousePos = mouse_.x > -FLT_MAX ? ImVec2{mouse_.x * pixels, mouse_.y * pixels} : mouse_;
  std::ranges::copy(buttons_, io.MouseDown);
  io.KeyCtrl = io.KeysDown[GLFW_KEY_LEFT_CONTROL] || io.KeysDown[GLFW_KEY_RIGHT_CONTROL];
  io.KeyShift = io.KeysDown[GLFW_KEY_LEFT_SHIFT] || io.KeysDown[GLFW_KEY_RIGHT_SHIFT];
  keys_down_ = static_cast<int>(
      std::count(io.KeysDown + GLFW_KEY_BACKSPACE, io.KeysDown + GLFW_KEY_HOME, true));
}

void Input::owe_frames() {
  frames_owed_ = kSettlingFrames;
}

bool Input::wants_frame() const {
  return frames_owed_ > 0 || keys_down_ > 0 || !events_.empty();
}

}  // namespace perfwrap::gui
