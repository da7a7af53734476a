#include "base/clock.h"
#include "report/timeline/track.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

using timeline::Track;

void add_growth(Track& track, int64_t from_ns, int64_t to_ns, double grown) {
  if (to_ns > from_ns) track.add(from_ns, to_ns, grown / to_seconds(to_ns - from_ns));
}

// Each sample holds until the next, and the last until the process ends.
Track memory_track(const Recording& recording, const Process& process, const Detail& detail) {
  int64_t end_ns = 0;
  for (const ThreadId thread : process.threads)
    end_ns = std::max(end_ns, recording.threads[thread].end_ns());
  Track track(recording.wall_ns);
  const auto samples = detail.thinned(process.samples, main_thread_of(process));
  for (size_t i = 0; i < samples.size(); ++i) {
    const spool::ProcessSample& sample = samples[i];
    track.add(sample.time_ns, i + 1 < samples.size() ? samples[i + 1].time_ns : end_ns,
              static_cast<double>(sample.memory_bytes));
  }
  return track;
}

Track counter_track(const Recording& recording, ThreadId thread, size_t event,
                    const Detail& detail) {
  const auto samples = detail.thinned(recording.threads[thread].counter_samples, thread);
  Track track(recording.wall_ns);
  for (size_t i = 1; i < samples.size(); ++i) {
    const spool::CounterSample& from = samples[i - 1];
    const spool::CounterSample& to = samples[i];
    add_growth(track, from.time_ns, to.time_ns,
               static_cast<double>(to.values[event]) - static_cast<double>(from.values[event]));
  }
  return track;
}

std::map<std::string, Track> network_tracks(const Recording& recording, NodeId node,
                                            const Detail& detail) {
  std::map<std::string, Track> tracks;
  const std::vector<spool::NetworkSample> samples =
      thinned_network_samples(recording, node, detail);
  for (size_t i = 1; i < samples.size(); ++i) {
    const spool::NetworkSample& from = samples[i - 1];
    const spool::NetworkSample& to = samples[i];
    if (from.device != to.device) continue;
    const auto [track, is_new] =
        tracks.try_emplace(timeline::kNetworkTrack + to.device, recording.wall_ns);
    if (is_new) track->second.add(0, recording.wall_ns, 0);  // silence was measured too
    // Loopback counts each byte both ways.
    const int64_t received = to.device == "lo" ? 0 : to.received_bytes - from.received_bytes;
    add_growth(track->second, from.time_ns, to.time_ns,
               static_cast<double>(to.sent_bytes - from.sent_bytes + received));
  }
  return tracks;
}

void add_device_tracks(std::map<std::string, Track>& tracks, const Node& node, int64_t wall_ns) {
  const auto track = [&](const std::string& name) -> Track& {
    return tracks.try_emplace(name, wall_ns).first->second;
  };
  for (const auto& [key, port] : node.ports) {
    for (size_t i = 1; i < port.samples.size(); ++i) {
      const spool::RdmaSample& from = port.samples[i - 1];
      const spool::RdmaSample& to = port.samples[i];
      const auto grown = [&](auto part) {
        return std::max(static_cast<double>(to.*part) - static_cast<double>(from.*part), 0.0);
      };
      using Sample = spool::RdmaSample;
      if (from.sent_bytes >= 0) {
        add_growth(track(timeline::kRdmaTrack + key.first), from.time_ns, to.time_ns,
                   grown(&Sample::sent_bytes) + grown(&Sample::received_bytes));
      } else if (from.sent_packets >= 0) {
        add_growth(track(timeline::kRdmaPacketsTrack + key.first), from.time_ns, to.time_ns,
                   grown(&Sample::sent_packets) + grown(&Sample::received_packets));
      }
    }
  }
  for (const auto& [index, gpu] : node.gpus) {
    for (size_t i = 1; i < gpu.samples.size(); ++i) {
      const int64_t from_ns = gpu.samples[i - 1].time_ns;
      const spool::GpuSample& to = gpu.samples[i];
      if (to.busy_percent >= 0)
        track(timeline::kGpuBusyTrack)
            .add(from_ns, to.time_ns, static_cast<double>(to.busy_percent) / 100);
      if (to.memory_bytes >= 0)
        track(timeline::kGpuMemoryTrack)
            .add(from_ns, to.time_ns, static_cast<double>(to.memory_bytes));
    }
  }
}

}  // namespace

void write_tracks(const Database& database, const Recording& recording, const Detail& detail) {
  Inserter<row::Tracks> rows(database);
  const auto write = [&](const std::string& name, NodeId node, ProcessId process, ThreadId thread,
                         const Track& track) {
    if (track.first() == track.end()) return;
    rows.add(
        {.name = name, .node = node, .process = process, .thread = thread, .data = {track.pack()}});
  };
  for (int id = 0; id < count_of(recording.processes); ++id) {
    const Process& process = recording.processes[id];
    write(timeline::kMemoryTrack, process.node, id, kNone,
          memory_track(recording, process, detail));
  }
  for (int id = 0; id < count_of(recording.threads); ++id) {
    const Thread& thread = recording.threads[id];
    for (size_t event = 0; event < thread.counter_events.size(); ++event) {
      write(thread.counter_events[event], recording.process_of(id).node, thread.process, id,
            counter_track(recording, id, event, detail));
    }
  }
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
    std::map<std::string, Track> tracks = network_tracks(recording, node, detail);
    add_device_tracks(tracks, recording.nodes[node], recording.wall_ns);
    for (const auto& [name, track] : tracks) write(name, node, kNone, kNone, track);
  }
}

}  // namespace perfwrap::db
