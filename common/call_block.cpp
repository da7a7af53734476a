#include "common/call_block.h"

#include <algorithm>

#include "common/compression.h"
#include "common/varint.h"

namespace perfwrap::mpi {
namespace {

bool is_timed(EventKind kind) {
  return kind == EventKind::Call || kind == EventKind::Fold;
}

}  // namespace

void CallBlockWriter::add(std::span<const Event> events) {
  constexpr size_t kBatch = 256;
  std::array<char, kBatch * 5 * kMaxVarintSize> shapes;
  std::array<char, kBatch * 2 * kMaxVarintSize> times;
  events_ += static_cast<int64_t>(events.size());
  while (!events.empty()) {
    const auto batch = events.first(std::min(kBatch, events.size()));
    events = events.subspan(batch.size());
    char* shape = shapes.data();
    char* time = times.data();
    for (const Event event : batch) {
      const uint32_t site_kind = event.ticks_site_kind & 0xffff;
      ShapeHistory::Entry& last = history_[site_kind];
      const uint32_t tag_step = static_cast<uint32_t>(event.tag) - last.tag;
      const bool changed = event.bytes_comm != last.bytes_comm || event.peer != last.peer ||
                           tag_step != last.tag_step;
      last = {event.bytes_comm, event.peer, static_cast<uint32_t>(event.tag), tag_step};
      shape = put_varint(shape, site_kind << 1 | (changed ? 1 : 0));
      if (changed) {
        shape = put_varint(shape, event.bytes());
        shape = put_varint(shape, event.comm());
        shape = put_varint(shape, zigzag(event.peer));
        shape = put_varint(shape, zigzag(static_cast<int32_t>(tag_step)));
      }
      if (is_timed(event.kind())) {
        if (origin_ == 0) origin_ = last_end_ = event.start;
        time = put_varint(time, zigzag(static_cast<int64_t>(event.start - last_end_)));
        last_end_ = event.start + event.ticks();
        if (event.kind() == EventKind::Call) ++unfolded_calls_;
        if (event.kind() == EventKind::Fold) folded_calls_ += static_cast<int64_t>(event.bytes());
        time = put_varint(time, event.ticks());
      }
    }
    shapes_.append(shapes.data(), shape);
    times_.append(times.data(), time);
  }
}

std::string CallBlockWriter::finish() {
  std::array<char, kMaxVarintSize> size;
  shapes_.insert(shapes_.begin(), size.data(), put_varint(size.data(), shapes_.size()));
  std::string block = compress(shapes_.append(times_));
  shapes_.clear();
  times_.clear();
  history_.clear();
  origin_ = last_end_ = 0;
  events_ = unfolded_calls_ = folded_calls_ = 0;
  return block;
}

std::optional<std::vector<Event>> read_call_block(std::string_view block) {
  constexpr size_t kMaxEvents = 1 << 20;  // far more than an agent puts in a block
  const auto bytes = decompress(block);
  if (!bytes) return std::nullopt;
  std::string_view times = *bytes;
  const auto size = take_varint(times);
  if (!size || *size > times.size()) return std::nullopt;
  std::string_view shapes = times.substr(0, *size);
  times.remove_prefix(*size);

  bool sound = true;
  const auto next = [&sound](std::string_view& from) {
    const auto value = take_varint(from);
    sound = sound && value.has_value();
    return value.value_or(0);
  };
  std::vector<Event> events;
  ShapeHistory history;
  uint64_t last_end = 0;
  while (sound && !shapes.empty() && events.size() < kMaxEvents) {
    const uint64_t head = next(shapes);
    const uint32_t site_kind = (head >> 1) & 0xffff;
    ShapeHistory::Entry& last = history[site_kind];
    if ((head & 1) != 0) {
      last.bytes_comm = next(shapes) << 24;
      last.bytes_comm |= next(shapes) & 0xffffff;
      last.peer = static_cast<int32_t>(unzigzag(next(shapes)));
      last.tag_step = static_cast<uint32_t>(unzigzag(next(shapes)));
    }
    last.tag += last.tag_step;
    Event event{last_end, site_kind, last.bytes_comm, last.peer, static_cast<int32_t>(last.tag)};
    if (is_timed(event.kind())) {
      event.start += static_cast<uint64_t>(unzigzag(next(times)));
      event.ticks_site_kind |= next(times) << 16;
      last_end = event.start + event.ticks();
    }
    events.push_back(event);
  }
  if (!sound || !shapes.empty()) return std::nullopt;
  return events;
}

}  // namespace perfwrap::mpi
