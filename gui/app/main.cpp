#include "gui/app/window.h"

int main(int argc, char** argv) {
  using namespace perfwrap;
  try {
    const auto request = gui::Request::from_words({argv + 1, argv + argc});
    const auto window = gui::Window::open(request);
    if (request.screenshot.empty()) {
      window->run();
    } else {
      window->save_screenshot(request.screenshot);
    }
    return 0;
  } catch (const std::exception& error) {
    fprintf(stderr, "perfwrap: %s\n", error.what());
    return kOwnFailure;
  }
}
