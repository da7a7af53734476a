#include "analyzer/store/write.h"
#include "analyzer/timeline/bins.h"
#include "analyzer/timeline/cut.h"
#include "common/clock.h"

namespace perfwrap::store {
namespace {

using timeline::Bins;
using timeline::Summary;

// A summary is kept down to the level at which a bin stands for this many calls and stretches. The
// viewer makes finer ones from those.
constexpr int64_t kPiecesInBin = 32;
// Each thread is added to every bin of its groups, so those stop at a few screens' width.
constexpr int64_t kMostGroupBins = 4096, kMostThreadBins = 1 << 19;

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

  void write(Statement& rows, Summary of, int id) {
    while (finest_ && finest_->shift() <= top_shift()) {
      const int shift = finest_->shift();
      for (timeline::TileId tile{shift, 0}; tile.start_ns() < wall_ns_; ++tile.index) {
        rows.insert(timeline::kSummaryNames[static_cast<size_t>(of)], id, shift, tile.index,
                    Blob{finest_->pack(tile.index)});
      }
      Bins coarser(shift + 1, 0, wall_ns_);
      coarser.add(*finest_);
      finest_ = std::move(coarser);
    }
    finest_.reset();
  }

 private:
  [[nodiscard]] int top_shift() const { return timeline::shift_for(wall_ns_, timeline::kTileBins); }

  int64_t wall_ns_;
  int shift_;
  std::optional<Bins> finest_;
};

class TimelineWriter {
 public:
  TimelineWriter(const Database& database, const model::Model& model)
      : database_(database), model_(model), streams_(model.recording.threads.size()) {
    const Recording& recording = model.recording;
    for (const Thread& thread : recording.threads) pieces_.push_back(count_of(thread.samples));
    for (int stream = 0; stream < count_of(recording.streams); ++stream)
      streams_[recording.streams[stream].thread].push_back(stream);
    for (Statement row = database.prepare("SELECT stream, calls FROM call_chunks"); row.step();)
      pieces_[recording.streams[row.integer(0)].thread] += row.integer(1);
  }

  void write() {
    const Recording& recording = model_.recording;
    // By node, then worker, so that only one of each is in memory.
    std::map<int, std::map<int, std::vector<int>>> active;
    std::vector<int64_t> node_pieces(recording.nodes.size());
    int64_t job_pieces = 0;
    for (int thread = 0; thread < count_of(recording.threads); ++thread) {
      if (!model_.workers.is_active[thread]) {
        write_thread(thread, {});
        continue;
      }
      const int node = recording.process_of(thread).node;
      active[node][model_.workers.worker_of[thread]].push_back(thread);
      node_pieces[node] += pieces_[thread];
      job_pieces += pieces_[thread];
    }
    Pyramid job = group_of(job_pieces);
    for (const auto& [id, workers] : active) {
      Pyramid node = group_of(node_pieces[id]);
      for (const auto& [worker, threads] : workers) write_worker(worker, threads, node, job);
      node.write(tiles_, Summary::Node, id);
    }
    job.write(tiles_, Summary::Job, 0);
  }

 private:
  [[nodiscard]] Pyramid group_of(int64_t pieces) const {
    return {pieces, kMostGroupBins, model_.recording.wall_ns};
  }

  void write_worker(int id, const std::vector<int>& threads, Pyramid& node, Pyramid& job) {
    const std::vector<int>& all = model_.workers.list[id].threads;
    const auto count = std::count_if(all.begin(), all.end(),
                                     [&](int each) { return model_.workers.is_active[each]; });
    int64_t pieces = 0;
    for (const int thread : threads) pieces += pieces_[thread];
    // A worker of one thread is that thread, and one that changed nodes is added up when needed.
    Pyramid worker = group_of(count > 1 && count == count_of(threads) ? pieces : 0);
    for (const int thread : threads) write_thread(thread, {&worker, &node, &job});
    worker.write(tiles_, Summary::Worker, id);
  }

  template <class Visit>
  void each_chunk(int thread, Visit visit) const {
    for (const int stream : streams_[thread]) {
      Statement row = database_.prepare("SELECT data FROM call_chunks WHERE stream = ?");
      for (row.bind(stream); row.step();) visit(timeline::unpack_calls(row.blob(0), stream));
    }
  }

  void write_thread(int thread, std::vector<Pyramid*> pyramids) {
    timeline::Stretches stretches = timeline::cut_stretches(model_, thread);
    each_chunk(thread, [&](const auto& calls) { timeline::cover(stretches, calls); });
    double late_s = 0;
    for (const timeline::Stretch& each : stretches)
      late_s += each.late() * to_seconds(each.end_ns - each.start_ns);
    stretch_rows_.insert(thread, late_s, Blob{timeline::pack_stretches(stretches)});

    Pyramid own(pieces_[thread], kMostThreadBins, model_.recording.wall_ns);
    pyramids.push_back(&own);
    std::erase_if(pyramids, [](const Pyramid* each) { return !each->is_kept(); });
    if (pyramids.empty() || stretches.empty()) return;
    int shift = pyramids[0]->shift();
    for (const Pyramid* each : pyramids) shift = std::min(shift, each->shift());
    Bins bins(shift, stretches.front().start_ns,
              std::min(stretches.back().end_ns, model_.recording.wall_ns));
    bins.add_stretches(stretches);
    each_chunk(thread, [&](const auto& calls) { bins.add_calls(stretches, calls); });
    for (Pyramid* each : pyramids) each->add(bins);
    own.write(tiles_, Summary::Thread, thread);
  }

  const Database& database_;
  const model::Model& model_;
  Statement stretch_rows_ = database_.inserter("stretches");
  Statement tiles_ = database_.inserter("summaries");
  std::vector<std::vector<int>> streams_;  // by thread
  std::vector<int64_t> pieces_;            // likewise
};

}  // namespace

void write_timeline(const Database& database, const model::Model& model) {
  TimelineWriter(database, model).write();
  write_tracks(database, model.recording);
}

}  // namespace perfwrap::store
