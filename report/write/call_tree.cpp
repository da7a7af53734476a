#include "report/write/call_tree.h"

namespace perfwrap::db {
namespace {

using model::PathTime;
using model::TimeKind;

// Of all threads together. With more, their times are by longer parts of the run.
constexpr size_t kWantedTimeRows = 200'000;
// However small the report, a thread keeps so many paths.
constexpr size_t kLeastPathsOfThread = 8;

class TreeWriter {
 public:
  TreeWriter(const Database& database, const Analysis& analysis, const std::vector<bool>& is_kept)
      : model_(analysis.model), paths_(database), times_(database), is_kept_(is_kept) {}

  void write(const Detail& detail) {
    const size_t threads = model_.recording.threads.size();
    const size_t in_detail = threads - std::ranges::count(detail.is_brief, 1);
    for (ThreadId thread = 0; thread < static_cast<int>(threads); ++thread) {
      std::vector<PathTime> times = path_times(model_, thread);
      for (PathTime& time : times) fold_rare(time);
      keep_heaviest(times, std::max(detail.rows_of(thread), kLeastPathsOfThread));
      const size_t most_rows = std::min(detail.rows_of(thread), kWantedTimeRows / in_detail + 1);
      int windows = 1;
      Rows rows = rows_of(thread, times, windows);
      while (rows.size() > most_rows && windows < model_.ledger.windows.count)
        rows = rows_of(thread, times, windows *= 2);
      for (const row::PathTimes& row : rows) times_.add(row);
    }
  }

 private:
  using Rows = std::vector<row::PathTimes>;
  using Place = std::pair<int, CallMarker>;

  void fold_rare(PathTime& time) const {
    for (; time.path != kNone && !is_kept_[time.path]; time.below = CallMarker::Rare)
      time.path = model_.paths.list[time.path].caller;
  }

  static void keep_heaviest(std::vector<PathTime>& times, size_t most) {
    if (times.size() <= most) return;
    std::map<Place, double> sums;
    for (const PathTime& time : times) sums[{time.path, time.below}] += time.seconds;
    if (sums.size() <= most) return;
    std::vector<double> weights;
    weights.reserve(sums.size());
    for (const auto& [place, seconds] : sums) weights.push_back(seconds);
    std::ranges::sort(weights, std::greater());
    for (PathTime& time : times) {
      if (sums[{time.path, time.below}] > weights[most]) continue;
      time.path = kNone;
      time.below = CallMarker::Rare;
    }
  }

  // Paths are numbered as they are first used, each after its caller.
  PathId stored(PathId path, CallMarker below) {
    if (path == kNone && below == CallMarker::None) return kNone;
    if (const auto known = ids_.find({path, below}); known != ids_.end()) return known->second;
    model::CallPath marker;
    marker.caller = path;
    marker.marker = below;
    const model::CallPath& own = below != CallMarker::None ? marker : model_.paths.list[path];
    const PathId caller = stored(own.caller, CallMarker::None);
    const PathId id = count_of(ids_);
    paths_.add(
        {.id = id,
         .caller = caller,
         .frame = own.frame,
         .marker = unless_empty(std::string(kCallMarkerNames[static_cast<size_t>(own.marker)])),
         .is_own = own.is_own ? 1 : 0});
    return ids_[{path, below}] = id;
  }

  // One for each path in each part of so many windows. A path that has all of a thread's time in
  // several parts, as where it sleeps, has one for them all.
  Rows rows_of(ThreadId thread, const std::vector<PathTime>& times, int windows) {
    const Windows& all = model_.ledger.windows;
    std::map<int, std::map<int, row::PathTimes>> parts;
    for (const PathTime& time : times) {
      const int part = time.window / windows;
      const PathId path = stored(time.path, time.below);
      const row::PathTimes empty{thread,
                                 part * windows * all.length_s,
                                 std::min((part + 1) * windows, all.count) * all.length_s,
                                 path,
                                 0,
                                 0,
                                 0,
                                 0};
      row::PathTimes& row = parts[part].try_emplace(path, empty).first->second;
      (time.kind == TimeKind::Queued    ? row.queued_s
       : time.kind == TimeKind::Blocked ? row.blocked_s
                                        : row.cpu_s) += time.seconds;
      row.samples += time.samples;
    }
    Rows rows;
    int alone_in = INT32_MIN;
    for (const auto& [part, by_path] : parts) {
      const row::PathTimes& first = by_path.begin()->second;
      const bool is_alone = by_path.size() == 1 && first.cpu_s == 0 && first.queued_s == 0;
      if (is_alone && alone_in == part - 1 && rows.back().path == first.path) {
        rows.back().end_s = first.end_s;
        rows.back().blocked_s += first.blocked_s;
        rows.back().samples += first.samples;
      } else {
        for (const auto& [path, row] : by_path) rows.push_back(row);
      }
      if (is_alone) alone_in = part;
    }
    return rows;
  }

  const model::Model& model_;
  Inserter<row::CallPathRows> paths_;
  Inserter<row::PathTimes> times_;
  const std::vector<bool>& is_kept_;
  std::map<Place, PathId> ids_;
};

}  // namespace

std::vector<bool> choose_paths(const Analysis& analysis, const Detail& detail) {
  std::vector<double> weights = analysis.profile.path_s;
  std::ranges::sort(weights, std::greater());
  const double least_s = weights.size() > detail.most_paths ? weights[detail.most_paths] : 0;
  std::vector<bool> is_kept;
  // A caller has at least the time of what it calls, so it is kept with that.
  for (const double seconds : analysis.profile.path_s) is_kept.push_back(seconds > least_s);
  return is_kept;
}

void write_call_tree(const Database& database, const Analysis& analysis,
                     const std::vector<bool>& is_kept, const Detail& detail) {
  if (!analysis.model.paths.list.empty()) TreeWriter(database, analysis, is_kept).write(detail);
}

}  // namespace perfwrap::db
