// Checks what was asked, and becomes the viewer.
#include <unistd.h>

#include <cstring>

#include "base/file.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "gui/request.h"
#include "preload/launch/child.h"
#include "preload/launch/local_agent.h"
#include "report/open_run.h"

namespace perfwrap::cli {
namespace {

struct ViewOptions {
  Strings runs;
  std::string screenshot, tab = gui::kTabNames[0], theme = "light";
  std::optional<std::string> zoom, size, scale, work;
};

void parse_size(gui::Request& request, const std::string& text) {
  constexpr int64_t kMost = 8192;
  const size_t cross = std::min(text.find('x'), text.size());
  const int64_t width = parse_integer(text.substr(0, cross)).value_or(0);
  const int64_t height = parse_integer(text.substr(std::min(cross + 1, text.size()))).value_or(0);
  if (width < gui::kLeastWidth || height < gui::kLeastHeight || std::max(width, height) > kMost) {
    throw Error(fmt::format("--size needs pixels from {}x{} to {}x{}, not {}", gui::kLeastWidth,
                            gui::kLeastHeight, kMost, kMost, shell_quote(text)));
  }
  request.width = static_cast<double>(width);
  request.height = static_cast<double>(height);
}

gui::Request request_from(const ViewOptions& options) {
  if (options.runs.size() > 2) throw Error("the viewer shows one run, or two");
  // A run's name in its place must not be overwritten.
  if (!options.screenshot.empty() && !options.screenshot.ends_with(".png"))
    throw Error("--screenshot needs a name that ends in .png, not " +
                shell_quote(options.screenshot));
  gui::Request request{options.runs, options.screenshot, gui::Request::tab_named(options.tab),
                       options.theme == "dark"};
  if (options.zoom) std::tie(request.from_s, request.to_s) = parse_range("--zoom", *options.zoom);
  if (options.size) parse_size(request, *options.size);
  if (options.scale) {
    request.scale = positive_number(*options.scale).value_or(0);
    if (request.scale < gui::kLeastScale || request.scale > gui::kMostScale) {
      throw Error(fmt::format("--scale needs a number from {} to {}, not {}", gui::kLeastScale,
                              gui::kMostScale, shell_quote(*options.scale)));
    }
  }
  if (options.work) {
    if (options.runs.size() != 2) throw Error("--work needs two runs to compare");
    const compare::Work work = parse_work(*options.work);
    request.work_a = work.a;
    request.work_b = work.b;
  }
  return request;
}

bool is_set(const char* name) {
  const char* value = getenv(name);
  return value != nullptr && *value != 0;
}

}  // namespace

bool has_viewer() {
  return path_exists(launch::installed_path(gui::kViewerProgram));
}

int view_verb(const Strings& words) {
  Parser parser({
      "perfwrap view",
      "Opens a window with a run's findings and timeline, or compares two runs in one.",
      {"perfwrap view RUN [RUN] [OPTIONS]"},
      {"perfwrap view perfwrap-4711", "perfwrap view laptop cluster",
       "xvfb-run perfwrap view cluster --tab cpus --screenshot cpus.png"},
      "In the window, ? lists the keys. Without a display, use perfwrap report --format html.",
  });
  ViewOptions options;
  parser.arguments("RUN", options.runs, "one or two, each a RUN folder or a report.db");
  parser.option("--screenshot", "FILE.png", options.screenshot,
                "save the window as a picture, and end");
  parser.choice("--tab", options.tab, {gui::kTabNames.begin(), gui::kTabNames.end()},
                "the view to start in");
  parser.option("--zoom", "FROM,TO", options.zoom, "show and select these seconds");
  parser.choice("--theme", options.theme, {"light", "dark"}, "the colours");
  parser.option("--size", "WIDTHxHEIGHT", options.size, "in pixels");
  parser.option("--scale", "FACTOR", options.scale, "of text and lines (default: the screen's)");
  add_work(parser, options.work);
  if (!parser.parse(words)) return 0;

  const gui::Request request = request_from(options);
  std::string reason = "this perfwrap was built without its viewer";
  if (has_viewer() && !is_set("DISPLAY") && !is_set("WAYLAND_DISPLAY")) {
    reason = "there is no display to open a window on (DISPLAY is not set; ssh -X sets it)";
  } else if (has_viewer()) {
    Strings command = request.words();
    command.insert(command.begin(), launch::installed_path(gui::kViewerProgram));
    execv(command[0].c_str(), launch::pointers_to(command).data());
    reason = fmt::format("the viewer cannot be started ({})", strerror(errno));
  }
  // A run that cannot be opened makes no page either.
  for (const std::string& run : request.runs) open_run(run);
  throw Error(request.no_window_text(reason));
}

}  // namespace perfwrap::cli
