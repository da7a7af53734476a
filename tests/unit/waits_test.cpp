// Made-up MPI calls on made-up clocks, whose true waits are known to the nanosecond.
#include <gtest/gtest.h>

#include <random>

#include "schemas/call_block.h"
#include "tests/unit/scene.h"

namespace perfwrap::model {
namespace {

using mpi::Event;
using mpi::EventKind;

enum Site : uint8_t { kBarrier = 1, kSend, kReceive };

// Each rank has an agent of its own, whose clock shows the true time t as offset + t * (1 + drift).
class Job {
 public:
  explicit Job(std::vector<std::pair<int64_t, double>> clocks, bool one_agent = false)
      : clocks_(std::move(clocks)), writers_(clocks_.size()) {
    scene_.add_ranks(count_of(clocks_), {1});
    Recording& recording = scene_.recording;
    for (int rank = 0; rank < count_of(clocks_); ++rank) {
      recording.processes[rank + 1].world_size = count_of(clocks_);
      recording.processes[rank + 1].agent = one_agent ? 0 : rank;
      if (rank > 0 && !one_agent)
        recording.agents.push_back({.node = 0, .clock = {.reference = rank}});
      MpiStream& stream =
          recording.streams.emplace_back(MpiStream{rank + 1, {.decodes_arguments = 1}});
      stream.members = {{0, 1, count_of(clocks_), 0, 1, count_of(clocks_)}};
      for (const auto& [site, name] :
           {std::pair{kBarrier, "MPI_Barrier"}, {kSend, "MPI_Send"}, {kReceive, "MPI_Recv"}})
        stream.sites[site].site.function = name;
    }
  }

  void call(int rank, Site site, int64_t start_ns, int64_t end_ns, int peer, int tag) {
    add(rank, Event::make(EventKind::Call, shown(rank, start_ns),
                          shown(rank, end_ns) - shown(rank, start_ns), site, 8, 1, peer, tag));
  }
  void start_persistent_send(int rank, int64_t start_ns, int64_t end_ns, int peer) {
    writers_[rank].add(
        std::array{Event::make(EventKind::Sent, start_ns, 0, kSend, 8, 1, peer, 0),
                   Event::make(EventKind::Call, start_ns, end_ns - start_ns, kSend, 0, 0, -1, 0)});
  }
  void fold(int rank, int64_t start_ns, int64_t end_ns) {
    add(rank, Event::fold(shown(rank, start_ns), shown(rank, end_ns), 1, 100));
  }

  Recording finish() {
    for (size_t rank = 0; rank < writers_.size(); ++rank) {
      spool::MpiCalls block{.start_ns = static_cast<int64_t>(writers_[rank].origin()),
                            .tick_fs = 1'000'000,
                            .events = writers_[rank].events(),
                            .folded_calls = writers_[rank].folded_calls()};
      block.data = writers_[rank].finish();
      CallBlocks& blocks = scene_.recording.streams[rank].blocks = {};
      blocks.add(block);
      blocks.close();
    }
    return scene_.finish();
  }

 private:
  [[nodiscard]] int64_t shown(int rank, int64_t time_ns) const {
    return clocks_[rank].first + time_ns +
           static_cast<int64_t>(clocks_[rank].second * static_cast<double>(time_ns));
  }
  void add(int rank, const Event& event) { writers_[rank].add(std::array{event}); }

  std::vector<std::pair<int64_t, double>> clocks_;
  std::vector<mpi::CallBlockWriter> writers_;
  Scene scene_{8};
};

double waited_s(const Model& model, int rank, int for_rank) {
  const auto found = model.mpi.links.find({for_rank + 1, rank + 1});
  return found != model.mpi.links.end() ? found->second.waited_s : 0;
}

// 900 barriers that take 50 µs, give or take 10, to which rank 2 comes late.
Recording barriers(int64_t late_ns) {
  std::mt19937 random(1);
  Job job({{0, 0}, {700 * kMillisecond, 300e-6}, {40 * kMillisecond, -150e-6}});
  for (int step = 0; step < 900; ++step) {
    const int64_t last_ns = (step + 1) * 10 * kMillisecond;
    for (int rank = 0; rank < 3; ++rank) {
      job.call(rank, kBarrier, last_ns - (rank == 2 ? 0 : late_ns),
               last_ns + 40'000 + static_cast<int64_t>(random() % 20'000), -1, step);
    }
  }
  return job.finish();
}

TEST(Clocks, OffsetAndDriftComeFromTheCollectives) {
  const Model model(barriers(kMillisecond));
  const Agent::Clock& clock = model.recording.agents[1].clock;
  EXPECT_NEAR(clock.offset_ns, -700e6 / (1 + 300e-6), 10'000);
  EXPECT_NEAR(clock.drift, -300e-6, 2e-6);
  EXPECT_LT(clock.error_ns, 100'000);
  EXPECT_NEAR(waited_s(model, 0, 2), 0.9, 0.01);
  EXPECT_NEAR(waited_s(model, 1, 2), 0.9, 0.01);
  EXPECT_EQ(model.mpi.ranks.at(2).caused_s, 0);
}

TEST(Clocks, ANodesDevicesAndSocketsMoveWithIt) {
  Recording recording = barriers(kMillisecond);
  const int64_t shown_ns = 40 * kMillisecond;  // by the node's last agent, at the start
  recording.nodes[0].gpus[0].samples = {{.time_ns = shown_ns}};
  recording.nodes[0].ports[{"mlx", 1}].samples = {{.time_ns = shown_ns}};
  recording.sockets = {{.process = 3, .peer_process = kNone, .time_ns = shown_ns}};
  const Model model(std::move(recording));
  const Node& node = model.recording.nodes[0];
  EXPECT_NEAR(node.gpus.at(0).samples[0].time_ns, 0, 10'000);
  EXPECT_NEAR(node.ports.begin()->second.samples[0].time_ns, 0, 10'000);
  EXPECT_NEAR(model.recording.sockets[0].time_ns, 0, 10'000);
}

TEST(Matching, AFunctionOfALaterVersionMaySend) {
  Job job({{0, 0}, {0, 0}}, true);
  job.start_persistent_send(1, kSecond, kSecond + 1000, 0);
  job.call(0, kReceive, 0, kSecond + 5000, 1, 0);
  Recording recording = job.finish();
  recording.streams[1].sites[kSend].site.function = "MPI_Send_anew";
  EXPECT_NEAR(waited_s(Model(std::move(recording)), 0, 1), 1, 1e-3);
}

TEST(Clocks, NobodyIsBlamedForLessThanTheError) {
  EXPECT_TRUE(Model(barriers(20'000)).mpi.links.empty());
}

TEST(Clocks, MessagesOneWayRelateNothing) {
  Job job({{0, 0}, {500 * kMillisecond, 0}});
  job.call(1, kSend, kSecond, kSecond + 1000, 0, 0);
  job.call(0, kReceive, 2 * kSecond / 3, 2 * kSecond, 1, 0);
  const Model model(job.finish());
  EXPECT_EQ(waited_s(model, 0, 1), 0);
  EXPECT_NEAR(model.mpi.ranks.at(1).total.unsplit_s, 4.0 / 3, 1e-6);
}

TEST(Matching, MessagesGoByTheirTagsAndOrder) {
  Job job({{0, 0}, {0, 0}}, true);
  job.call(1, kSend, 1 * kSecond, 1 * kSecond + 1000, 0, 7);
  job.call(1, kSend, 3 * kSecond, 3 * kSecond + 1000, 0, 8);
  job.call(1, kSend, 6 * kSecond, 6 * kSecond + 1000, 0, 7);
  job.call(0, kReceive, 2 * kSecond, 3 * kSecond + 5000, 1, 8);
  job.call(0, kReceive, 4 * kSecond, 4 * kSecond + 5000, 1, 7);
  job.call(0, kReceive, 5 * kSecond, 7 * kSecond, 1, 7);
  const Model model(job.finish());
  EXPECT_NEAR(waited_s(model, 0, 1), 2, 1e-6);
  EXPECT_NEAR(model.mpi.ranks.at(1).total.transfer_s, 1, 1e-4);
}

TEST(Matching, RecoversAfterEitherSideFolded) {
  for (const int folding : {0, 1}) {
    Job job({{0, 0}, {0, 0}}, true);
    for (int step = 1; step <= 8; ++step) {
      const int64_t sent_ns = step * kSecond;
      const bool folds = step == 3;
      folds&& folding == 1 ? job.fold(1, sent_ns, sent_ns + 1000)
                           : job.call(1, kSend, sent_ns, sent_ns + 1000, 0, 0);
      const int64_t start_ns = folds ? sent_ns + 4000 : sent_ns - kSecond / 2;
      folds&& folding == 0 ? job.fold(0, start_ns, sent_ns + 5000)
                           : job.call(0, kReceive, start_ns, sent_ns + 5000, 1, 0);
    }
    EXPECT_NEAR(waited_s(Model(job.finish()), 0, 1), 3.5, 1e-6) << folding;
  }
}

TEST(Matching, WorkersThatWaitForTheirHubAreNoImbalance) {
  Job job({{0, 0}, {0, 0}, {0, 0}, {0, 0}}, true);
  for (int64_t now_ns = 0; now_ns < 10 * kSecond; now_ns += 10 * kMillisecond) {
    for (const int worker : {1, 2, 3}) {
      job.call(0, kSend, now_ns + 8 * kMillisecond + worker * 100,
               now_ns + 8 * kMillisecond + worker * 100 + 50, worker, 0);
      job.call(worker, kReceive, now_ns + 1, now_ns + 8 * kMillisecond + 1000, 0, 0);
    }
  }
  const Model model(job.finish());
  ASSERT_EQ(model.roles.list.size(), 2U);
  EXPECT_EQ((std::set{model.roles.list[0].size(), model.roles.list[1].size()}), (std::set{1, 3}));
  EXPECT_NEAR(waited_s(model, 1, 0), 8, 0.1);
}

// Such as a job that writes a dump in half of each cycle, with a whole number of cycles a burst.
TEST(Waits, BurstsDoNotLockOnToAJobsCycle) {
  constexpr int64_t kBursts = 48, kPeriodNs = 120'000'000;
  const std::vector<TimeSpan> bursts = spread_bursts(kBursts * kPeriodNs, kPeriodNs, 0.001);
  ASSERT_EQ(count_of(bursts), kBursts);
  for (const int64_t cycles : {1, 2, 3, 4, 5, 6, 8, 10, 12}) {
    const auto in_first_half = std::ranges::count_if(bursts, [&](const TimeSpan& burst) {
      return 2 * (burst.start_ns % (kPeriodNs / cycles)) < kPeriodNs / cycles;
    });
    EXPECT_NEAR(static_cast<double>(in_first_half) / kBursts, 0.5, 0.1) << cycles;
  }
}

}  // namespace
}  // namespace perfwrap::model
