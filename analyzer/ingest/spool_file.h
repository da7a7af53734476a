// The contents of one spool file, still in its agent's ids and on its node's clock.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analyzer/ingest/call_blocks.h"
#include "analyzer/ingest/limits.h"
#include "common/spool_codec.h"
#include "common/text.h"

namespace perfwrap::ingest {

// Running totals, thinned evenly so that memory stays bounded however long the run. The last is
// kept.
template <class Sample>
class Series {
 public:
  void add(Sample sample, size_t most = kMostSamples) {
    constexpr int64_t kLatestNs = int64_t{1} << 60;
    sample.time_ns = std::clamp(sample.time_ns,
                                samples_.empty() ? -kLatestNs : samples_.back().time_ns, kLatestNs);
    const size_t size = samples_.size();
    if (size >= 2 && sample.time_ns - samples_[size - 2].time_ns < spacing_ns_) samples_.pop_back();
    samples_.push_back(std::move(sample));
    thin(most);
  }

  void thin(size_t most) {
    if (samples_.size() < most) return;
    spacing_ns_ =
        (samples_.back().time_ns - samples_.front().time_ns) / static_cast<int64_t>(most / 4) + 1;
    for (Sample& each : std::exchange(samples_, {})) add(std::move(each), most);
  }

  [[nodiscard]] size_t size() const { return samples_.size(); }

  std::vector<Sample> take(int64_t offset_ns) {
    for (Sample& sample : samples_) sample.time_ns += offset_ns;
    samples_.shrink_to_fit();
    return std::move(samples_);
  }

 private:
  std::vector<Sample> samples_;
  int64_t spacing_ns_ = 0;
};

// How a thread was found, from a round on. Rounds are counted as the agent made them.
struct RawSighting {
  int64_t round = 0, stack = 0, mount = 0;
  spool::State state = spool::State::Unknown;
  uint8_t flags = 0;
};

struct SpoolFile {
  struct Process {
    std::optional<spool::Process> record;
    std::vector<spool::Program> programs;
    Series<spool::ProcessSample> samples;
    spool::ProcessSample totals;
    spool::Numbers cgroups;
    Series<spool::PageSample> pages;
    std::optional<int> exit_status;
    spool::Whereabouts whereabouts;
    Strings open_devices;
  };
  struct Thread {
    std::optional<spool::Thread> record;
    Series<spool::ThreadSample> samples;
    Series<spool::CounterSample> counters;
    std::vector<spool::Mask> masks;
    std::optional<spool::ThreadIo> first_io, io;
    std::optional<spool::ThreadEnd> end;
    std::vector<RawSighting> sightings;
    std::vector<spool::NativeSamples> native;
  };
  struct Cgroup {
    spool::Cgroup record;
    Series<spool::CgroupSample> samples;
    Series<spool::MemorySample> memory;
  };
  struct Stream {
    spool::MpiStream record;
    std::map<int64_t, spool::MpiSite> sites;
    std::map<int64_t, spool::MpiTotal> totals;
    std::vector<spool::MpiMembers> members;
    CallBlocks blocks;
  };

  struct Port {
    spool::RdmaPort record;
    Series<spool::RdmaSample> samples;
  };
  struct Gpu {
    spool::Gpu record;
    Series<spool::GpuSample> samples;
  };

  std::optional<spool::Launch> launch;
  std::optional<spool::LaunchEnd> end;
  std::optional<spool::Node> node;
  std::vector<spool::Probe> probes;
  std::vector<spool::Library> libraries;
  std::vector<spool::FileSystem> file_systems;
  std::optional<spool::Counters> counters;
  std::optional<spool::Checkpoint> checkpoint;
  Series<spool::CpuSample> cpu_samples;
  std::map<int64_t, Process> processes;
  std::map<int64_t, Thread> threads;
  std::map<int64_t, Cgroup> cgroups;
  std::map<int64_t, Stream> streams;
  std::vector<spool::Neighbour> neighbours;
  std::map<std::string, Series<spool::NetworkSample>> network;  // by device
  std::map<std::string, spool::Loss> losses;
  Series<spool::MemorySample> memory;
  // Of a long run only every so many rounds are kept, the same for all threads.
  std::vector<int64_t> rounds_ns;
  int64_t rounds = 0, round_stride = 1;
  std::vector<spool::Module> modules;
  std::vector<spool::Frame> frames;
  std::vector<spool::Stack> stacks;
  std::vector<spool::Mount> mounts;
  std::vector<spool::Obstacle> obstacles;
  std::vector<spool::Mark> marks;
  std::vector<spool::MarkLine> mark_lines;
  std::vector<spool::Interface> interfaces;
  std::map<std::pair<std::string, int64_t>, Port> ports;
  std::map<int64_t, Gpu> gpus;
  std::map<int64_t, spool::TcpSocket> sockets;
  std::map<int64_t, spool::Surroundings> surroundings;
  std::map<int64_t, int64_t> shm_peaks;  // by device
  std::vector<spool::RankTable> rank_tables;
  spool::Damage damage;
};

struct Reading {
  size_t sample_budget = kSampleBudget;  // this file's share
  std::shared_ptr<Spill> spill;
  std::function<void(size_t)> passed;  // as for spool::read_blocks
};

// Throws Error for a newer version, and beyond the limits.
SpoolFile read_spool_file(std::string_view bytes, const Reading& reading = {});

}  // namespace perfwrap::ingest
