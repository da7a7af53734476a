#include "gui/app/window.h"

namespace perfwrap::gui {
namespace {

void view(const Request& request) {
  // OpenGL takes a while to start, and so do the runs.
  std::future<Runs> runs = std::async(std::launch::async, open_runs, request.runs);
  std::optional<Window> window;
  try {
    window.emplace(request);
  } catch (const Error& error) {
    runs.get();  // a run that cannot be opened makes no page either
    throw Error(request.no_window_text(error.what()));
  }
  window->session().start(runs.get(), request);
  if (request.screenshot.empty()) {
    window->run();
  } else {
    window->save_screenshot(request.screenshot);
  }
}

}  // namespace
}  // namespace perfwrap::gui

int main(int argc, char** argv) {
  try {
    perfwrap::gui::view(perfwrap::gui::Request::from_words({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    fprintf(stderr, "perfwrap: %s\n", error.what());
    return perfwrap::kOwnFailure;
  }
}
