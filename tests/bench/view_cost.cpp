// Opens a run in the viewer's real window, tours every view at every zoom, and prints the costs.
//
//   view_cost RUN
#include <fmt/core.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "gui/app/window.h"

namespace perfwrap::gui {
namespace {

class Tour {
 public:
  explicit Tour(Window& window) : window_(window), session_(window.session()) {}

  // Every frame counts, those that are drawn while data is loaded too.
  void settle() {
    const int64_t start_ns = now_ns();
    bool has_lanes = false;
    for (bool is_complete = false; !is_complete;) {
      is_complete = frame();
      if (!has_lanes && session_.pane().lanes_were_complete()) {
        has_lanes = true;
        lanes_ms_.push_back(since_ms(start_ns));
      }
      if (!is_complete) window_.await_news();
    }
    all_ms_.push_back(since_ms(start_ns));
  }

  void run() {
    for (const Tab tab : {Tab::Timeline, Tab::Cpus}) {
      session_.tab = tab;
      zoom_in_and_out();
    }
    session_.tab = Tab::Timeline;
    session_.pane().select({});
    for (const bool open : {false, true}) {
      session_.pane().fold_all(open);
      zoom_in_and_out();
    }
    for (size_t order = 0; order < kOrderNames.size(); ++order) {
      session_.options.order = static_cast<Order>(order);
      settle();
    }
    for (const char* text : {"rank 1", "MPI_Allreduce", ""}) {
      session_.search = text;
      session_.run_search();
      settle();
    }
    session_.pane().select({});
    for (const Tab tab : {Tab::Timeline, Tab::Placement, Tab::Ranks}) {
      session_.tab = tab;
      for (const int64_t part : {2, 100, 100'000}) {
        const int64_t from_ns = session_.view.limit_ns() / 3;
        session_.choose_range({from_ns, from_ns + session_.view.limit_ns() / part});
        settle();
      }
    }
  }

  void print() {
    for (const auto& [name, values] : {std::pair{"prepared", &prepared_ms_},
                                       {"drawn", &drawn_ms_},
                                       {"lanes", &lanes_ms_},
                                       {"all", &all_ms_}}) {
      std::sort(values->begin(), values->end());
      fmt::print("{0}_median_ms {1:.3f}\n{0}_worst_ms {2:.3f}\n", name,
                 (*values)[values->size() / 2], values->back());
    }
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    fmt::print("frames {}\npeak_mb {}\n", prepared_ms_.size(), usage.ru_maxrss / 1024);
  }

 private:
  static double since_ms(int64_t start_ns) { return 1e3 * to_seconds(now_ns() - start_ns); }

  bool frame() {
    const int64_t start_ns = now_ns();
    const Window::Frame cost = window_.draw_frame();
    drawn_ms_.push_back(since_ms(start_ns));
    prepared_ms_.push_back(1e3 * to_seconds(cost.prepared_ns));
    return cost.is_complete;
  }

  void zoom_in_and_out() {
    constexpr double kShortestNs = 1000;
    for (session_.view.fit(); session_.view.length_ns() > kShortestNs; session_.view.zoom(2, 0.7)) {
      frame();
      session_.view.pan(0.1);
      settle();
    }
    for (; !session_.view.is_whole(); session_.view.zoom(0.25, 0.3)) frame();
  }

  Window& window_;
  Session& session_;
  std::vector<double> prepared_ms_, drawn_ms_, lanes_ms_, all_ms_;
};

}  // namespace
}  // namespace perfwrap::gui

int main(int argc, char** argv) {
  using namespace perfwrap::gui;
  try {
    const Request request{
        .runs = {argv + 1, argv + argc}, .scale = 1, .width = 1920, .height = 1080};
    const auto window = Window::open(request);
    window->show();
    Tour tour(*window);
    tour.settle();
    fmt::print("opened\n");
    fflush(stdout);
    tour.run();
    tour.print();
    return 0;
  } catch (const std::exception& error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
