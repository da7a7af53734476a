#include "gui/model/rows.h"

#include <fmt/core.h>

#include "base/figures.h"
#include "gui/model/marks.h"
#include "report/timeline/bands.h"

namespace perfwrap::gui {
namespace {

// With more, the nodes start folded, so that all of them fit on the screen.
constexpr size_t kMostWorkersUnfolded = 48;
// Of the run, on a CPU. A process that is no worker and uses less goes among the others.
constexpr double kProminentShare = 0.05;

double share_for(Order order, const model::Account& account) {
  const std::array<double, kOrderNames.size()> parts_s = {
      0, model::seconds_in(account, model::kWorkingBand), account.queue_s(),
      account.in[model::kInMpi], account.blocked_s()};
  const double share = parts_s[static_cast<size_t>(order)] / account.alive_s();
  return share >= 0 ? share : 0;
}

bool is_prominent(const Run& run, int id) {
  const Run::Process& process = run.processes[id];
  return process.coordinates || run.workers.empty() ||
         run.account_of(process.non_workers).cpu_s() >= kProminentShare * run.report.run.wall_s;
}

class RowMaker {
 public:
  RowMaker(const Run& run, const RowOptions& options, const Folds& folds)
      : run_(run), options_(options), folds_(folds) {
    for (int id = 0; id < std::ssize(run.markers) && options.shows_marks; ++id) {
      const Run::Marker& marker = run.markers[id];
      const bool has_threads =
          marker.process != kNone && !run.processes[marker.process].threads.empty();
      markers_.emplace(marker.thread != kNone ? marker.thread
                       : has_threads          ? run.processes[marker.process].threads[0]
                                              : kNone,
                       id);
    }
  }

  std::vector<Row> make() {
    add_marks(kNone, 0);
    const size_t marks = rows_.size();
    for (const int node : ordered(run_.node_order, Lane::kNode)) add_node(node);
    if (rows_.size() == marks) rows_.clear();
    return std::move(rows_);
  }

 private:
  [[nodiscard]] std::vector<int> ordered(std::vector<int> ids, Lane::Kind kind) const {
    if (options_.order == Order::Natural) return ids;
    std::map<int, double> shares;
    for (const int id : ids)
      shares[id] = share_for(options_.order, run_.account_of(run_.members({kind, id})));
    std::ranges::stable_sort(ids, std::greater(), [&](int id) { return shares[id]; });
    return ids;
  }

  // Returns whether it is open.
  bool add(Row row, bool starts_open) {
    const auto chosen = folds_.find({row.kind, row.id});
    row.is_open = row.folds && (chosen != folds_.end() ? chosen->second : starts_open);
    if (row.lane && row.kind != Row::kNode) {
      for (const int thread : run_.members(*row.lane)) {
        if (row.caller == kNone && !run_.threads[thread].streams.empty()) row.caller = thread;
      }
    }
    rows_.push_back(std::move(row));
    return rows_.back().is_open;
  }

  // Returns whether the thread has any.
  bool add_marks(int thread, int indent) {
    const auto [first, end] = markers_.equal_range(thread);
    for (auto at = first; at != end; ++at) {
      const Run::Marker& marker = run_.markers[at->second];
      for (int depth = marker.steps > 0 ? kStepsDepth : 0; depth < marker.phase_depths; ++depth) {
        const char* label = depth == kStepsDepth ? "steps" : depth == 0 ? "phases" : "";
        rows_.push_back({Row::kMarks, at->second, indent, label, "", std::nullopt, kNone, depth});
      }
    }
    return first != end;
  }

  void add_group(Row row, const std::vector<int>& threads, bool matches) {
    const auto thread_matches = [&](int id) {
      const Run::Thread& thread = run_.threads[id];
      return options_.filter.matches(thread.name) || options_.filter.matches(thread.created_by) ||
             options_.filter.names(run_.name_of_role({&id, 1}));
    };
    const std::string role = run_.name_of_role(run_.members(*row.lane));
    if (!role.empty() && role != row.label) row.detail = role;
    matches = matches || options_.filter.matches(row.label) || options_.filter.names(role);
    if (!matches && std::ranges::none_of(threads, thread_matches)) return;
    row.folds = threads.size() > 1;
    const int indent = row.indent + 1;
    if (!add(std::move(row), !matches)) {
      // Threads that replace each other would each bring rows of marks.
      for (const int thread : threads) {
        if (add_marks(thread, indent)) break;
      }
      return;
    }
    for (const int id : ordered(threads, Lane::kThread)) {
      const Run::Thread& thread = run_.threads[id];
      if (!matches && !thread_matches(id)) continue;
      const bool is_main = thread.tid == run_.processes[thread.process].pid;
      std::string detail = run_.name_of_role({&id, 1});
      if (detail.empty()) detail = is_main ? "main" : thread.created_by;
      add({Row::kThread, id, indent, thread.name, detail, Lane{Lane::kThread, id}}, false);
      add_marks(id, indent + 1);
    }
  }

  void add_processes(const std::vector<int>& ids, int indent, bool matches) {
    for (const int id : ordered(ids, Lane::kProcess)) {
      const Run::Process& process = run_.processes[id];
      add_group({Row::kProcess, id, indent, process.name,
                 process.coordinates ? "parent" : fmt::format("pid {}", process.pid),
                 Lane{Lane::kProcess, id}},
                process.non_workers, matches);
    }
  }

  // Adds a row and then its children, and takes back both if no child matches, or the children if
  // the row is folded.
  template <class AddChildren>
  void add_parent(Row row, bool starts_open, bool matches, AddChildren add_children) {
    const size_t place = rows_.size();
    row.folds = true;
    const bool is_open = add(std::move(row), starts_open || !options_.filter.empty());
    if (!is_open && matches) return;
    add_children();
    if (rows_.size() == place + 1 && !matches) {
      rows_.pop_back();
    } else if (!is_open) {
      rows_.resize(place + 1);
    }
  }

  void add_node(int id) {
    const Run::Node& node = run_.nodes[id];
    const bool matches = options_.filter.matches(node.host);
    const bool starts_open =
        run_.workers.empty() ||
        (!node.workers.empty() && (run_.workers.size() <= kMostWorkersUnfolded ||
                                   node.workers.size() == run_.workers.size()));
    const std::string detail = count_text(node.workers.size(), "worker");
    add_parent({Row::kNode, id, 0, node.host, detail, Lane{Lane::kNode, id}}, starts_open, matches,
               [&] { add_node_rows(id, matches); });
  }

  void add_node_rows(int id, bool matches) {
    const Run::Node& node = run_.nodes[id];
    std::vector<int> prominent;
    std::vector<int> others;
    for (const int process : node.processes) {
      if (!run_.processes[process].non_workers.empty())
        (is_prominent(run_, process) ? prominent : others).push_back(process);
    }
    add_processes(prominent, 1, matches);
    for (const int worker : ordered(node.workers, Lane::kWorker)) {
      add_group(
          {Row::kWorker, worker, 1, run_.workers[worker].name, "", Lane{Lane::kWorker, worker}},
          run_.workers[worker].threads, matches);
    }
    if (others.empty()) return;
    add_parent({Row::kOthers, id, 1, "helpers", std::to_string(others.size())}, false, matches,
               [&] { add_processes(others, 2, matches); });
  }

  const Run& run_;
  const RowOptions& options_;
  const Folds& folds_;
  std::multimap<int, int> markers_;  // by thread
  std::vector<Row> rows_;
};

}  // namespace

Filter::Filter(std::string_view text) {
  for (const std::string_view piece : split(text, ',')) {
    if (!trim(piece).empty()) pieces_.push_back(lower_case(trim(piece)));
  }
}

bool Filter::matches(std::string_view name) const {
  if (pieces_.empty()) return true;
  const std::string lower = lower_case(name);
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  for (const std::string& piece : pieces_) {
    for (size_t at = 0; (at = lower.find(piece, at)) != std::string::npos; ++at) {
      if (!is_digit(piece.back()) || !is_digit(lower[at + piece.size()])) return true;
    }
  }
  return false;
}

bool Filter::names(std::string_view name) const {
  return std::ranges::count(pieces_, lower_case(name)) > 0;
}

std::vector<Row> make_rows(const Run& run, const RowOptions& options, const Folds& folds) {
  return RowMaker(run, options, folds).make();
}

void unfold_to(const Run& run, int thread, Folds& folds) {
  const Run::Thread& own = run.threads[thread];
  folds[{Row::kNode, own.node}] = true;
  if (own.worker == kNone && !is_prominent(run, own.process))
    folds[{Row::kOthers, own.node}] = true;
}

}  // namespace perfwrap::gui
