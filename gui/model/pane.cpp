#include "gui/model/pane.h"

#include <fmt/core.h>
#include <utility>

#include "base/figures.h"
#include "gui/model/waits.h"
#include "gui/model/words.h"

namespace perfwrap::gui {
namespace {

// Several screens full of tiles.
constexpr size_t kLaneBudgetBytes = 48 << 20, kPanelBudgetBytes = 32 << 20;

// Costs count the threads to read. A flame graph reads every sample, whoever's.
constexpr size_t kFlameCost = 1 << 20;

}  // namespace

Pane::Pane(std::unique_ptr<const Run> run, const std::function<void()>& wake)
    : run_(std::move(run)),
      source_(*run_),
      everyone_(std::make_shared<const std::vector<int>>(run_->everyone)),
      selected_(std::make_shared<const std::vector<int>>()),
      lanes_(kLaneBudgetBytes, wake),
      panels_(kPanelBudgetBytes, wake) {}

void Pane::carry_on_from(const Pane& earlier) {
  // New threads of one node move those of the next to other ids.
  std::set<std::pair<std::string, int64_t>> chosen;
  const auto name_of = [](const Run& run, int thread) {
    return std::pair(run.nodes[run.threads[thread].node].host, run.threads[thread].tid);
  };
  for (const int thread : earlier.selected()) chosen.insert(name_of(earlier.run(), thread));
  std::vector<int> threads;
  for (const Run::Thread& thread : run_->threads) {
    if (chosen.contains(name_of(*run_, thread.id))) threads.push_back(thread.id);
  }
  select(earlier.selected() == earlier.run().everyone ? run_->everyone : threads);
  finding = run_->report.verdict.said_by(earlier.finding) != nullptr ? earlier.finding : "";
  folds_ = earlier.folds_;
}

void Pane::select(std::vector<int> threads) {
  std::ranges::sort(threads);
  threads.erase(std::unique(threads.begin(), threads.end()), threads.end());
  finding.clear();
  unselect_event();
  if (threads == *selected_) return;
  selected_ = std::make_shared<const std::vector<int>>(std::move(threads));
  ++selection_;
}

void Pane::unselect_event() {
  call.reset();
  wait = nullptr;
  path_link.reset();
}

Strings Pane::event_lines() const {
  if (call) return call_lines(*run_, *call);
  if (wait != nullptr) return wait_lines(*run_, *wait);
  return path_link ? link_lines(*run_, *path_link) : Strings();
}

void Pane::toggle(std::vector<int> threads) {
  std::ranges::sort(threads);
  std::vector<int> next = *selected_;
  if (std::ranges::includes(next, threads)) {
    std::erase_if(next, [&](int id) { return std::ranges::binary_search(threads, id); });
  } else {
    next.insert(next.end(), threads.begin(), threads.end());
  }
  select(std::move(next));
}

bool Pane::has_selected(const Row& row) const {
  if (!row.lane || selected_->empty() || (row.kind == Row::kNode && row.is_open)) return false;
  const std::span<const int> threads = row.kind == Row::kWorker ? run_->workers[row.id].threads
                                       : row.kind == Row::kProcess
                                           ? run_->processes[row.id].non_workers
                                       : row.kind == Row::kNode ? run_->nodes[row.id].threads
                                                                : run_->members(*row.lane);
  return std::ranges::any_of(threads,
                             [&](int id) { return std::ranges::binary_search(*selected_, id); });
}

std::string Pane::selected_text() const {
  std::set<std::pair<int, int>> owners;
  for (const int id : *selected_) {
    const Run::Thread& thread = run_->threads[id];
    owners.emplace(thread.worker, thread.worker == kNone ? thread.process : 0);
  }
  if (!has_selected_some()) {
    if (run_->workers.empty()) return "all threads";
    return run_->workers.size() == 1 ? run_->workers[0].name
                                     : "all " + printable(run_->report.run.workers);
  }
  const Run::Thread& first = run_->threads[selected_->front()];
  std::string name = run_->name_of_thread(first.id);
  if (owners.size() > 1) return fmt::format("{} and {} more", name, owners.size() - 1);
  const Lane owner = first.worker != kNone ? Lane{Lane::kWorker, first.worker}
                                           : Lane{Lane::kProcess, first.process};
  if (std::ranges::equal(run_->members(owner), *selected_)) return name;
  return fmt::format("{} of {}", count_text(selected_->size(), "thread"), name);
}

const std::vector<Row>& Pane::rows(const RowOptions& options) {
  if (options_ == options) return rows_;
  options_ = options;
  rows_ = make_rows(*run_, options, folds_);
  filter_missed_ = rows_.empty() && !options.filter.empty();
  if (filter_missed_) rows_ = make_rows(*run_, {{}, options.order, options.shows_marks}, folds_);
  return rows_;
}

void Pane::fold(const Row& row) {
  folds_[{row.kind, row.id}] = !row.is_open;
  options_.reset();
}

void Pane::fold_all(bool open) {
  folds_.clear();
  for (int node = 0; node < std::ssize(run_->nodes); ++node) folds_[{Row::kNode, node}] = open;
  options_.reset();
}

void Pane::reveal(int thread) {
  unfold_to(*run_, thread, folds_);
  options_.reset();
  revealed_ = thread;
}

void Pane::reveal_alone(int thread) {
  const Run::Thread& own = run_->threads[thread];
  const bool is_worker = own.worker != kNone;
  const int owner = is_worker ? own.worker : own.process;
  const std::span<const int> summed =
      run_->members({is_worker ? Lane::kWorker : Lane::kProcess, owner});
  if (summed.size() != 1 || summed[0] != thread)
    folds_[{is_worker ? Row::kWorker : Row::kProcess, owner}] = true;
  reveal(thread);
}

std::optional<size_t> Pane::take_revealed() {
  // While the rows are stale, the thread's may be missing.
  if (revealed_ == kNone || !options_) return std::nullopt;
  return row_of(std::exchange(revealed_, kNone));
}

std::optional<size_t> Pane::row_of(int thread) const {
  const Run::Thread& own = run_->threads[thread];
  std::optional<size_t> found;
  for (size_t at = 0; at < rows_.size(); ++at) {
    const Row& row = rows_[at];
    if ((row.kind == Row::kNode && row.id == own.node) ||
        (row.kind == Row::kWorker && row.id == own.worker) ||
        (row.kind == Row::kProcess && row.id == own.process && own.worker == kNone) ||
        (row.kind == Row::kThread && row.id == thread))
      found = at;
  }
  return found;
}

void Pane::fill(LaneColumns& columns, Lane lane, const TimeAxis& axis) {
  const std::span<const int> members = run_->members(lane);
  if (members.size() == 1) lane = {Lane::kThread, members[0]};
  columns.fill(axis, run_->wall_ns, [&](TileId id, bool is_wanted) {
    const Key key{Topic::Tile, {lane.kind, lane.id, id.shift, id.index}};
    if (!is_wanted) return lanes_.peek<Tile>(key);
    return lanes_.get(key, members.size(),
                      [this, lane, id](const Stop& stop) { return source_.tile(lane, id, stop); });
  });
}

void Pane::fill(CpuColumns& columns, int node, int cpu, const TimeAxis& axis) {
  columns.fill(axis, run_->wall_ns, [&](TileId id, bool is_wanted) {
    const Key key{Topic::CpuTile, {node, cpu, id.shift, id.index}};
    if (!is_wanted) return lanes_.peek<CpuTile>(key);
    return lanes_.get(key, 1, [this, node, cpu, id](const Stop& stop) {
      return cpu_tile(source_, node, cpu, id, stop);
    });
  });
}

Calls Pane::calls(int thread, const TimeAxis& axis) {
  Calls all;
  each_tile(axis, run_->wall_ns, [&](TileId id) {
    const auto some = lanes_.get(
        {Topic::Calls, {thread, id.shift, id.index}}, 2,
        [this, thread, id](const Stop& stop) { return source_.notable_calls(thread, id, stop); });
    if (!some) return;
    // A call that spans several tiles is in each.
    const int64_t last_ns = all.empty() ? INT64_MIN : all.back().start_ns;
    std::ranges::copy_if(*some, std::back_inserter(all), [&](const Call& each) {
      return each.start_ns > last_ns && static_cast<double>(each.end_ns) >= axis.from_ns &&
             static_cast<double>(each.start_ns) < axis.to_ns;
    });
  });
  return all;
}

std::shared_ptr<const Spans> Pane::spans(int marker, int depth) {
  // Not among the lanes' tiles, which would push them out.
  return panels_.get({Topic::Marks, {marker, depth}}, 1, [this, marker, depth](const Stop& stop) {
    return read_spans(*run_, run_->markers[marker], depth, stop);
  });
}

std::shared_ptr<const Summary> Pane::lane_summary(Lane lane, Range range) {
  return panels_.get({Topic::LaneSummary, {lane.kind, lane.id, range.from_ns, range.to_ns}},
                     run_->members(lane).size(), [this, lane, range](const Stop& stop) {
                       return summarise(source_, run_->members(lane), range, stop);
                     });
}

std::shared_ptr<const NodeLoad> Pane::load(int node, Range range) {
  return panels_.get(
      {Topic::Loads, {node, range.from_ns, range.to_ns}}, 1,
      [this, node, range](const Stop& stop) { return node_load(source_, node, range, stop); });
}

std::shared_ptr<const Matrix> Pane::matrix(int most_lines) {
  return panels_.get({Topic::Matrix, {most_lines}}, 1, [this, most_lines](const Stop& stop) {
    return make_matrix(*run_, most_lines, stop);
  });
}

std::shared_ptr<const Summary> Pane::summary(Range range) {
  return panels_.get({Topic::Summary, {selection_, range.from_ns, range.to_ns}}, chosen()->size(),
                     [this, threads = chosen(), range](const Stop& stop) {
                       return summarise(source_, *threads, range, stop);
                     });
}

std::shared_ptr<const Flame> Pane::flame(Range range, db::TreeTime time, db::TreeOrder order) {
  const Key key{Topic::Flame,
                {selection_, range.from_ns, range.to_ns,
                 2 * static_cast<int>(time) + static_cast<int>(order)}};
  return panels_.get(key, kFlameCost,
                     [this, threads = selected_, range, time, order](const Stop& stop) {
                       // With nobody selected the parent counts too, since the workers may be
                       // waiting for it.
                       std::vector<int> all = threads->empty() ? run_->everyone : *threads;
                       for (const Run::Process& process : run_->processes) {
                         if (threads->empty() && process.coordinates)
                           all.insert(all.end(), process.busy.begin(), process.busy.end());
                       }
                       std::ranges::sort(all);
                       return make_flame(source_, all, range, time, order, stop);
                     });
}

std::shared_ptr<const std::vector<Curve>> Pane::curves() {
  return panels_.get(
      {Topic::Tracks, {selection_}}, 1,
      [this, threads = selected_](const Stop& stop) { return make_curves(*run_, *threads, stop); });
}

std::shared_ptr<const CpuSet> Pane::mask(int node, Range range) {
  return panels_.get({Topic::Mask, {selection_, node, range.from_ns, range.to_ns}}, 1,
                     [this, threads = selected_, node, range](const Stop&) {
                       return masks_in(*run_, node, *threads, range);
                     });
}

void Pane::search(std::vector<bool> places, std::string phase, Range range) {
  ++searches_;
  search_ = [this, threads = chosen(), is_some = has_selected_some(), places = std::move(places),
             phase = std::move(phase), range](const Stop& stop) -> std::optional<Found> {
    if (std::ranges::find(places, true) != places.end()) {
      if (const auto best = longest_call(source_, *threads, range, places, stop))
        return Found{{best->call.start_ns, best->call.end_ns}, best->thread, best->call};
    }
    if (phase.empty()) return std::nullopt;
    const auto best =
        longest_phase(*run_, phase, is_some ? std::span(*threads) : std::span<const int>(), range);
    return best ? std::optional(Found{best->first, best->second}) : std::nullopt;
  };
}

std::shared_ptr<const std::optional<Found>> Pane::take_found() {
  auto found = search_ ? panels_.get({Topic::Search, {searches_}}, 1, search_) : nullptr;
  if (found) search_ = nullptr;
  return found;
}

bool Pane::end_frame() {
  lanes_were_complete_ = lanes_.end_frame();
  return panels_.end_frame() && lanes_were_complete_;
}

std::string Pane::failure() const {
  const std::string text = lanes_.failure();
  return text.empty() ? panels_.failure() : text;
}

}  // namespace perfwrap::gui
