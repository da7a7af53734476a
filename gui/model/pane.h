// One open run: what is selected and folded in it, and all that a frame may ask of it. The answers
// come from the loaders, so each is null until it is ready. For the window's thread only.
#pragma once

#include "gui/model/flame.h"
#include "gui/model/marks.h"
#include "gui/model/matrix.h"
#include "gui/model/picture.h"
#include "gui/model/rows.h"
#include "gui/model/summary.h"
#include "gui/model/tracks.h"

namespace perfwrap::gui {

// What a search or a click in the MPI table has led to.
struct Found {
  Range range;
  int thread = kNone;
  std::optional<Call> call;
};

class Pane {
 public:
  Pane(std::unique_ptr<const Run> run, const std::function<void()>& wake);

  [[nodiscard]] const Run& run() const { return *run_; }

  // Of the same job, read again: takes over what was selected and folded there.
  void carry_on_from(const Pane& earlier);

  // Sorted. None stands for all the workers.
  [[nodiscard]] const std::vector<int>& selected() const { return *selected_; }
  void select(std::vector<int> threads);
  // Adds them or, if they are all selected already, takes them away.
  void toggle(std::vector<int> threads);
  [[nodiscard]] bool has_selected(const Row& row) const;
  [[nodiscard]] bool has_selected_some() const {
    return !selected_->empty() && *selected_ != *everyone_;
  }
  // Counts the times that the selection changed.
  [[nodiscard]] int64_t selection() const { return selection_; }
  // "all 12 workers", "rank 3", "rank 3 and 2 more"
  [[nodiscard]] std::string selected_text() const;

  // A search that matches no row leaves them all.
  const std::vector<Row>& rows(const RowOptions& options);
  [[nodiscard]] bool filter_missed() const { return filter_missed_; }
  void fold(const Row& row);
  void fold_all(bool open);
  // Unfolds to the thread, and has the next frame scroll to it.
  void reveal(int thread);
  // The same, down to a lane that shows no other thread.
  void reveal_alone(int thread);
  // The row to scroll to, once.
  std::optional<size_t> take_revealed();
  // The deepest row that holds the thread.
  [[nodiscard]] std::optional<size_t> row_of(int thread) const;

  void fill(LaneColumns& columns, Lane lane, const TimeAxis& axis);
  void fill(CpuColumns& columns, int node, int cpu, const TimeAxis& axis);
  // The notable ones on the axis that have been loaded, in order.
  Calls calls(int thread, const TimeAxis& axis);
  std::shared_ptr<const Spans> spans(int marker, int depth);
  std::shared_ptr<const Summary> lane_summary(Lane lane, Range range);
  std::shared_ptr<const NodeLoad> load(int node, Range range);
  std::shared_ptr<const Matrix> matrix(int most_lines);
  // These are of the selected threads.
  std::shared_ptr<const Summary> summary(Range range);
  std::shared_ptr<const Flame> flame(Range range, db::TreeTime time, db::TreeOrder order);
  std::shared_ptr<const std::vector<Curve>> curves();
  std::shared_ptr<const CpuSet> mask(int node, Range range);

  // Starts to look for the longest call of the selected threads at one of these places or, failing
  // that, for the longest phase of this name.
  void search(std::vector<bool> places, std::string phase, Range range);
  // The result, once. The optional is empty if there was nothing.
  std::shared_ptr<const std::optional<Found>> take_found();

  // Returns whether the frame had all that it asked for.
  bool end_frame();
  [[nodiscard]] bool lanes_were_complete() const { return lanes_were_complete_; }
  [[nodiscard]] std::string failure() const;

  // Of a call, a wait and a link of the critical path, at most one is selected.
  void unselect_event();
  // What the selected one is, and then all that is known of it. Empty if there is none.
  [[nodiscard]] Strings event_lines() const;

  std::optional<ThreadCall> call;
  const Run::Wait* wait = nullptr;
  std::optional<size_t> path_link;
  std::string finding;  // the rule of the selected one

 private:
  using Threads = std::shared_ptr<const std::vector<int>>;
  [[nodiscard]] Threads chosen() const { return selected_->empty() ? everyone_ : selected_; }

  std::unique_ptr<const Run> run_;
  Source source_;
  Threads everyone_, selected_;
  int64_t selection_ = 0, searches_ = 0;  // counts, for the loaders' keys
  std::function<std::optional<Found>(const Stop&)> search_;
  Folds folds_;
  std::optional<RowOptions> options_;  // of rows_; nothing if those are stale
  std::vector<Row> rows_;
  bool filter_missed_ = false, lanes_were_complete_ = false;
  int revealed_ = kNone;
  // Last, so that their threads end first. A slow panel must not hold up the lanes.
  Loader lanes_, panels_;
};

}  // namespace perfwrap::gui
