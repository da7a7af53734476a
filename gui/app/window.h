// The viewer's window. There is one in a process, and it belongs to the main thread.
#pragma once

#include "gui/app/canvas.h"
#include "gui/app/input.h"
#include "gui/views/views.h"

namespace perfwrap::gui {

class Window {
 public:
  struct Frame {
    bool is_complete = false;  // nothing in it is still being loaded
    int64_t prepared_ns = 0;   // this thread's CPU time, before OpenGL got it
  };

  // With the runs in it, and still hidden. Throws Error if they or a window cannot be opened.
  static std::unique_ptr<Window> open(const Request& request);
  explicit Window(const Request& request);

  [[nodiscard]] Session& session() { return session_; }
  void show();
  // Until the user closes it. It sleeps while nothing happens.
  void run();
  Frame draw_frame();
  // Until something has been loaded.
  void await_news() const;
  // Once nothing more is being loaded. Throws Error.
  void save_screenshot(const std::string& path);

 private:
  struct Glfw {
    Glfw();
    Glfw(const Glfw&) = delete;
    Glfw& operator=(const Glfw&) = delete;
    ~Glfw();
  };
  struct Context {
    explicit Context(GLFWwindow* window);
    Context(const Context&) = delete;
    Context& operator=(const Context&) = delete;
    ~Context();
  };
  void set_scale(float scale);
  void act_on(Input::Asked asked);
  void wait();

  Glfw glfw_;
  float scale_, shown_scale_ = 0;
  ImVec2 size_;         // in pixels
  GLFWwindow* window_;  // ends with GLFW
  Context context_;
  Canvas canvas_;
  Input input_;
  Ui ui_;
  ViewState state_;
  bool is_off_screen_;
  int64_t titled_ = -1;  // the session's generation
  std::atomic<bool> has_news_ = true;
  Session session_;  // last, so that its threads end first
};

}  // namespace perfwrap::gui
