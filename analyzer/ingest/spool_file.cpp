#include "analyzer/ingest/spool_file.h"

#include <algorithm>

namespace perfwrap::ingest {
namespace {

// Later records replace or extend earlier ones.
struct Collector {
  SpoolFile& file;

  void operator()(spool::Launch&& r) const { file.launch = std::move(r); }
  void operator()(spool::LaunchEnd&& r) const { file.end = r; }
  void operator()(spool::Node&& r) const { file.node = std::move(r); }
  void operator()(spool::Probe&& r) const { file.probe = r; }
  void operator()(spool::Counters&& r) const { file.counters = std::move(r); }
  void operator()(spool::Checkpoint&& r) const { file.checkpoint = r; }
  void operator()(spool::Neighbour&& r) const { file.neighbours.push_back(std::move(r)); }
  void operator()(spool::Loss&& r) const { file.losses[r.what] = r.count; }
  void operator()(spool::CpuSample&& r) const {
    if (r.idle_ms.size() == r.cpus.size() && r.taken_ms.size() == r.cpus.size()) {
      file.cpu_samples.add(std::move(r));
    }
  }

  void operator()(spool::Cgroup&& r) const { file.cgroups[r.id].record = r; }
  void operator()(spool::CgroupSample&& r) const { file.cgroups[r.cgroup].samples.add(r); }
  void operator()(spool::CgroupMember&& r) const {
    file.processes[r.process].cgroups.push_back(r.cgroup);
  }

  void operator()(spool::Process&& r) const { file.processes[r.id].record = r; }
  void operator()(spool::Program&& r) const { file.processes[r.process].programs.push_back(r); }
  void operator()(spool::ProcessSample&& r) const {
    SpoolFile::Process& process = file.processes[r.process];
    for (auto total : {&spool::ProcessSample::peak_memory_bytes, &spool::ProcessSample::cpu_ns,
                       &spool::ProcessSample::children_cpu_ns}) {
      process.totals.*total = std::max(process.totals.*total, r.*total);
    }
    if (r.memory_bytes >= 0) process.samples.add(r);
  }

  void operator()(spool::Thread&& r) const { file.threads[r.id].record = r; }
  void operator()(spool::ThreadSample&& r) const { file.threads[r.thread].samples.add(r); }
  void operator()(spool::ThreadIo&& r) const { file.threads[r.thread].io = r; }
  void operator()(spool::ThreadEnd&& r) const { file.threads[r.thread].end = r; }
  void operator()(spool::Mask&& r) const { file.threads[r.thread].masks.push_back(r); }
  void operator()(spool::CounterSample&& r) const { file.threads[r.thread].counters.add(r); }

  void operator()(spool::MpiStream&& r) const { file.streams[r.id].record = r; }
  void operator()(spool::MpiSite&& r) const { file.streams[r.stream].sites[r.site] = r; }
  void operator()(spool::MpiTotal&& r) const { file.streams[r.stream].totals[r.site] = r; }
  void operator()(spool::MpiMembers&& r) const { file.streams[r.stream].members.push_back(r); }
  void operator()(spool::MpiCalls&& /*calls*/) const {}
};

}  // namespace

SpoolFile read_spool_file(std::string_view bytes) {
  SpoolFile file;
  file.damage = spool::read_blocks(
      bytes, [&](spool::Record&& record) { std::visit(Collector{file}, std::move(record)); });
  return file;
}

void read_calls(std::string_view bytes, const std::function<void(spool::MpiCalls&)>& visit) {
  spool::read_blocks(bytes, [&](spool::Record&& record) {
    if (auto* calls = std::get_if<spool::MpiCalls>(&record)) visit(*calls);
  });
}

}  // namespace perfwrap::ingest
