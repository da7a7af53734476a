// The contents of one spool file, still in its agent's ids and on its node's clock.
#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analyzer/ingest/call_blocks.h"
#include "analyzer/ingest/limits.h"
#include "analyzer/ingest/record_log.h"
#include "analyzer/ingest/recording.h"
#include "analyzer/ingest/series.h"
#include "base/text.h"
#include "privacy/placeholders.h"
#include "schemas/spool_codec.h"

namespace perfwrap::ingest {

// How a thread was found, from a round on. Rounds are counted as the agent made them.
struct RawStateSample {
  int64_t round = 0, stack = 0, mount = 0;
  spool::State state = spool::State::Unknown;
  uint8_t flags = 0;
  bool is_absent = false;  // between two lives of a row
  int64_t blocked_stack = 0;
};

// Samples that are thinned evenly in the thread's CPU time, and then stand for more of it.
class CpuStackSeries {
 public:
  void add(CpuStack sample, size_t most);
  [[nodiscard]] const std::vector<CpuStack>& all() const { return samples_; }

 private:
  std::vector<CpuStack> samples_;  // with the agent's ids of stacks
  int64_t least_cpu_ns_ = 0, left_out_ns_ = 0;
};

struct ThreadTotals : spool::ThreadSample {
  int64_t absent_ns = 0;  // between the lives of a row
};

// Running totals of a stream whose single calls are not kept.
struct CallCount {
  int64_t time_ns = 0, calls = 0, inside_ns = 0;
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
    spool::ProcessNamespaces namespaces;
    Strings open_devices;
    int64_t lives = 1;
  };
  struct Thread {
    std::optional<spool::Thread> record;
    Series<ThreadTotals> samples;
    Series<spool::CounterSample> counters;
    std::vector<spool::Mask> masks;
    std::optional<spool::ThreadIo> first_io, io;
    std::optional<spool::ThreadEnd> end;
    std::vector<RawStateSample> state_samples;
    std::vector<spool::NativeSamples> native;
    CpuStackSeries cpu_stacks;
    RecordLog marks;
    ThreadWaits waits;
    Series<CallCounts> call_counts;
    int64_t lives = 1;

    void add_state_sample(RawStateSample next, int64_t stride);
    void add_native(spool::NativeSamples next, size_t most);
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
    CallsSize size;
    Series<CallCount> folded;  // instead of the blocks

    void add(spool::MpiCalls calls, const std::shared_ptr<Spill>& spill, bool keeps = true);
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
  RecordLog mark_lines;
  std::vector<spool::Interface> interfaces;
  std::map<std::pair<std::string, int64_t>, Port> ports;
  std::map<int64_t, Gpu> gpus;
  std::map<int64_t, spool::TcpSocket> sockets;
  std::map<int64_t, spool::Surroundings> surroundings;
  std::map<int64_t, int64_t> shm_peaks;  // by device
  std::vector<spool::RankTable> rank_tables;
  std::vector<spool::Rebinding> rebindings;
  WaitLog waits;
  int64_t bytes = 0;
  spool::Damage damage;
  int64_t late_records = 0;     // with totals or marks of a life that had been folded
  int64_t dropped_changes = 0;  // of programs and masks
};

struct Reading {
  size_t sample_budget = kSampleBudget;  // this file's share
  std::shared_ptr<Spill> spill;
  std::function<void(size_t)> passed;      // as for spool::read_blocks
  size_t whole_lives = kWholeLivesOfFile;  // after so many have ended, short ones are folded
  Placeholders placeholders;               // for the words that an earlier release stored
  bool keeps_calls = true;                 // else MPI calls are only counted
};

// Throws Error for a newer version, and beyond the limits.
SpoolFile read_spool_file(std::string_view bytes, const Reading& reading = {});

}  // namespace perfwrap::ingest
