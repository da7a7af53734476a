// The shim's writers against the agent's readers, as threads of one process, for ThreadSanitizer.
// It ends with 0 if every call and every event came through, or was counted as folded or dropped.
#include <fcntl.h>

#include <thread>

#include "base/clock.h"
#include "preload/agent/mpi_streams.h"
#include "preload/shim/mpi_threads.h"

// Its own file would bring the wrapper of pthread_create, which would hide ThreadSanitizer's.
PW_THREAD_LOCAL perfwrap::shim::ThreadState perfwrap::shim::thread_state;

namespace {

using namespace perfwrap;

constexpr int64_t kCalls = 300'000;

bool ring_loses_nothing() {
  constexpr uint32_t kCapacity = 256;
  const File file("segment", O_RDWR | O_CREAT | O_TRUNC);
  if (ftruncate(file.fd(), mpi::segment_size(kCapacity)) != 0) return false;
  Mapping mapping(file, true);
  auto* header = static_cast<mpi::Header*>(mapping.data());
  header->capacity = kCapacity;
  header->site_count.set(1);
  agent::Output output("ring.spool");
  const agent::TickClock clock;
  agent::MpiStream stream(output, clock, std::move(mapping), 1, 1, "/");
  std::atomic<bool> is_done = false;
  std::thread rank([&] {
    shim::Recorder& recorder = *shim::Recorder::on(header);
    for (int64_t call = 0; call < kCalls; ++call) {
      const uint32_t site =
          recorder.site(shim::Recorder::site_key(mpi::Id{}, &header[call / 3000]));
      const uint64_t start = recorder.begin(site);
      recorder.end(site, start, mpi::read_ticks(), {.bytes = 8});
      // Slow stretches are kept, and fast ones fold.
      for (const int64_t end_ns = now_ns() + 6000; call / 10'000 % 2 == 0 && now_ns() < end_ns;) {
      }
    }
    is_done = true;
  });
  for (int round = 0; !is_done; ++round) {
    stream.drain();
    if (stream.mpi_ticks() > 0 && round % 1000 == 0) stream.write();
  }
  rank.join();
  stream.finish();
  output.flush({});
  output.wait_until_written(60 * kSecond);
  int64_t kept = 0;
  int64_t folded = 0;
  spool::read_blocks(read_file("ring.spool").value_or(""), [&](spool::Record&& record) {
    if (const auto* block = std::get_if<spool::MpiCalls>(&record)) {
      kept += block->unfolded_calls;
      folded += block->folded_calls;
    }
  });
  return kept > kCapacity && kept + folded == kCalls;
}

bool journal_loses_nothing() {
  constexpr int kWriters = 3, kPosts = 20'000;
  const auto shared = std::make_unique<journal::Journal>();
  std::atomic<int> writing = kWriters;
  std::vector<std::jthread> writers(kWriters);
  for (std::jthread& writer : writers) {
    writer = std::jthread([&] {
      for (int post = 1; post <= kPosts; ++post) shared->events.post({.pid = post, .tid = post});
      --writing;
    });
  }
  uint64_t whole = 0;
  for (bool is_last = false; !is_last;) {
    is_last = writing == 0;
    shared->events.drain(
        [&](const journal::Event& event) { whole += event.pid == event.tid ? 1 : 0; });
  }
  return whole + shared->events.dropped() == uint64_t{kWriters} * kPosts;
}

}  // namespace

int main() {
  return (ring_loses_nothing() ? 0 : 1) + (journal_loses_nothing() ? 0 : 2);
}
