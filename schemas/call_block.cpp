#include "schemas/call_block.h"

#include <algorithm>

#include "base/compression.h"
#include "base/varint.h"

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
        if (event.is_polls()) folded_polls_ += static_cast<int64_t>(event.bytes());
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
  events_ = unfolded_calls_ = folded_calls_ = folded_polls_ = 0;
  return block;
}

inline uint64_t CallBlockReader::take(size_t& at, size_t end) {
  if (at < end && static_cast<uint8_t>(bytes_[at]) < 0x80)
    return static_cast<uint8_t>(bytes_[at++]);
  std::string_view rest(bytes_.data() + at, end - at);
  const auto value = take_varint(rest);
  at = end - rest.size();
  damaged_ = damaged_ || !value;
  return value.value_or(0);
}

CallBlockReader::CallBlockReader(std::string_view block, int64_t most_events)
    : left_events_(std::clamp<int64_t>(most_events, 0, kMostBlockEvents)) {
  bytes_ = decompress(block, (7 * left_events_ + 1) * kMaxVarintSize).value_or("");
  const uint64_t size = take(shape_at_, bytes_.size());
  damaged_ = damaged_ || size > bytes_.size() - shape_at_;
  shapes_end_ = time_at_ = shape_at_ + (damaged_ ? 0 : size);
}

std::optional<Event> CallBlockReader::next() {
  if (damaged_ || shape_at_ == shapes_end_) return std::nullopt;
  damaged_ = left_events_-- == 0;
  const auto shape = [this] { return take(shape_at_, shapes_end_); };
  const auto time = [this] { return take(time_at_, bytes_.size()); };
  const uint64_t head = shape();
  const uint32_t site_kind = (head >> 1) & 0xffff;
  ShapeHistory::Entry& last = history_[site_kind];
  if ((head & 1) != 0) {
    last.bytes_comm = shape() << 24;
    last.bytes_comm |= shape() & 0xffffff;
    last.peer = static_cast<int32_t>(unzigzag(shape()));
    last.tag_step = static_cast<uint32_t>(unzigzag(shape()));
  }
  last.tag += last.tag_step;
  Event event{last_end_, site_kind, last.bytes_comm, last.peer, static_cast<int32_t>(last.tag)};
  if (is_timed(event.kind())) {
    event.start += static_cast<uint64_t>(unzigzag(time()));
    event.ticks_site_kind |= time() << 16;
    last_end_ = event.start + event.ticks();
  }
  return damaged_ ? std::nullopt : std::optional(event);
}

std::optional<std::vector<Event>> read_call_block(std::string_view block) {
  CallBlockReader reader(block, kMostBlockEvents);
  std::vector<Event> events;
  while (const auto event = reader.next()) events.push_back(*event);
  return reader.damaged() ? std::nullopt : std::optional(std::move(events));
}

}  // namespace perfwrap::mpi
