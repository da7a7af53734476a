#include "gui/model/source.h"

#include "base/error.h"

namespace perfwrap::gui {
namespace {

// More calls than this in a tile would be a thicket of marks.
constexpr size_t kFewCalls = 24;
constexpr int64_t kNotableBins = 6;

db::Statement chunk_row(const Run& run, const std::string& column, const Chunk& chunk) {
  db::Statement row =
      run.database.prepare("SELECT " + column + " FROM call_chunks WHERE rowid = ?");
  if (!row.bind(chunk.row).step()) throw Error("the report's timeline is damaged");
  return row;
}

}  // namespace

std::shared_ptr<const timeline::Stretches> Source::stretches(int thread) {
  return cache_.find_or({Topic::Stretches, {thread}}, [&] {
    db::Statement row = run_.database.prepare("SELECT data FROM stretches WHERE thread = ?");
    return timeline::unpack_stretches(row.bind(thread).step() ? row.blob(0) : "");
  });
}

std::vector<Chunk> Source::chunks(int thread, Range range) const {
  std::vector<Chunk> found;
  for (const int stream : run_.threads[thread].streams) {
    db::Statement row = run_.database.prepare(
        "SELECT rowid, start_ns, end_ns, longest_ns, calls FROM call_chunks "
        "WHERE stream = ? AND end_ns >= ? AND start_ns < ?");
    for (row.bind(stream, range.from_ns, range.to_ns); row.step();) {
      Chunk& chunk = found.emplace_back(Chunk{.stream = stream});
      row.read(chunk.row, chunk.range.from_ns, chunk.range.to_ns, chunk.longest_ns, chunk.calls);
    }
  }
  return found;
}

std::shared_ptr<const Calls> Source::calls(const Chunk& chunk) {
  return cache_.find_or({Topic::Chunk, {chunk.row}}, [&] {
    return timeline::unpack_calls(chunk_row(run_, "data", chunk).blob(0), chunk.stream);
  });
}

timeline::CallTotals Source::totals(const Chunk& chunk) const {
  return timeline::unpack_totals(chunk_row(run_, "totals", chunk).blob(0));
}

std::optional<timeline::Bins> Source::stored(Lane lane, TileId id) const {
  if (lane.kind >= timeline::kSummaryNames.size()) return std::nullopt;
  db::Statement row = run_.database.prepare(
      "SELECT data FROM summaries WHERE kind = ? AND id = ? AND shift = ? AND tile = ?");
  if (!row.bind(timeline::kSummaryNames[lane.kind], lane.id, id.shift, id.index).step())
    return std::nullopt;
  return timeline::Bins::unpack(row.blob(0), id);
}

void Source::add_thread(timeline::Bins& bins, int thread, TileId id, const Stop& stop) {
  const auto life = stretches(thread);
  if (timeline::stretches_in(*life, id.start_ns(), id.end_ns()).empty()) return;
  if (const auto summary = stored({Lane::kThread, thread}, id)) return bins.add(*summary);
  bins.add_stretches(*life);
  for (const Chunk& chunk : chunks(thread, {id.start_ns(), id.end_ns()})) {
    stop.check();
    bins.add_calls(*life, *calls(chunk));
  }
}

Tile Source::tile(Lane lane, TileId id, const Stop& stop) {
  std::optional<timeline::Bins> bins = stored(lane, id);
  if (!bins) {
    bins.emplace(id);
    for (const int thread : run_.members(lane)) {
      stop.check();
      add_thread(*bins, thread, id, stop);
    }
  }
  Tile tile;
  for (int bin = 0; bin < timeline::kTileBins; ++bin) {
    for (size_t channel = 0; channel < timeline::kChannelCount; ++channel)
      tile[bin][channel] = static_cast<float>(bins->at(id.first_bin() + bin, channel));
  }
  return tile;
}

Calls Source::notable_calls(int thread, TileId id, const Stop& stop) {
  const Range range{id.start_ns(), id.end_ns()};
  const int64_t least_ns = kNotableBins << id.shift;
  const std::vector<Chunk> touching = chunks(thread, range);
  const bool may_be_few = std::ranges::none_of(touching, [&](const Chunk& chunk) {
    return chunk.calls > int64_t{kFewCalls} && chunk.range.from_ns >= range.from_ns &&
           chunk.range.to_ns <= range.to_ns;
  });
  Calls notable;
  Calls brief;
  for (const Chunk& chunk : touching) {
    if (!may_be_few && chunk.longest_ns < least_ns) continue;
    stop.check();
    const auto all = calls(chunk);
    for (const Call& call : *all) {
      if (call.start_ns >= range.to_ns || call.end_ns < range.from_ns) continue;
      if (call.length_ns() >= least_ns) {
        notable.push_back(call);
      } else if (brief.size() <= kFewCalls) {
        brief.push_back(call);
      }
    }
  }
  if (may_be_few && brief.size() <= kFewCalls)
    notable.insert(notable.end(), brief.begin(), brief.end());
  std::ranges::sort(notable, {}, &Call::start_ns);
  return notable;
}

}  // namespace perfwrap::gui
