#include "report/write/detail.h"

#include <cmath>

#include "base/clock.h"
#include "report/write/detailed_ranks.h"

namespace perfwrap::db {
namespace {

// What rows take in SQLite, with their indices and what the timeline makes of them, as measured by
// its table dbstat.
constexpr double kSchemaBytes = 100'000, kThreadBytes = 350, kProcessBytes = 250, kSiteBytes = 150;
constexpr double kMarkBytes = 70, kFrameBytes = 120, kSliceBytes = 70, kCpuUseBytes = 55;
constexpr double kSampleBytes = 62, kCounterBytes = 52, kStackSampleBytes = 50, kNativeBytes = 30;
constexpr double kMemoryBytes = 26, kDeviceSampleBytes = 45, kBlockBytes = 42, kFoldBytes = 60;
constexpr double kMembersBytes = 40, kPathBytes = 20, kPathTimeBytes = 50;
// A call is stored twice: as recorded, and in the timeline with its wait. Against its size in the
// spool, of which a block with few calls has an unfair share.
constexpr double kRecordedGrowth = 1.25, kTimelineGrowth = 1.9, kMostBytesOfCall = 5.5;

// Each of these gets at most such a part of the report.
constexpr int64_t kPartForLives = 4, kPartForMarks = 8, kPartForLedger = 6, kPartForFrames = 4;
constexpr int64_t kPartForMembers = 4, kPartForPaths = 16;
// So many fit in any report, and leave a launcher and its helpers as they are.
constexpr size_t kLeastWholeLives = 32, kLeastMarkRows = 32;

// Of a thread: a few paths in each of the ledger's windows.
constexpr size_t kUsualPathTimes = size_t{5} * model::kMostWindows;

// Two screens' width, and bursts that are spread over all parts of a run.
constexpr double kMostBins = 4096;
constexpr int64_t kBinsInPeriod = 32, kBriefBins = 16;
// An event's length has 48 bits.
constexpr int64_t kLongestBinNs = 86'400 * kSecond;

template <class Items>
double size_of(const Items& items) {
  return static_cast<double>(items.size());
}

double fixed_bytes(const Recording& recording) {
  double bytes = kSchemaBytes + kThreadBytes * size_of(recording.threads) +
                 kMarkBytes * (size_of(recording.marks.steps) + size_of(recording.marks.spans));
  for (const Node& node : recording.nodes) bytes += size_of(node.description.topology_xml);
  for (const MpiStream& stream : recording.streams) bytes += kSiteBytes * size_of(stream.sites);
  for (const Process& process : recording.processes) {
    bytes += kProcessBytes + 2 * size_of(join(process.program().settings, " "));
    for (const spool::Program& program : process.programs)
      bytes += 2 * size_of(join(program.arguments, " "));
  }
  return bytes;
}

double window_bytes(const Recording& recording) {
  const double wall_s = to_seconds(std::max<int64_t>(recording.wall_ns, 1));
  double bytes = 1;
  for (const Node& node : recording.nodes) bytes += kCpuUseBytes * size_of(node.cpus);
  for (const Thread& thread : recording.threads)
    bytes += kSliceBytes *
             std::clamp(to_seconds(thread.end_ns() - thread.start_ns()) / wall_s, 0.0, 1.0);
  return bytes;
}

double series_bytes(const Recording& recording, const Detail& detail) {
  ThreadId owner;
  const auto rows = [&](size_t count) {
    return static_cast<double>(std::min(count, detail.rows_of(owner)));
  };
  double bytes = 0;
  for (const Thread& thread : recording.threads) {
    ++owner;
    size_t native = 0;
    for (const NativeSpan& span : thread.native) native += span.frames.size();
    const size_t stacks = std::ranges::count_if(
        thread.state_samples, [](const StateSample& seen) { return seen.stack != kNone; });
    bytes += kSampleBytes * rows(thread.samples.size()) + kStackSampleBytes * rows(stacks) +
             kCounterBytes * rows(thread.counter_samples.size()) * size_of(thread.counter_events) +
             kNativeBytes * rows(native) +
             kPathTimeBytes *
                 rows(std::min(thread.cpu_stacks.size() + stacks + native, kUsualPathTimes)) +
             kDeviceSampleBytes * rows(thread.masks.size());
  }
  for (const Process& process : recording.processes) {
    owner = main_thread_of(process);
    bytes += kMemoryBytes * (rows(process.samples.size()) + rows(process.page_samples.size()));
  }
  owner = kNone;
  for (const Agent& agent : recording.agents) {
    for (const auto& [device, samples] : agent.network)
      bytes += kDeviceSampleBytes * rows(samples.size());
  }
  for (const Node& node : recording.nodes) {
    for (const auto& [key, port] : node.ports)
      bytes += kDeviceSampleBytes * rows(port.samples.size());
    for (const auto& [index, gpu] : node.gpus)
      bytes += kDeviceSampleBytes * rows(gpu.samples.size());
  }
  return bytes;
}

struct CallBytes {
  double as_recorded = 0, in_large_blocks = 0, streams = 0;  // in detail
  double brief = 0;
};

CallBytes call_bytes(const Recording& recording, const Detail& detail) {
  CallBytes all;
  for (const MpiStream& stream : recording.streams) {
    if (detail.has_only_totals(stream.thread)) {
      all.brief += 2 * kBlockBytes + kFoldBytes * kBriefBins;
      continue;
    }
    ++all.streams;
    const auto bytes = static_cast<double>(stream.size.bytes);
    const double packed =
        std::min(bytes, kMostBytesOfCall * static_cast<double>(stream.size.events));
    all.as_recorded += kBlockBytes * static_cast<double>(stream.size.blocks) +
                       kRecordedGrowth * bytes + kTimelineGrowth * packed;
    all.in_large_blocks += (kRecordedGrowth + kTimelineGrowth) * packed;
  }
  return all;
}

Bursts plan_bursts(const Recording& recording, const CallBytes& calls, double room_bytes) {
  const double wanted_bytes = calls.in_large_blocks;
  if (wanted_bytes <= room_bytes) return {};
  const double bin_bytes = kFoldBytes * calls.streams;
  const double bins = std::clamp(std::floor(room_bytes / 4 / bin_bytes), 1.0, kMostBins);
  const double share = std::max(room_bytes - bins * bin_bytes, 0.0) / wanted_bytes;
  const int64_t bin_ns =
      std::min(recording.wall_ns / static_cast<int64_t>(bins) + 1, kLongestBinNs);
  const int64_t period_ns =
      bin_ns * std::clamp<int64_t>(static_cast<int64_t>(bins) / 8, 1, kBinsInPeriod);
  return {bin_ns, period_ns, static_cast<int64_t>(share * static_cast<double>(period_ns))};
}

}  // namespace

ingest::Budget budget_for(int64_t report_bytes) {
  const ingest::Budget most;
  const auto rows = [&](int64_t part, double row_bytes) {
    return static_cast<size_t>(static_cast<double>(report_bytes) / static_cast<double>(part) /
                               row_bytes);
  };
  return {std::clamp(rows(kPartForLives, kThreadBytes + kProcessBytes), kLeastWholeLives,
                     most.whole_lives),
          std::clamp(rows(kPartForMarks, kMarkBytes), kLeastMarkRows, most.mark_rows)};
}

Detail plan_detail(const Recording& recording, int64_t report_bytes) {
  const auto all_bytes = static_cast<double>(report_bytes);
  double room = all_bytes - fixed_bytes(recording);
  const double frames =
      kFrameBytes * size_of(recording.frames) +
      kPathBytes * static_cast<double>(std::min(recording.stacks.size(), kMostCallPaths));
  const double window = window_bytes(recording);
  Detail detail{.is_brief = choose_brief_threads(recording)};
  const int64_t brief_bin_ns = std::min(recording.wall_ns / kBriefBins + 1, kLongestBinNs);
  detail.brief_bursts = {brief_bin_ns, brief_bin_ns, 0};
  const CallBytes calls = call_bytes(recording, detail);
  room -= calls.brief;
  const int windows = model::count_windows(recording, model::kMostWindows);
  double series = series_bytes(recording, detail);
  double members = 0;
  for (const MpiStream& stream : recording.streams)
    members += kMembersBytes * size_of(stream.members);
  if (members + frames + window * windows + series + calls.as_recorded <= room) return detail;

  const auto fewer =
      static_cast<int>(std::min<double>(all_bytes / kPartForLedger / window, windows));
  if (model::count_windows(recording, fewer) < windows) detail.most_windows = fewer;
  detail.keeps_communicators = members <= all_bytes / kPartForMembers;
  if (detail.keeps_communicators) room -= members;
  detail.keeps_addresses = frames <= all_bytes / kPartForFrames;
  if (!detail.keeps_addresses)
    detail.most_paths =
        std::min(static_cast<size_t>(all_bytes / kPartForPaths / kFrameBytes), kMostCallPaths);
  room -= window * model::count_windows(recording, fewer) +
          std::min(frames, all_bytes / kPartForFrames);
  const double series_room = std::max(room / 3, room - calls.in_large_blocks);
  for (size_t rows = ingest::kMostSamples; series > series_room && rows >= 2; rows = rows * 3 / 4) {
    detail.most_rows = rows;
    series = series_bytes(recording, detail);
  }
  if (!recording.streams.empty()) detail.bursts = plan_bursts(recording, calls, room - series);
  return detail;
}

}  // namespace perfwrap::db
