#include <array>
#include <cmath>

#include "base/progress.h"
#include "report/write/write.h"
#include "schemas/call_block.h"

namespace perfwrap::db {
namespace {

using mpi::Event;
using mpi::EventKind;

// The agent writes a block a second, whose row would take more room than a slow rank's calls.
constexpr int64_t kEventsInJoinedBlock = 8192;
// Added to all times: an event's start has no sign, and a block's first must not be 0.
constexpr int64_t kTimeBiasNs = int64_t{1} << 61;

// Joins one stream's blocks into large ones that count nanoseconds, and folds between the bursts.
class BlockJoiner {
 public:
  BlockJoiner(CallRows& rows, int stream, const Bursts& bursts)
      : rows_(rows), stream_(stream), bursts_(bursts) {}

  void add(const spool::MpiCalls& calls) {
    const auto to_ns = [&](uint64_t ticks) {
      return std::llround(static_cast<double>(static_cast<int64_t>(ticks)) *
                          static_cast<double>(calls.tick_fs) / kFemtosecondsInNs);
    };
    for (mpi::CallBlockReader reader(calls.data, calls.events); const auto event = reader.next();) {
      const bool is_call = event->kind() == EventKind::Call;
      if (!is_call && event->kind() != EventKind::Fold) {
        parts_.push_back(*event);
        continue;
      }
      const int64_t start_ns = calls.start_ns + to_ns(event->start);
      const int64_t end_ns = calls.start_ns + to_ns(event->start + event->ticks());
      const bool is_kept = bursts_.keeps(start_ns, end_ns);
      if (is_kept || bursts_.bin_of(start_ns) != bursts_.bin_of(fold_.start_ns)) end_fold();
      const uint64_t inside_ns = is_call ? end_ns - start_ns : to_ns(event->folded_ticks());
      if (is_kept) {
        // A fold has its time inside MPI where a call has its peer and tag.
        const Event rest = is_call ? *event : Event::fold(0, 0, 0, inside_ns);
        parts_.push_back(Event::make(event->kind(), start_ns + kTimeBiasNs, end_ns - start_ns,
                                     event->site(), event->bytes(), event->comm(), rest.peer,
                                     rest.tag));
        block_.add(parts_);
      } else {
        if (fold_.calls == 0) fold_.start_ns = start_ns;
        fold_.end_ns = end_ns;
        fold_.calls += is_call ? 1 : event->bytes();
        fold_.inside_ns += inside_ns;
      }
      parts_.clear();
      if (block_.events() >= kEventsInJoinedBlock) write();
    }
  }

  void finish() {
    end_fold();
    if (block_.events() > 0) write();
  }

 private:
  struct Fold {
    int64_t start_ns = 0, end_ns = 0;
    uint64_t calls = 0, inside_ns = 0;
  };

  void end_fold() {
    if (fold_.calls == 0) return;
    block_.add(std::array{Event::fold(fold_.start_ns + kTimeBiasNs, fold_.end_ns + kTimeBiasNs,
                                      fold_.calls, fold_.inside_ns)});
    fold_ = {};
  }

  void write() {
    // In this order, since finish() empties the block.
    rows_.add(row::MpiCallBlocks{.stream = stream_,
                                 .start_ns = static_cast<int64_t>(block_.origin()) - kTimeBiasNs,
                                 .tick_fs = kFemtosecondsInNs,
                                 .unfolded_calls = block_.unfolded_calls(),
                                 .folded_calls = block_.folded_calls(),
                                 .data = {block_.finish()}});
  }

  CallRows& rows_;
  int stream_;
  Bursts bursts_;
  mpi::CallBlockWriter block_;
  std::vector<Event> parts_;  // the messages of the next call
  Fold fold_;
};

}  // namespace

void write_call_blocks(CallRows& rows, const Recording& recording, const Detail& detail) {
  for (int id = 0; id < count_of(recording.streams); ++id) {
    progress::report(progress::Stage::Storing, id, count_of(recording.streams));
    const MpiStream& stream = recording.streams[id];
    if (!recording.holds(stream)) continue;
    CallBlocks::Reader reader(stream.blocks);
    if (detail.bursts || detail.has_only_totals(stream.thread)) {
      BlockJoiner joiner(rows, id, detail.bursts_of(stream.thread));
      while (const auto calls = reader.next()) joiner.add(*calls);
      joiner.finish();
      continue;
    }
    while (const auto calls = reader.next()) {
      rows.add(row::MpiCallBlocks{.stream = id,
                                  .start_ns = calls->start_ns,
                                  .tick_fs = calls->tick_fs,
                                  .unfolded_calls = calls->unfolded_calls,
                                  .folded_calls = calls->folded_calls,
                                  .data = {calls->data}});
    }
  }
}

}  // namespace perfwrap::db
