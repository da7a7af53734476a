#include "analyzer/ingest/spool_file.h"

#include <algorithm>
#include <cmath>

#include "analyzer/ingest/short_lives.h"
#include "privacy/harmless.h"
#include "schemas/call_block.h"

namespace perfwrap::ingest {
namespace {

void halve_rounds(SpoolFile& file) {
  const size_t half = (file.rounds_ns.size() + 1) / 2;
  file.round_stride *= 2;
  for (size_t i = 0; i < half; ++i) file.rounds_ns[i] = file.rounds_ns[2 * i];
  file.rounds_ns.resize(half);
  for (auto& [id, thread] : file.threads) {
    for (const RawStateSample& each : std::exchange(thread.state_samples, {})) {
      thread.add_state_sample(each, file.round_stride);
    }
  }
}

void end_round(SpoolFile& file, int64_t time_ns, size_t most) {
  if (file.rounds++ % file.round_stride != 0) return;
  file.rounds_ns.push_back(file.rounds_ns.empty() ? time_ns
                                                  : std::max(time_ns, file.rounds_ns.back()));
  while (file.rounds_ns.size() >= most) halve_rounds(file);
}

// Later records replace or extend earlier ones.
struct Collector {
  SpoolFile& file;
  const Reading& reading;
  size_t most;  // samples of one series

  void operator()(spool::Launch&& r) const { file.launch = std::move(r); }
  void operator()(spool::LaunchEnd&& r) const { file.end = r; }
  void operator()(spool::Node&& r) const { file.node = std::move(r); }
  void operator()(spool::Probe&& r) const { file.probes.push_back(r); }
  void operator()(spool::Library&& r) const { file.libraries.push_back(std::move(r)); }
  void operator()(spool::FileSystem&& r) const { file.file_systems.push_back(std::move(r)); }
  void operator()(spool::Counters&& r) const { file.counters = std::move(r); }
  void operator()(spool::Checkpoint&& r) const { file.checkpoint = r; }
  void operator()(spool::Neighbour&& r) const { file.neighbours.push_back(std::move(r)); }
  void operator()(spool::Loss&& r) const { file.losses[r.what] = r; }
  void operator()(spool::CpuSample&& r) const {
    end_round(file, r.time_ns, most);
    if (r.idle_ms.size() == r.cpus.size() && r.taken_ms.size() == r.cpus.size()) {
      file.cpu_samples.add(std::move(r), most);
    }
  }

  void operator()(spool::Cgroup&& r) const { file.cgroups[r.id].record = r; }
  void operator()(spool::CgroupSample&& r) const { file.cgroups[r.cgroup].samples.add(r); }
  void operator()(spool::CgroupMember&& r) const {
    file.processes[r.process].cgroups.push_back(r.cgroup);
  }

  void operator()(spool::Process&& r) const { file.processes[r.id].record = r; }
  void operator()(spool::Program&& r) const {
    auto& programs = file.processes[r.process].programs;
    file.dropped_changes += add_change(programs, std::move(r));
  }
  void operator()(spool::ProcessSample&& r) const {
    SpoolFile::Process& process = file.processes[r.process];
    for (auto total : {&spool::ProcessSample::peak_memory_bytes, &spool::ProcessSample::cpu_ns,
                       &spool::ProcessSample::children_cpu_ns}) {
      process.totals.*total = std::max(process.totals.*total, r.*total);
    }
    if (r.memory_bytes >= 0) process.samples.add(r, most);
  }

  void operator()(spool::Thread&& r) const { file.threads[r.id].record = r; }
  void operator()(spool::ThreadSample&& r) const {
    SpoolFile::Thread& thread = file.threads[r.thread];
    thread.samples.add({r}, most);
    if (r.last_cpu < 0) return;  // only its last totals: the agent never saw it
    thread.add_state_sample({file.rounds, r.stack, r.mount, r.state, static_cast<uint8_t>(r.flags),
                             false, r.blocked_stack},
                            file.round_stride);
  }
  void operator()(spool::ThreadIo&& r) const {
    SpoolFile::Thread& thread = file.threads[r.thread];
    thread.io = r;
    if (!thread.first_io) thread.first_io = r;
  }
  void operator()(spool::ThreadEnd&& r) const { file.threads[r.thread].end = r; }
  void operator()(spool::Mask&& r) const {
    auto& masks = file.threads[r.thread].masks;
    file.dropped_changes += add_change(masks, std::move(r));
  }
  void operator()(spool::CounterSample&& r) const { file.threads[r.thread].counters.add(r, most); }

  void operator()(spool::MpiStream&& r) const { file.streams[r.id].record = r; }
  void operator()(spool::MpiSite&& r) const { file.streams[r.stream].sites[r.site] = r; }
  void operator()(spool::MpiTotal&& r) const { file.streams[r.stream].totals[r.site] = r; }
  void operator()(spool::MpiMembers&& r) const { file.streams[r.stream].members.push_back(r); }
  void operator()(spool::MpiCalls&& r) const {
    SpoolFile::Stream& stream = file.streams[r.stream];
    stream.add(std::move(r), reading.spill, reading.keeps_calls);
  }
  void operator()(spool::Module&& r) const { file.modules.push_back(std::move(r)); }
  void operator()(spool::Frame&& r) const { file.frames.push_back(std::move(r)); }
  void operator()(spool::Stack&& r) const { file.stacks.push_back(r); }
  void operator()(spool::NativeSamples&& r) const {
    SpoolFile::Thread& thread = file.threads[r.thread];
    thread.add_native(std::move(r), most / 2);
  }
  void operator()(spool::CpuStacks&& r) const {
    constexpr int64_t kLongestPeriodNs = 3600 * kSecond;
    r.gaps.resize(r.stacks.size());
    int64_t time_ns = r.time_ns;
    for (const int64_t gap : r.gaps) time_ns -= gap * r.gap_unit_ns;
    CpuStackSeries& series = file.threads[r.thread].cpu_stacks;
    for (size_t i = 0; i < r.stacks.size(); time_ns += r.gaps[i++] * r.gap_unit_ns) {
      series.add({time_ns, std::clamp<int64_t>(r.period_ns, 1, kLongestPeriodNs),
                  static_cast<int>(r.stacks[i]), r.sees_kernel != 0},
                 2 * most);
    }
  }
  void operator()(spool::WaitBurst&& r) const {
    file.waits.bursts[r.period] = {r.start_ns, r.end_ns};
  }
  void operator()(spool::WaitChannel&& r) const { file.waits.channels[r.id] = r.key; }
  void operator()(spool::Waits&& r) const { file.waits.add(r, file.threads[r.thread].waits); }
  void operator()(spool::CallCounts&& r) const {
    CallCounts counts{r.time_ns};
    std::copy_n(r.calls.begin(), std::min(r.calls.size(), counts.calls.size()),
                counts.calls.begin());
    file.threads[r.thread].call_counts.add(counts, most);
  }
  void operator()(spool::Rebinding&& r) const { add_change(file.rebindings, r); }
  void operator()(spool::Obstacle&& r) const { file.obstacles.push_back(std::move(r)); }
  void operator()(spool::Mount&& r) const { file.mounts.push_back(std::move(r)); }
  void operator()(spool::MemorySample&& r) const {
    (r.cgroup != 0 ? file.cgroups[r.cgroup].memory : file.memory).add(r);
  }
  void operator()(spool::PageSample&& r) const {
    auto& pages = file.processes[r.process].pages;
    pages.add(std::move(r));
  }
  void operator()(spool::NetworkSample&& r) const {
    auto& samples = file.network[r.device];
    samples.add(std::move(r));
  }

  void operator()(spool::ProcessExit&& r) const {
    file.processes[r.process].exit_status = static_cast<int>(r.status);
  }
  void operator()(spool::Interface&& r) const { file.interfaces.push_back(std::move(r)); }
  void operator()(spool::RdmaPort&& r) const { file.ports[{r.device, r.port}].record = r; }
  void operator()(spool::RdmaSample&& r) const { file.ports[{r.device, r.port}].samples.add(r); }
  void operator()(spool::TcpSocket&& r) const { file.sockets[r.id] = r; }
  void operator()(spool::Surroundings&& r) const { file.surroundings[r.id] = r; }
  void operator()(spool::ProcessNamespaces&& r) const { file.processes[r.process].namespaces = r; }
  void operator()(spool::ShmPeak&& r) const { file.shm_peaks[r.shm_device] = r.bytes; }
  void operator()(spool::OpenDevice&& r) const {
    file.processes[r.process].open_devices.push_back(r.device);
  }
  void operator()(spool::Gpu&& r) const { file.gpus[r.index].record = r; }
  void operator()(spool::GpuSample&& r) const { file.gpus[r.index].samples.add(r); }
  void operator()(spool::RankTable&& r) const { file.rank_tables.push_back(std::move(r)); }

  void operator()(spool::Mark&& r) const { file.threads[r.thread].marks.add(r, reading.spill); }
  void operator()(spool::MarkLine&& r) const { file.mark_lines.add(r, reading.spill); }
};

// Returns how many samples a series may have from now on. Short lives stay below that, and so
// whole.
size_t keep_within_budget(SpoolFile& file, size_t budget, size_t most) {
  for (;;) {
    size_t total = 0;
    size_t largest = 0;
    for (const auto& [id, thread] : file.threads) {
      total += thread.samples.size();
      largest = std::max(largest, thread.samples.size());
    }
    if (total <= budget || largest < kLeastSamples) return most;
    most = largest;
    for (auto& [id, thread] : file.threads) {
      // Those of one job have about as many, and would else be thinned one at a time.
      thread.samples.thin(std::max(most * 3 / 4, kLeastSamples));
      thread.counters.thin(most);
      thread.call_counts.thin(most);
    }
  }
}

void thin_waits(SpoolFile& file, size_t sample_budget) {
  std::vector<ThreadWaits*> threads;
  threads.reserve(file.threads.size());
  for (auto& [id, thread] : file.threads) threads.push_back(&thread.waits);
  file.waits.thin(static_cast<size_t>(kWaitsForSample * static_cast<double>(sample_budget)),
                  threads);
}

}  // namespace

void CpuStackSeries::add(CpuStack sample, size_t most) {
  left_out_ns_ += sample.cpu_ns;
  if (left_out_ns_ < least_cpu_ns_) return;
  sample.cpu_ns = std::exchange(left_out_ns_, 0);
  if (!samples_.empty()) sample.time_ns = std::max(sample.time_ns, samples_.back().time_ns);
  samples_.push_back(sample);
  if (samples_.size() < most) return;
  int64_t total_ns = 0;
  for (const CpuStack& each : samples_) total_ns += each.cpu_ns;
  least_cpu_ns_ = total_ns / static_cast<int64_t>(most * 2 / 3) + 1;
  for (const CpuStack& each : std::exchange(samples_, {})) add(each, SIZE_MAX);
}

// A change shows from the next round that is kept.
void SpoolFile::Thread::add_state_sample(RawStateSample next, int64_t stride) {
  next.round = (next.round + stride - 1) / stride * stride;
  if (!state_samples.empty() && state_samples.back().round == next.round) state_samples.pop_back();
  const auto looks = [](const RawStateSample& each) {
    return std::tie(each.stack, each.mount, each.state, each.flags, each.is_absent,
                    each.blocked_stack);
  };
  if (state_samples.empty() || looks(state_samples.back()) != looks(next))
    state_samples.push_back(next);
}

// Two spans become one, with every other sample.
void SpoolFile::Thread::add_native(spool::NativeSamples next, size_t most) {
  native.push_back(std::move(next));
  if (native.size() < most || native.size() % 2 != 0) return;
  for (size_t i = 0; i < native.size() / 2; ++i) {
    spool::NativeSamples both{.time_ns = native[2 * i + 1].time_ns};
    double cpu_ns = 0;
    size_t count = 0;
    for (const spool::NativeSamples* span : {&native[2 * i], &native[2 * i + 1]}) {
      cpu_ns += static_cast<double>(span->period_ns) * static_cast<double>(span->frames.size());
      for (const int64_t frame : span->frames) {
        if (count++ % 2 == 0) both.frames.push_back(frame);
      }
    }
    both.period_ns =
        std::llround(cpu_ns / static_cast<double>(std::max<size_t>(both.frames.size(), 1)));
    native[i] = std::move(both);
  }
  native.resize(native.size() / 2);
}

void SpoolFile::Stream::add(spool::MpiCalls calls, const std::shared_ptr<Spill>& spill,
                            bool keeps) {
  ++size.blocks;
  size.events += std::clamp<int64_t>(calls.events, 0, mpi::kMostBlockEvents);
  size.bytes += std::ssize(calls.data);
  keeps ? blocks.add(std::move(calls), spill) : blocks.note_folds(calls);
}

SpoolFile read_spool_file(std::string_view bytes, const Reading& reading) {
  SpoolFile file;
  Collector collector{file, reading, kMostSamples};
  ShortLives short_lives(file, reading);
  size_t events = 0;
  size_t unchecked = 0;
  const auto visit = [&](spool::Record&& record) {
    if (const auto* calls = std::get_if<spool::MpiCalls>(&record))
      events += std::clamp<int64_t>(calls->events, 0, mpi::kMostBlockEvents);
    if (events > kEventsAlwaysAllowed + kMostEventsInByte * bytes.size())
      refuse("more MPI calls than its bytes can hold");
    keep_harmless(record, [&](std::string_view word) { return reading.placeholders.of(word); });
    if (short_lives.admit(record)) std::visit(collector, std::move(record));
    if (std::max({file.processes.size(), file.threads.size(), file.streams.size()}) > kMostLives)
      refuse(kTooManyLives);
    if (++unchecked < reading.sample_budget / 4 + 4 * file.threads.size()) return;
    unchecked = 0;
    collector.most = keep_within_budget(file, reading.sample_budget, collector.most);
  };
  file.damage = spool::read_blocks(bytes, visit, reading.passed);
  file.bytes = std::ssize(bytes);
  short_lives.finish();
  thin_waits(file, reading.sample_budget);
  for (auto& [id, stream] : file.streams) stream.blocks.close();
  for (auto& [id, thread] : file.threads) thread.marks.close();
  file.mark_lines.close();
  return file;
}

}  // namespace perfwrap::ingest
