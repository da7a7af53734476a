#include "gui/app/window.h"

#include <GLFW/glfw3.h>
#include <backends/imgui_impl_glfw.h>
#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "base/clock.h"
#include "gui/app/fonts.h"

namespace perfwrap::gui {
namespace {

// On an ordinary screen.
constexpr float kUsualWidth = 1440, kUsualHeight = 900;
constexpr float kScaleStep = 1.125F;
constexpr double kFrameS = 1.0 / 60;

std::string glfw_failure() {
  const char* text = nullptr;
  glfwGetError(&text);
  return printable(text != nullptr ? text : "no reason is given");
}

// Null for a screenshot, which does not depend on the screen.
GLFWmonitor* monitor_for(const Request& request) {
  return request.screenshot.empty() ? glfwGetPrimaryMonitor() : nullptr;
}

float scale_for(const Request& request) {
  float scale = 1;
  if (GLFWmonitor* monitor = monitor_for(request))
    glfwGetMonitorContentScale(monitor, &scale, nullptr);
  return std::clamp(request.scale > 0 ? static_cast<float>(request.scale) : scale, kLeastScale,
                    kMostScale);
}

ImVec2 size_for(const Request& request, float scale) {
  if (request.width > 0)
    return {static_cast<float>(request.width), static_cast<float>(request.height)};
  ImVec2 size{std::round(kUsualWidth * scale), std::round(kUsualHeight * scale)};
  int width = 0;
  int height = 0;
  if (GLFWmonitor* monitor = monitor_for(request))
    glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &width, &height);
  if (width <= 0 || height <= 0) return size;
  const float title_bar = 40 * scale;
  return {std::min(size.x, static_cast<float>(width)),
          std::min(size.y, std::round(static_cast<float>(height) - title_bar))};
}

GLFWwindow* create_window(ImVec2 size) {
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 2);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHint(GLFW_DEPTH_BITS, 0);
  glfwWindowHint(GLFW_STENCIL_BITS, 0);
  glfwWindowHint(GLFW_VISIBLE, GLFW_FALSE);
  glfwWindowHintString(GLFW_X11_CLASS_NAME, "perfwrap");
  GLFWwindow* window = glfwCreateWindow(static_cast<int>(size.x), static_cast<int>(size.y),
                                        "perfwrap", nullptr, nullptr);
  if (window == nullptr)
    throw Error(fmt::format("this display has no OpenGL 3.2 ({}); Mesa's software driver will do",
                            glfw_failure()));
  glfwMakeContextCurrent(window);
  // The loop paces itself. Waiting for a hidden window's refresh can take a second.
  glfwSwapInterval(0);
  return window;
}

}  // namespace

Window::Glfw::Glfw() {
  if (glfwInit() == GLFW_FALSE)
    throw Error("there is no display to open a window on (" + glfw_failure() + ")");
}

Window::Glfw::~Glfw() {
  glfwTerminate();
}

Window::Context::Context(GLFWwindow* window) {
  ImGui::CreateContext();
  ImGuiIO& io = ImGui::GetIO();
  io.IniFilename = io.LogFilename = nullptr;
  io.ConfigInputTextCursorBlink = false;
  ImGui_ImplGlfw_InitForOpenGL(window, false);
}

Window::Context::~Context() {
  ImGui_ImplGlfw_Shutdown();
  ImGui::DestroyContext();
}

Window::Window(const Request& request)
    : scale_(scale_for(request)),
      size_(size_for(request, scale_)),
      window_(
          create_window(request.screenshot.empty() ? size_ : ImVec2{kLeastWidth, kLeastHeight})),
      context_(window_),
      input_(window_),
      ui_([this](size_t index) { return canvas_.texture(index); }),
      is_off_screen_(!request.screenshot.empty()),
      session_([this] {
        has_news_ = true;
        glfwPostEmptyEvent();
      }) {
  glfwSetWindowSizeLimits(window_, kLeastWidth, kLeastHeight, GLFW_DONT_CARE, GLFW_DONT_CARE);
  if (is_off_screen_) canvas_.draw_off_screen(static_cast<int>(size_.x), static_cast<int>(size_.y));
  set_scale(scale_);
  ui_.set_dark(request.is_dark);
}

std::unique_ptr<Window> Window::open(const Request& request) {
  // OpenGL takes a while to start, and so do the runs.
  std::future<Runs> runs = std::async(std::launch::async, open_runs, request.runs);
  std::unique_ptr<Window> window;
  try {
    window = std::make_unique<Window>(request);
  } catch (const Error& error) {
    runs.get();  // a run that cannot be opened makes no page either
    throw Error(request.no_window_text(error.what()));
  }
  window->session_.start(runs.get(), request);
  return window;
}

void Window::set_scale(float scale) {
  scale_ = std::clamp(scale, kLeastScale, kMostScale);
  // The layout needs the room of the smallest window, so text grows only as far as that allows.
  const float room = std::min(size_.x / kLeastWidth, size_.y / kLeastHeight);
  const float shown = std::min(scale_, std::max(std::floor(8 * room) / 8, 1.0F));
  if (std::exchange(shown_scale_, shown) == shown) return;
  ui_.set_fonts(load_fonts(shown), shown);
  canvas_.reload_fonts();
}

void Window::act_on(Input::Asked asked) {
  if (!asked.dropped.empty()) session_.open(std::move(asked.dropped));
  if (asked.text_sizes != 0)
    set_scale(shown_scale_ * std::pow(kScaleStep, static_cast<float>(asked.text_sizes)));
  if (std::exchange(titled_, session_.generation) == session_.generation) return;
  Strings names;
  for (size_t pane = 0; pane < session_.panes.size(); ++pane)
    names.push_back(run_title(session_, pane));
  glfwSetWindowTitle(window_, (join(names, ", ") + " - perfwrap").c_str());
}

Window::Frame Window::draw_frame() {
  has_news_ = false;
  act_on(input_.take_asked());
  ImGui_ImplGlfw_NewFrame();
  ImGuiIO& io = ImGui::GetIO();
  // All is laid out in pixels, whatever the window system counts in.
  const float pixels = io.DisplayFramebufferScale.x;
  if (!is_off_screen_) size_ = {io.DisplaySize.x * pixels, io.DisplaySize.y * pixels};
  set_scale(scale_);
  io.DisplaySize = size_;
  io.DisplayFramebufferScale = {1, 1};
  input_.feed(io, pixels);

  const int64_t start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  ImGui::NewFrame();
  const bool is_complete = draw_screen({ui_, session_, state_});
  ImGui::Render();
  const Frame frame{is_complete, now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns};
  canvas_.draw(ui_);
  if (!is_off_screen_) glfwSwapBuffers(window_);
  return frame;
}

void Window::wait() {
  const std::optional<double> later_s = ui_.redraw_s();
  const double due_s = later_s ? glfwGetTime() + *later_s : 0;
  glfwPollEvents();
  while (!has_news_ && !input_.wants_frame() && glfwWindowShouldClose(window_) == 0) {
    if (!later_s) {
      glfwWaitEvents();
    } else if (const double left_s = due_s - glfwGetTime(); left_s > 0) {
      glfwWaitEventsTimeout(left_s);
    } else {
      return;
    }
  }
}

void Window::show() {
  glfwShowWindow(window_);
}

void Window::run() {
  session_.follow();
  show();
  for (bool was_complete = false; glfwWindowShouldClose(window_) == 0; wait()) {
    const auto next = std::chrono::steady_clock::now() + std::chrono::duration<double>(kFrameS);
    const bool is_complete = draw_frame().is_complete;
    // What has just come may move a scroll bar, which shows a frame later.
    if (!std::exchange(was_complete, is_complete) && is_complete) input_.owe_frames();
    std::this_thread::sleep_until(next);
  }
}

void Window::await_news() const {
  while (!has_news_) glfwWaitEvents();
}

void Window::save_screenshot(const std::string& path) {
  // Scrolling takes a frame, and can bring other lanes into sight.
  constexpr int kStillFrames = 3;
  for (int still = 0; still < kStillFrames;) {
    still = draw_frame().is_complete ? still + 1 : 0;
    if (still == 0) await_news();
  }
  const std::string bytes = canvas_.png(static_cast<int>(size_.x), static_cast<int>(size_.y));
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw Error(fmt::format("cannot write {}: {}", shell_quote(path), strerror(errno)));
}

}  // namespace perfwrap::gui
