#include "preload/agent/mpi_streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/clock.h"
#include "preload/agent/proc.h"
#include "schemas/mpi_functions.h"

namespace perfwrap::agent {
namespace {

// Small enough to stay in the cache while it is compressed, and for a viewer to load one at a time.
constexpr int64_t kEventsPerBlock = 32768;

}  // namespace

// The tightest of a few tries, since we may be preempted between the two clocks.
TickClock::Reading TickClock::read() {
  Reading best{};
  uint64_t best_error = UINT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const uint64_t before = mpi::read_ticks();
    const int64_t ns = now_ns();
    const uint64_t error = mpi::read_ticks() - before;
    if (error < best_error) best = {before + error / 2, ns};
    best_error = std::min(best_error, error);
  }
  return best;
}

void TickClock::calibrate() {
  last_ = read();
  if (last_.ticks <= first_.ticks) return;
  ns_per_tick_ =
      static_cast<double>(last_.ns - first_.ns) / static_cast<double>(last_.ticks - first_.ticks);
}

int64_t TickClock::time_ns(uint64_t ticks) const {
  return last_.ns + std::llround(static_cast<double>(static_cast<int64_t>(ticks - last_.ticks)) *
                                 ns_per_tick_);
}

int64_t TickClock::span_ns(uint64_t ticks) const {
  return std::llround(static_cast<double>(ticks) * ns_per_tick_);
}

MpiStream::MpiStream(Output& output, const TickClock& clock, Mapping mapping, int64_t id,
                     int64_t thread, std::string directory)
    : output_(output),
      clock_(clock),
      mapping_(std::move(mapping)),
      header_(static_cast<mpi::Header*>(mapping_.data())),
      capacity_(mapping_.size() >= sizeof(mpi::Header) ? header_->capacity : 0),
      directory_(std::move(directory)),
      record_{.id = id, .thread = thread} {}

bool MpiStream::is_valid() const {
  return std::has_single_bit(capacity_) && mpi::segment_size(capacity_) == mapping_.size();
}

void MpiStream::drain() {
  const uint64_t head = header_->head.get();
  if (head - tail_ > capacity_) tail_ = head;  // the job has overwritten its own segment
  while (tail_ != head) {
    const uint64_t at = tail_ & (capacity_ - 1);
    const uint64_t count = std::min(head - tail_, capacity_ - at);
    take({header_->ring() + at, count});
    tail_ += count;
  }
  header_->tail.set(tail_);
  if (block_.events() >= kEventsPerBlock) write_calls();
}

void MpiStream::take(std::span<const mpi::Event> events) {
  using enum mpi::EventKind;
  const bool keeps_calls = output_.has_room();
  size_t first = 0;
  for (size_t i = 0; i < events.size(); ++i) {
    const mpi::Event& event = events[i];
    if (event.kind() == Members) {
      if (keeps_calls) block_.add(events.subspan(first, i - first));
      first = i + 1;
      output_.add(spool::MpiMembers{record_.id, event.comm(), as_signed(event.ticks()), event.peer,
                                    event.tag, as_signed(event.bytes()),
                                    static_cast<uint32_t>(event.start)});
    } else if (event.kind() == Call || event.kind() == Fold) {
      if (summary_.calls == 0) summary_.start = event.start;
      summary_.end = event.start + event.ticks();
      summary_.calls += event.kind() == Call ? 1 : event.bytes();
      summary_.ticks += event.kind() == Call ? event.ticks() : event.folded_ticks();
    }
  }
  if (keeps_calls) block_.add(events.subspan(first));
}

spool::MpiCalls MpiStream::finish_block() {
  spool::MpiCalls calls{
      .stream = record_.id,
      .start_ns = clock_.time_ns(block_.origin() != 0 ? block_.origin() : header_->last_end.get()),
      .tick_fs = std::llround(clock_.ns_per_tick() * 1e6),
      .events = block_.events(),
      .unfolded_calls = block_.unfolded_calls(),
      .folded_calls = block_.folded_calls(),
      .folded_polls = block_.folded_polls()};
  calls.data = block_.finish();
  return calls;
}

void MpiStream::write_calls() {
  const auto [start, end, count, ticks] = std::exchange(summary_, {});
  if (block_.events() != 0) {
    const spool::MpiCalls calls = finish_block();
    if (output_.has_room(std::ssize(calls.data))) return output_.add(calls);
  }
  if (count == 0) return;
  block_.add(std::array{mpi::Event::fold(start, end, count, ticks)});
  output_.add(finish_block());
}

void MpiStream::write_site(uint32_t index) {
  const mpi::Site& site = header_->sites[index];
  spool::MpiSite record{.stream = record_.id, .site = index};
  const uint16_t function = site.function;
  const auto module = static_cast<uint16_t>(site.module);
  record.function = function < mpi::kFunctionCount ? mpi::kFunctions[function].name : "unknown";
  if (module < mpi::kMaxModules) {
    record.module = bounded_text(header_->modules[module]);
    if (!record.module.starts_with('/')) record.module = directory_ + "/" + record.module;
    record.offset = as_signed(site.offset);
    struct stat info {};
    if (stat(record.module.c_str(), &info) == 0) {
      record.module_bytes = info.st_size;
      record.module_modified_s = info.st_mtime;
    }
  }
  output_.add(record);
}

void MpiStream::write() {
  spool::MpiStream record = record_;
  record.world_size = header_->world_size.get();
  record.world_rank = record.world_size > 0 ? header_->world_rank.get() : -1;
  record.library = bounded_text(header_->library);
  record.decodes_arguments = header_->decodes_arguments;
  record.off_cpu_in_mpi_ns = as_signed(header_->off_cpu_in_mpi_ns.get());
  const uint64_t since = header_->in_call_since.get();
  record.current_site = since != 0 ? int64_t{header_->current_site.get()} : -1;
  record.in_call_since_ns = since != 0 ? clock_.time_ns(since) : 0;
  const uint64_t target = since != 0 ? header_->current_target.get() : 0;
  record.current_handle = static_cast<int64_t>(target >> 32);
  record.current_peer = static_cast<int32_t>(target);
  if (totals_.empty() || record.fields() != record_.fields()) output_.add(record);
  record_ = record;

  const uint32_t count = std::min(header_->site_count.get(), mpi::kMaxSites);
  for (uint32_t index = 1; index < count; ++index) {
    if (index > totals_.size()) {
      write_site(index);
      totals_.push_back({.stream = record_.id, .site = index});
    }
    const mpi::Site& site = header_->sites[index];
    spool::MpiTotal& total = totals_[index - 1];
    const int64_t calls = as_signed(site.calls.get());
    const int64_t bytes = as_signed(site.bytes.get());
    const int64_t received = as_signed(site.received_bytes.get());
    const int64_t time_ns = clock_.span_ns(site.ticks.get());
    // The time alone moves a little with each calibration.
    const bool same_time = std::abs(time_ns - total.time_ns) <= time_ns / 10'000;
    if (calls == total.calls && bytes == total.bytes && received == total.received_bytes &&
        same_time) {
      continue;
    }
    total = {record_.id, index, calls, time_ns, bytes, received};
    output_.add(total);
  }
  write_calls();
}

void MpiStream::finish() {
  drain();
  const uint64_t end = header_->last_end.get();
  const uint64_t polls = header_->polls_calls.get();
  const uint64_t polls_start = polls != 0 ? header_->polls_start.get() : end;
  if (const uint64_t calls = header_->fold_calls.get(); calls != 0) {
    take(std::array{mpi::Event::fold(header_->fold_start.get(), polls_start, calls,
                                     header_->fold_ticks.get())});
  }
  if (polls != 0) {
    take(std::array{mpi::Event::fold(polls_start, end, polls, header_->polls_ticks.get(),
                                     header_->polls_site.get() % mpi::kMaxSites)});
  }
  write();
}

uint64_t MpiStream::mpi_ticks() const {
  // In this order a call that ends in between is missed for once, and never counted twice.
  const uint64_t ticks = header_->ticks_in_mpi.get();
  const uint64_t since = header_->in_call_since.get();
  const uint64_t now = mpi::read_ticks();
  return since != 0 && since < now ? ticks + now - since : ticks;
}

bool MpiStream::is_in_call() const {
  if (header_->in_call_since.get() != 0) return true;
  if (header_->polls_calls.get() == 0) return false;
  // Once the thread has turned to other work, the share dwindles.
  const uint64_t now = mpi::read_ticks();
  const uint64_t span = now - header_->polls_start.get();
  const uint64_t random = now * 0x9e3779b97f4a7c15ULL >> 16;
  return random % std::max<uint64_t>(span, 1) < header_->polls_ticks.get();
}

void MpiStreams::open(int serial, int pid, int64_t process, int64_t thread) {
  const std::string path = journal_path_ + "." + std::to_string(serial);
  const File file(path, O_RDWR | O_NOFOLLOW);
  struct stat info {};
  if (!file || fstat(file.fd(), &info) != 0 || info.st_uid != geteuid()) return;
  // Nameless from here on, it cannot be left behind, whoever is killed.
  unlink(path.c_str());
  auto stream = std::make_unique<MpiStream>(output_, clock_, Mapping(file, true), last_id_ + 1,
                                            thread, read_link(proc_path(pid, "cwd")));
  if (!stream->is_valid()) return;
  ++last_id_;
  segments_[serial] = {std::move(stream), process};
  users_[thread] = {serial};
}

void MpiStreams::reuse(int serial, int64_t thread, uint64_t earlier_ticks) {
  users_[thread] = {serial, earlier_ticks};
}

template <class Condition>
void MpiStreams::close_if(Condition condition) {
  std::erase_if(segments_, [&](const auto& entry) {
    if (!condition(entry.second)) return false;
    MpiStream& stream = *entry.second.stream;
    stream.finish();
    unmeasured_receives_ += as_signed(stream.header().unmeasured_receives.get());
    undescribed_communicators_ += as_signed(stream.header().undescribed_communicators.get());
    journal_.segment_bytes.fetch_sub(stream.size());
    return true;
  });
}

void MpiStreams::close_of(int64_t process) {
  close_if([&](const Segment& segment) { return segment.process == process; });
}

void MpiStreams::drain() {
  close_if([](const Segment& segment) { return segment.stream->header().is_closed.get() != 0; });
  for (auto& [serial, segment] : segments_) segment.stream->drain();
}

void MpiStreams::write() {
  for (auto& [serial, segment] : segments_) segment.stream->write();
}

const MpiStream* MpiStreams::stream_of(int64_t thread) const {
  const auto user = users_.find(thread);
  const auto found = user != users_.end() ? segments_.find(user->second.serial) : segments_.end();
  return found != segments_.end() ? found->second.stream.get() : nullptr;
}

bool MpiStreams::is_in_call(int64_t thread) const {
  const MpiStream* stream = stream_of(thread);
  return stream != nullptr && stream->is_in_call();
}

int64_t MpiStreams::mpi_ns(int64_t thread) const {
  const MpiStream* stream = stream_of(thread);
  return stream != nullptr ? span_ns(stream->mpi_ticks() - users_.at(thread).earlier_ticks) : 0;
}

}  // namespace perfwrap::agent
