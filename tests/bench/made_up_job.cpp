#include "tests/bench/made_up_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "schemas/call_block.h"
#include "tests/bench/made_up_spool.h"

namespace perfwrap {
namespace {

using made_up::noise;

enum Site : uint8_t { kSend = 1, kReceive, kReduce };
constexpr std::array<const char*, 4> kFunctions = {"", "MPI_Send", "MPI_Recv", "MPI_Allreduce"};
constexpr std::array<const char*, 3> kHotSpots = {"step", "forces", "neighbours"};
constexpr int64_t kRoundNs = 900 * kMillisecond;
constexpr int64_t kMessageBytes = 2048;

class Schedule {
 public:
  explicit Schedule(const MadeUpJob& job)
      : job_(job),
        steps_(std::max<int64_t>(job.calls / 3 / job.ranks(), 2)),
        work_ns_(static_cast<double>(job.seconds * kSecond) / static_cast<double>(steps_) / 1.8) {
    for (int64_t step = 0; step < steps_; ++step) {
      int64_t last_ns = 0;
      for (int rank = 0; rank < job.ranks(); ++rank)
        last_ns = std::max(last_ns, computed_ns(rank, step));
      starts_ns_.push_back(last_ns + 4 * quick_ns() + static_cast<int64_t>(work_ns_ / 20));
    }
  }

  [[nodiscard]] int64_t steps() const { return steps_; }
  [[nodiscard]] int64_t start_ns(int64_t step) const { return starts_ns_[step]; }
  [[nodiscard]] int64_t quick_ns() const { return static_cast<int64_t>(work_ns_ / 400) + 100; }
  [[nodiscard]] int64_t computed_ns(int rank, int64_t step) const {
    const bool is_slow = rank == job_.slow_rank() && 2 * step >= steps_;
    return starts_ns_[step] +
           static_cast<int64_t>(work_ns_ * ((is_slow ? 2.4 : 1) + 0.05 * noise(rank, step)));
  }

 private:
  MadeUpJob job_;
  int64_t steps_;
  double work_ns_;
  std::vector<int64_t> starts_ns_ = {kMillisecond};
};

class NodeWriter {
 public:
  NodeWriter(const MadeUpJob& job, const Schedule& schedule, int node, const std::string& folder)
      : job_(job),
        schedule_(schedule),
        node_(node),
        out_(folder, fmt::format("node{:03}{}", node, spool::kExtension)),
        ranks_(job.ranks_on_node) {}

  void write(int64_t wall_ns) {
    describe();
    int64_t step = 0;
    for (int64_t now_ns = 0; step < schedule_.steps();) {
      const int64_t first = step;
      while (step < schedule_.steps() && schedule_.start_ns(step) < now_ns + kRoundNs) ++step;
      now_ns = schedule_.start_ns(step);
      spool::CpuSample cpus{now_ns};
      for (int index = 0; index < job_.ranks_on_node; ++index) {
        add_calls(index, first, step);
        add_samples(index, now_ns);
        cpus.cpus.push_back(index);
      }
      cpus.idle_ms = cpus.taken_ms = spool::Numbers(cpus.cpus.size());
      if (first == 0) out_.add(spool::CpuSample{0, 0, cpus.cpus, cpus.idle_ms, cpus.taken_ms});
      out_.add(cpus);
      out_.add(spool::NetworkSample{"ib0", now_ns, step * kMessageBytes, step * kMessageBytes});
      out_.flush();
    }
    for (int index = 0; index < job_.ranks_on_node; ++index) {
      for (const Site site : {kSend, kReceive, kReduce}) {
        const int64_t calls = schedule_.steps();
        out_.add(spool::MpiTotal{index + 1, site, calls, ranks_[index].site_ns[site],
                                 calls * (site == kReduce ? 8 : kMessageBytes)});
      }
      out_.add(spool::ThreadEnd{index + 1, wall_ns, 1});
    }
    out_.add(spool::Checkpoint{wall_ns, 0, 1});
    out_.flush();
  }

 private:
  struct Rank {
    std::array<int64_t, 4> site_ns{};
  };

  [[nodiscard]] int rank_of(int index) const { return node_ * job_.ranks_on_node + index; }

  void describe() {
    const int count = job_.ranks_on_node;
    spool::Node node{.host = fmt::format("node{:03}", node_),
                     .allowed_cpus = fmt::format("0-{}", count - 1),
                     .local = node_ == 0 ? 1 : 0,
                     .epoch_ns = made_up::kEpochNs,
                     .has_queue_times = 1};
    for (int cpu = 0; cpu < count; ++cpu) {
      node.cpus.push_back(cpu);
      node.cores.push_back(cpu);
      node.packages.push_back(2 * cpu / count);
      node.numa_nodes.push_back(4 * cpu / count);
    }
    out_.add(node);
    out_.add(spool::Counters{{"PAPI_TOT_CYC", "PAPI_TOT_INS", "PAPI_L3_TCM"}});
    for (int64_t id = 1; id <= std::ssize(kHotSpots); ++id) {
      out_.add(spool::Frame{id, kHotSpots[id - 1], "simulate.py", 10 * id, 0, 0, 10 * id});
      out_.add(spool::Stack{id, id > 1 ? 1 : 0, id});
    }
    for (int id = 1; id <= count; ++id) {
      out_.add(spool::Process{id, 1000 + id, 1});
      out_.add(spool::Program{id, 0, "/usr/bin/simulate", {"simulate"}, {}, 0, 1});
      out_.add(spool::Thread{id, id, 1000 + id, 0, 0, "simulate"});
      out_.add(spool::Mask{id, 0, std::to_string(id - 1)});
      out_.add(spool::MpiStream{id, id, rank_of(id - 1), job_.ranks(), "made up", 1});
      out_.add(spool::MpiMembers{id, 1, job_.ranks(), 0, 1, job_.ranks()});
      for (const Site site : {kSend, kReceive, kReduce})
        out_.add(spool::MpiSite{id, site, kFunctions[site], "/usr/bin/simulate", 4096 * site});
    }
  }

  void add_calls(int index, int64_t first_step, int64_t end_step) {
    const int rank = rank_of(index);
    const int left = (rank + job_.ranks() - 1) % job_.ranks();
    mpi::CallBlockWriter block;
    for (int64_t step = first_step; step < end_step; ++step) {
      int64_t now_ns = schedule_.computed_ns(rank, step);
      const auto call = [&](Site site, int64_t end_ns, int peer, int64_t tag) {
        block.add(std::array{mpi::Event::make(mpi::EventKind::Call, now_ns, end_ns - now_ns, site,
                                              site == kReduce ? 8 : kMessageBytes, 1, peer,
                                              static_cast<int32_t>(tag))});
        ranks_[index].site_ns[site] += end_ns - now_ns;
        now_ns = end_ns + 50;
      };
      const int64_t quick_ns = schedule_.quick_ns();
      call(kSend, now_ns + std::min<int64_t>(quick_ns, 3000), (rank + 1) % job_.ranks(), 0);
      call(kReceive, std::max(now_ns, schedule_.computed_ns(left, step)) + quick_ns, left, 0);
      call(kReduce, schedule_.start_ns(step + 1), mpi::kNoPeer, step);
    }
    spool::MpiCalls calls{index + 1, static_cast<int64_t>(block.origin()), 1'000'000,
                          block.events(), block.unfolded_calls()};
    calls.data = block.finish();
    out_.add(calls);
  }

  void add_samples(int index, int64_t now_ns) {
    const int id = index + 1;
    const auto& site_ns = ranks_[index].site_ns;
    const int64_t mpi_ns = site_ns[kSend] + site_ns[kReceive] + site_ns[kReduce];
    out_.add(spool::ThreadSample{
        .thread = id,
        .time_ns = now_ns,
        .cpu_ns = now_ns,
        .slices = now_ns / kSecond + 1,
        .mpi_ns = mpi_ns,
        .last_cpu = index,
        .state = spool::State::Runnable,
        .stack = 1 + static_cast<int64_t>(noise(rank_of(index), now_ns) * kHotSpots.size())});
    out_.add(spool::ProcessSample{id, now_ns, (200 << 20) + now_ns / 4000});
    out_.add(spool::CounterSample{
        id, now_ns, now_ns, {3 * now_ns, 5 * now_ns - 3 * mpi_ns, now_ns / 900}});
  }

  const MadeUpJob& job_;
  const Schedule& schedule_;
  int node_;
  made_up::SpoolWriter out_;
  std::vector<Rank> ranks_;
};

}  // namespace

void MadeUpJob::write(const std::string& folder) const {
  const Schedule schedule(*this);
  const int64_t wall_ns = schedule.start_ns(schedule.steps());
  made_up::write_launch(folder, {"srun", "./simulate"}, wall_ns, max_size_bytes);
  for (int node = 0; node < nodes; ++node) NodeWriter(*this, schedule, node, folder).write(wall_ns);
}

}  // namespace perfwrap
