#include "base/clock.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "report/timeline/bins.h"
#include "report/write/cut_stretches.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

using timeline::Bins;
using timeline::Summary;

// A summary is kept down to the level at which a bin stands for this many calls and stretches. The
// viewer makes finer ones from those.
constexpr int64_t kPiecesInBin = 32;
// Each thread is added to every bin of its groups, so those stop at a few screens' width.
constexpr int64_t kMostGroupBins = 4096, kMostThreadBins = 1 << 19;

struct PackedTile {
  timeline::TileId id;
  std::string data;
};

// Its levels, from the finest that is worth keeping. There is none if one tile would be too fine.
class Pyramid {
 public:
  Pyramid(int64_t pieces, int64_t most_bins, int64_t wall_ns)
      : wall_ns_(wall_ns),
        shift_(timeline::shift_for(wall_ns,
                                   std::clamp<int64_t>(pieces / kPiecesInBin, 1, most_bins))) {}

  [[nodiscard]] bool is_kept() const { return shift_ <= top_shift(); }
  [[nodiscard]] int shift() const { return shift_; }

  void add(const Bins& bins) {
    if (!is_kept()) return;
    if (!finest_) finest_.emplace(shift_, 0, wall_ns_);
    finest_->add(bins);
  }

  std::vector<PackedTile> take_tiles() {
    std::vector<PackedTile> tiles;
    while (finest_ && finest_->shift() <= top_shift()) {
      const int shift = finest_->shift();
      for (timeline::TileId tile{shift, 0}; tile.start_ns() < wall_ns_; ++tile.index)
        tiles.push_back({tile, finest_->pack(tile.index)});
      Bins coarser(shift + 1, 0, wall_ns_);
      coarser.add(*finest_);
      finest_ = std::move(coarser);
    }
    finest_.reset();
    return tiles;
  }

 private:
  [[nodiscard]] int top_shift() const { return timeline::shift_for(wall_ns_, timeline::kTileBins); }

  int64_t wall_ns_;
  int shift_;
  std::optional<Bins> finest_;
};

class TimelineWriter {
 public:
  TimelineWriter(const Database& database, const model::Model& model, const Detail& detail)
      : database_(database),
        model_(model),
        detail_(detail),
        chunks_(model.recording.threads.size()) {
    const Recording& recording = model.recording;
    for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread)
      pieces_.push_back(static_cast<int64_t>(
          std::min(recording.threads[thread].samples.size(), detail.rows_of(thread))));
    for (Statement row = database.prepare("SELECT stream, rowid, calls FROM call_chunks");
         row.step();) {
      const ThreadId thread = recording.streams[row.integer(0)].thread;
      chunks_[thread].emplace_back(static_cast<int>(row.integer(0)), row.integer(1));
      pieces_[thread] += row.integer(2);
    }
  }

  void write() {
    plan();
    // Many small threads share a batch, since starting one has its cost.
    constexpr int64_t kPiecesInBatch = 50'000, kPiecesForThread = 1000;
    std::vector<std::span<const Task>> batches;
    for (size_t first = 0, end = 0; first < tasks_.size(); first = end) {
      for (int64_t pieces = 0; end < tasks_.size() && pieces < kPiecesInBatch; ++end)
        pieces += kPiecesForThread + pieces_[tasks_[end].thread];
      batches.emplace_back(&tasks_[first], end - first);
    }
    make_in_parallel(
        batches.size(),
        [&](size_t batch) {
          std::vector<Lane> lanes;
          for (const Task& task : batches[batch]) lanes.push_back(make_lane(task));
          return lanes;
        },
        [&](size_t batch, const std::vector<Lane>& lanes) {
          for (size_t at = 0; at < lanes.size(); ++at) write_lane(batches[batch][at], lanes[at]);
          progress::report(progress::Stage::Timeline, static_cast<double>(batch + 1),
                           static_cast<double>(batches.size()));
        });
  }

 private:
  struct Group {
    Summary kind;
    int id = 0;
    Pyramid pyramid;
    size_t threads_left = 0;
  };
  struct Task {
    int thread = kNone;
    std::vector<Group*> groups{};
  };
  struct Lane {
    double late_s = 0;
    std::string stretches;
    std::vector<PackedTile> tiles{};
    std::optional<Bins> for_groups{};
  };

  // By node, then worker, so that only one group of each kind is in memory.
  void plan() {
    const Recording& recording = model_.recording;
    std::map<int, std::map<int, std::vector<int>>> active;
    for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
      if (model_.workers.is_active[thread]) {
        active[recording.process_of(thread).node][model_.workers.worker_of[thread]].push_back(
            thread);
      } else {
        tasks_.push_back({thread});
      }
    }
    const size_t job_start = tasks_.size();
    for (const auto& [node, workers] : active) {
      const size_t node_start = tasks_.size();
      for (const auto& [worker, threads] : workers) {
        for (const ThreadId thread : threads) tasks_.push_back({thread});
        const auto count =
            std::ranges::count_if(model_.workers.list[worker].threads,
                                  [&](int each) { return model_.workers.is_active[each]; });
        // A worker of one thread is that thread, and one that changed nodes is added up when
        // needed.
        if (count > 1 && count == count_of(threads))
          add_group(Summary::Worker, worker, tasks_.size() - threads.size());
      }
      add_group(Summary::Node, node, node_start);
    }
    add_group(Summary::Job, 0, job_start);
  }

  // Of the tasks from `first` on.
  void add_group(Summary kind, int id, size_t first) {
    const std::span<Task> members = std::span(tasks_).subspan(first);
    int64_t pieces = 0;
    for (const Task& task : members) pieces += pieces_[task.thread];
    Group& group = groups_.emplace_back(
        Group{kind, id, {pieces, kMostGroupBins, model_.recording.wall_ns}, members.size()});
    for (Task& task : members) {
      if (group.pyramid.is_kept()) task.groups.push_back(&group);
    }
  }

  using Chunks = std::vector<std::vector<timeline::Call>>;

  // `kept` has the first of them, as far as the memory allows.
  template <class Visit>
  void each_chunk(ThreadId thread, Chunks& kept, Visit visit) const {
    constexpr size_t kMostKept = 256;
    for (const auto& calls : kept) visit(calls);
    for (size_t at = kept.size(); at < chunks_[thread].size(); ++at) {
      const auto& [stream, row] = chunks_[thread][at];
      std::string data;
      {
        const std::lock_guard lock(database_mutex_);
        if (chunk_data_.bind(row).step()) data = chunk_data_.text(0);
        chunk_data_.reset();
      }
      std::vector<timeline::Call> calls = timeline::unpack_calls(data, stream);
      visit(calls);
      if (at < kMostKept) kept.push_back(std::move(calls));
    }
  }

  [[nodiscard]] Lane make_lane(const Task& task) const {
    const int64_t wall_ns = model_.recording.wall_ns;
    timeline::Stretches stretches = timeline::join_stretches(
        timeline::cut_stretches(model_, task.thread), detail_.rows_of(task.thread));
    Chunks kept;
    each_chunk(task.thread, kept, [&](const auto& calls) { timeline::cover(stretches, calls); });
    Lane lane{.stretches = timeline::pack_stretches(stretches)};
    for (const timeline::Stretch& each : stretches)
      lane.late_s += each.late() * to_seconds(each.end_ns - each.start_ns);

    Pyramid own(pieces_[task.thread], kMostThreadBins, wall_ns);
    if (stretches.empty() || (!own.is_kept() && task.groups.empty())) return lane;
    int group_shift = INT32_MAX;
    for (const Group* group : task.groups)
      group_shift = std::min(group_shift, group->pyramid.shift());
    const int64_t from_ns = stretches.front().start_ns;
    const int64_t to_ns = std::min(stretches.back().end_ns, wall_ns);
    Bins bins(std::min(own.shift(), group_shift), from_ns, to_ns);
    bins.add_stretches(stretches);
    each_chunk(task.thread, kept, [&](const auto& calls) { bins.add_calls(stretches, calls); });
    own.add(bins);
    lane.tiles = own.take_tiles();
    if (task.groups.empty()) return lane;
    if (bins.shift() == group_shift) {
      lane.for_groups = std::move(bins);
    } else {
      lane.for_groups.emplace(group_shift, from_ns, to_ns).add(bins);
    }
    return lane;
  }

  void write_tiles(Summary kind, int id, const std::vector<PackedTile>& tiles) {
    const std::lock_guard lock(database_mutex_);
    for (const PackedTile& tile : tiles)
      tiles_.add({.kind = timeline::kSummaryNames[static_cast<size_t>(kind)],
                  .id = id,
                  .shift = tile.id.shift,
                  .tile = tile.id.index,
                  .data = {tile.data}});
  }

  void write_lane(const Task& task, const Lane& lane) {
    write_tiles(Summary::Thread, task.thread, lane.tiles);
    for (Group* group : task.groups) {
      if (lane.for_groups) group->pyramid.add(*lane.for_groups);
      if (--group->threads_left == 0)
        write_tiles(group->kind, group->id, group->pyramid.take_tiles());
    }
    const std::lock_guard lock(database_mutex_);
    stretch_rows_.add({.thread = task.thread, .late_s = lane.late_s, .data = {lane.stretches}});
  }

  const Database& database_;
  mutable std::mutex database_mutex_;
  const model::Model& model_;
  const Detail& detail_;
  Inserter<row::Stretches> stretch_rows_{database_};
  Inserter<row::Summaries> tiles_{database_};
  mutable Statement chunk_data_ = database_.prepare("SELECT data FROM call_chunks WHERE rowid = ?");
  std::vector<std::vector<std::pair<int, int64_t>>> chunks_;  // by thread: stream and row
  std::vector<int64_t> pieces_;                               // likewise
  std::vector<Task> tasks_;
  std::deque<Group> groups_;
};

}  // namespace

void write_timeline(const Database& database, const model::Model& model, const Detail& detail) {
  TimelineWriter(database, model, detail).write();
}

}  // namespace perfwrap::db
