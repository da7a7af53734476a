#include "gui/model/session.h"

#include <fmt/core.h>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "gui/model/waits.h"
#include "gui/model/words.h"

namespace perfwrap::gui {
namespace {

// A selected call gets a third of the width, so that what led to it shows too.
constexpr double kCallMargin = 1;

}  // namespace

Runs open_runs(const Strings& paths) {
  if (paths.empty() || paths.size() > 2) throw Error("the viewer shows one run, or two");
  Runs runs;
  for (const std::string& path : paths) runs.push_back(std::make_unique<const Run>(path));
  return runs;
}

Tab tab_for(const std::string& rule) {
  if (is_listed(" binding too-many-workers outside-load idle-cores ", rule)) return Tab::Cpus;
  return rule == "smt-sharing" || rule == "remote-memory" ? Tab::Placement : Tab::Timeline;
}

void Session::show(Runs runs, std::optional<compare::Work> work) {
  // If this throws, what is on the screen stays whole.
  comparison = runs.size() == 2
                   ? std::optional(compare::compare(runs[0]->report, runs[1]->report, work))
                   : std::nullopt;
  panes.clear();
  int64_t wall_ns = 0;
  for (auto& run : runs) {
    wall_ns = std::max(wall_ns, run->wall_ns);
    panes.push_back(std::make_unique<Pane>(std::move(run), wake_));
  }
  ++generation;
  ++revision;
  work_ = work;
  view = TimeView(wall_ns);
  range.reset();
  search.clear();
  problem.clear();
  active = panes.size() - 1;
  const std::vector<Finding>& findings = pane().run().report.verdict.findings;
  if (comparison && !comparison->causes.empty()) {
    const compare::Cause& first = comparison->causes[0];
    if (const Finding* finding = finding_behind(first.cause, first.seconds))
      select_focus(first.seconds > 0 ? 1 : 0, *finding);
  } else if (!findings.empty()) {
    select_focus(active, findings[0]);
  }
}

void Session::start(Runs runs, const Request& request) {
  const compare::Work work{request.work_a, request.work_b};
  show(std::move(runs), work.a > 0 ? std::optional(work) : std::nullopt);
  tab = request.tab;
  if (request.to_s <= 0) return;
  const int64_t from_ns = to_nanoseconds(request.from_s);
  if (from_ns >= view.limit_ns())
    throw Error("--zoom starts after the run's end, at " + length_text(view.limit_ns()));
  view.fit({from_ns, std::min(to_nanoseconds(request.to_s), view.limit_ns())}, 0);
  choose_range(view.range());
}

void Session::open(Strings paths) {
  if (is_opening()) {
    problem = "Another run is still being opened.";
    return;
  }
  std::packaged_task<Runs()> task([paths = std::move(paths)] { return open_runs(paths); });
  opening_ = task.get_future();
  opener_ = std::jthread([task = std::move(task), wake = wake_]() mutable {
    task();
    wake();
  });
}

void Session::refresh(Runs runs) {
  if (runs.size() == 2) comparison = compare::compare(runs[0]->report, runs[1]->report, work_);
  int64_t wall_ns = 0;
  for (size_t at = 0; at < runs.size(); ++at) {
    wall_ns = std::max(wall_ns, runs[at]->wall_ns);
    auto fresh = std::make_unique<Pane>(std::move(runs[at]), wake_);
    fresh->carry_on_from(*panes[at]);
    panes[at] = std::move(fresh);
  }
  const TimeView before = std::exchange(view, TimeView(wall_ns));
  if (!before.is_whole()) view.fit(before.range(), 0);
  ++revision;
}

void Session::keep_following() {
  if (refreshing_.valid()) {
    if (refreshing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    try {
      if (Runs runs = refreshing_.get(); followed_generation_ == generation)
        refresh(std::move(runs));
    } catch (const std::exception& error) {
      problem = fmt::format("The run is no longer followed: {}.", error.what());
      follows_ = false;
    }
  }
  Strings paths;
  bool is_running = false;
  for (const auto& each : panes) {
    paths.push_back(each->run().path);
    is_running = is_running || each->run().is_running;
  }
  if (!follows_ || !is_running) return;
  followed_generation_ = generation;
  std::packaged_task<Runs()> task([paths] { return open_runs(paths); });
  refreshing_ = task.get_future();
  refresher_ = std::jthread([this, task = std::move(task)](const std::stop_token& stop) mutable {
    // Each reading is of the whole run, and they take at most a fifth of one CPU's time.
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(
        lock, stop, std::chrono::nanoseconds(std::max(2 * kSecond, 4 * reading_ns_)),
        [] { return false; });
    if (stop.stop_requested()) return;
    const int64_t start_ns = now_ns();
    task();
    reading_ns_ = now_ns() - start_ns;
    wake_();
  });
}

void Session::begin_frame() {
  keep_following();
  if (is_opening() && opening_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    try {
      show(opening_.get());
    } catch (const std::exception& error) {
      problem = fmt::format("That could not be opened: {}.", error.what());
    }
  }
  options.filter = Filter(search);
  for (size_t at = 0; at < panes.size(); ++at) {
    const auto result = panes[at]->take_found();
    if (!result) continue;
    const std::optional<Found>& found = *result;
    if (!found) {
      problem = "The selection holds no such call or phase.";
      continue;
    }
    if (found->call) {
      choose_call(at, {found->thread, *found->call});
    } else {
      panes[at]->unselect_event();
      choose_range(found->range);
    }
    if (found->thread != kNone) panes[at]->reveal(found->thread);
    view.fit(found->range, kCallMargin);
    tab = Tab::Timeline;
  }
}

bool Session::end_frame() {
  bool is_complete = !is_opening();
  for (const auto& each : panes) is_complete = each->end_frame() && is_complete;
  return is_complete;
}

void Session::select_focus(size_t pane, const Finding& finding) {
  active = pane;
  Pane& own = *panes[pane];
  const std::vector<int>& threads = finding.focus.threads;
  own.select(threads.empty() ? own.run().everyone : threads);
  own.finding = finding.rule;
  range.reset();
  if (const auto& span = finding.focus.span)
    choose_range({to_nanoseconds(span->start_s), to_nanoseconds(span->end_s)});
  // If it is about everyone, the folded nodes tell more than the first one's workers would.
  if (!threads.empty() && own.selected() != own.run().everyone) own.reveal(own.selected().front());
}

void Session::choose(size_t pane, const Finding& finding) {
  search.clear();
  select_focus(pane, finding);
  view.fit(range_in(*panes[pane]));
}

const Finding* Session::finding_behind(const std::string& cause, double seconds) const {
  return panes[seconds > 0 ? 1 : 0]->run().report.verdict.said_by(cause);
}

void Session::choose_cause(const std::string& cause, double seconds) {
  if (const Finding* finding = finding_behind(cause, seconds))
    choose(seconds > 0 ? 1 : 0, *finding);
}

void Session::choose_next_finding() {
  std::vector<std::pair<size_t, const Finding*>> all;  // in the sidebar's order
  for (size_t at = panes.size(); at-- > 0;) {
    const Verdict& verdict = panes[at]->run().report.verdict;
    for (const auto* list : {&verdict.findings, &verdict.notes}) {
      for (const Finding& finding : *list) all.emplace_back(at, &finding);
    }
  }
  if (all.empty()) return;
  const auto now = std::ranges::find(all, std::pair(active, chosen_finding()));
  const auto next = now == all.end() || now + 1 == all.end() ? all.begin() : now + 1;
  choose(next->first, *next->second);
}

const Finding* Session::chosen_finding() const {
  return pane().run().report.verdict.said_by(pane().finding);
}

void Session::choose_call(size_t pane, const ThreadCall& call) {
  active = pane;
  panes[pane]->unselect_event();
  panes[pane]->call = call;
}

void Session::choose_wait(size_t pane, const Run::Wait& wait) {
  active = pane;
  panes[pane]->unselect_event();
  panes[pane]->wait = &wait;
}

void Session::go_to_thread(int thread) {
  search.clear();
  tab = Tab::Timeline;
  pane().select({thread});
  pane().reveal_alone(thread);
}

bool Session::go_to_waker() {
  const Run::Wait* chosen = pane().wait;
  if (chosen == nullptr || chosen->waker == kNone) return false;
  go_to_thread(chosen->waker);
  // It stays selected, so that its arrow shows where the waker acted.
  pane().wait = chosen;
  const Range in_sight = view.range();
  if (chosen->woken_ns < in_sight.from_ns || chosen->woken_ns > in_sight.to_ns)
    view.centre_on(static_cast<double>(chosen->woken_ns));
  return true;
}

bool Session::follow_path(bool is_forward) {
  const auto next = next_link(pane().run(), pane().path_link, is_forward, view.range());
  if (!next) return false;
  const Run::Link& chosen = pane().run().critical_path[*next];
  go_to_thread(chosen.thread);
  pane().path_link = next;
  shows_path = true;
  choose_range(chosen.range);
  view.fit(chosen.range, kCallMargin);
  return true;
}

bool Session::toggle_path() {
  const auto has_path = [](const auto& each) { return !each->run().critical_path.empty(); };
  if (std::ranges::none_of(panes, has_path)) return false;
  shows_path = !shows_path;
  tab = Tab::Timeline;
  for (const auto& each : panes) each->path_link.reset();
  return true;
}

void Session::choose_range(Range wanted) {
  const auto [from_ns, to_ns] = std::minmax(wanted.from_ns, wanted.to_ns);
  range = {std::max<int64_t>(from_ns, 0), std::min(to_ns, view.limit_ns())};
  if (range->length_ns() <= 0) range.reset();
}

void Session::unchoose() {
  if (!problem.empty()) {
    problem.clear();
  } else if (pane().call || pane().wait != nullptr || pane().path_link) {
    pane().unselect_event();
  } else if (range) {
    range.reset();
  } else if (!pane().selected().empty()) {
    pane().select({});
  } else {
    search.clear();
  }
}

void Session::fit() {
  const Range before = view.range();
  if (const auto& chosen = pane().call) {
    view.fit({chosen->call.start_ns, chosen->call.end_ns}, kCallMargin);
  } else if (pane().wait != nullptr) {
    view.fit(pane().wait->range, kCallMargin);
  } else if (range) {
    view.fit(*range);
  }
  if (view.range() == before) view.fit();
}

void Session::run_search() {
  problem.clear();
  options.filter = Filter(search);
  if (options.filter.empty()) return;
  Pane& own = pane();
  const std::vector<Row>& rows = own.rows(options);
  if (own.filter_missed()) {
    const std::vector<Run::Place>& all = own.run().places;
    const auto is_named = [&](const Run::Place& place) {
      return options.filter.names(place.function) ||
             options.filter.names(place.function.substr(place.function.find('_') + 1));
    };
    // MPI_Send does not mean MPI_Sendrecv too.
    const bool is_exact = std::ranges::any_of(all, is_named);
    std::vector<bool> places;
    places.reserve(all.size());
    for (const Run::Place& place : all)
      places.push_back(is_exact ? is_named(place)
                                : options.filter.matches(place.function) ||
                                      options.filter.matches(place.caller));
    return own.search(std::move(places), std::string(trim(search)), range_in(own));
  }
  std::vector<int> threads;
  for (const Row& row : rows) {
    if (!row.lane || row.is_open) continue;
    const std::span<const int> members = own.run().members(*row.lane);
    threads.insert(threads.end(), members.begin(), members.end());
  }
  own.select(std::move(threads));
}

Range Session::range_in(const Pane& pane) const {
  const int64_t wall_ns = pane.run().wall_ns;
  return range ? Range{std::min(range->from_ns, wall_ns), std::min(range->to_ns, wall_ns)}
               : pane.run().whole();
}

std::optional<std::string> Session::describe() const {
  Pane& own = pane();
  const auto summary = own.summary(range_in(own));
  if (!summary) return std::nullopt;
  std::string text =
      fmt::format("Run: {}\nView: {}, {}\nSelected: {}, {}\n", printable(own.run().path),
                  kTabTitles[static_cast<size_t>(tab)], range_text(view.range()),
                  own.selected_text(), range ? range_text(*range) : "the whole run");
  for (const std::string& line : own.event_lines()) text += line + "\n";
  return text + summary_text(own.run(), *summary);
}

const char* run_prefix(const Session& session, size_t pane) {
  return session.panes.size() == 1 ? "" : pane == 0 ? "A: " : "B: ";
}

std::string run_title(const Session& session, size_t pane) {
  auto path = std::filesystem::path(session.panes[pane]->run().path).lexically_normal();
  if (!path.has_filename() || (path.filename() == "report.db" && path.has_parent_path()))
    path = path.parent_path();
  return run_prefix(session, pane) + printable(path.filename().string());
}

}  // namespace perfwrap::gui
