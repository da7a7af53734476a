// All that the user has opened and chosen, and what each of their actions does to it.
#pragma once

#include <future>

#include "gui/model/pane.h"
#include "gui/request.h"
#include "report/compare/compare.h"

namespace perfwrap::gui {

using Runs = std::vector<std::unique_ptr<const Run>>;
// Throws Error.
Runs open_runs(const Strings& paths);

// The view that shows a rule's finding best.
Tab tab_for(const std::string& rule);

class Session {
 public:
  // `wake` may be called from any thread, when there is something new to draw.
  explicit Session(std::function<void()> wake) : wake_(std::move(wake)) {}

  // One run or two. It starts with the first finding selected.
  void show(Runs runs, std::optional<compare::Work> work = std::nullopt);
  // The same, where the command line asks. Throws Error if that lies outside the runs.
  void start(Runs runs, const Request& request);
  // Opens them in the background. The runs that are shown stay if that fails.
  void open(Strings paths);
  // While a run that is shown is being recorded, it is read again now and then.
  void follow() { follows_ = true; }
  [[nodiscard]] bool is_opening() const { return opening_.valid(); }

  void begin_frame();
  // Returns whether the frame had all that it asked for.
  bool end_frame();

  // Selects its threads and its time, and zooms there.
  void choose(size_t pane, const Finding& finding);
  // Of a comparison: B's finding if B lost these seconds, and else A's.
  void choose_cause(const std::string& cause, double seconds);
  // The one after the selected, round and round.
  void choose_next_finding();
  // Null if none is selected.
  [[nodiscard]] const Finding* chosen_finding() const;
  void choose_call(size_t pane, const ThreadCall& call);
  // It must be one of that pane's run.
  void choose_wait(size_t pane, const Run::Wait& wait);
  // Selects the thread that ended the selected wait, and brings that moment into sight. Returns
  // false if no wait is selected, or its waker is unknown.
  bool go_to_waker();
  // Selects the next or the previous link of the critical path, and zooms there. Returns false if
  // the run has no such path.
  bool follow_path(bool is_forward);
  // Shows or hides the critical path. Returns false if no run has one.
  bool toggle_path();
  // Nothing, or less than a moment, is no range.
  void choose_range(Range wanted);
  // The first that there is of: the problem, the call, wait or link, the range, the threads and
  // the search.
  void unchoose();
  // To the selected call, wait or range if it does not fill the view yet, and else to the whole
  // run.
  void fit();
  // Goes to the longest MPI call or phase that the search names, or else selects the rows it
  // matches.
  void run_search();

  [[nodiscard]] Pane& pane() const { return *panes[active]; }
  [[nodiscard]] bool has_time_axis() const { return tab == Tab::Timeline || tab == Tab::Cpus; }
  // The selected one, or else the whole run. It is empty if it lies after the end of a shorter run.
  [[nodiscard]] Range range_in(const Pane& pane) const;
  // What is shown and selected, for the clipboard. Nothing while that is being loaded.
  [[nodiscard]] std::optional<std::string> describe() const;

  std::vector<std::unique_ptr<Pane>> panes;
  size_t active = 0;
  int64_t generation = 0;  // counts the times that other runs were opened
  int64_t revision = 0;    // and that `panes` was replaced, also by the same ones
  std::optional<compare::Comparison> comparison;
  TimeView view;
  std::optional<Range> range;
  Tab tab = Tab::Timeline;
  bool shows_path = false;  // the critical one, over the lanes
  std::string search;
  RowOptions options;
  std::string problem;  // to show until it is dismissed

 private:
  [[nodiscard]] const Finding* finding_behind(const std::string& cause, double seconds) const;
  void select_focus(size_t pane, const Finding& finding);
  void go_to_thread(int thread);
  void keep_following();
  void refresh(Runs runs);

  std::function<void()> wake_;
  std::future<Runs> opening_;
  std::jthread opener_;
  bool follows_ = false;
  std::optional<compare::Work> work_;
  int64_t followed_generation_ = 0;
  std::atomic<int64_t> reading_ns_ = 0;  // that the last reading took
  std::future<Runs> refreshing_;
  std::jthread refresher_;
};

// "A: " or "B: ", and nothing if there is one run.
const char* run_prefix(const Session& session, size_t pane);
// "A: laptop"
std::string run_title(const Session& session, size_t pane);

}  // namespace perfwrap::gui
