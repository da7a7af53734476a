// Made-up counters and pages, since the machines at hand have neither a PMU nor two sockets.
#include <gtest/gtest.h>

#include "tests/unit/scene.h"

namespace perfwrap {
namespace {

struct Rates {
  double ipc = 0, misses = 0;  // in 1,000 instructions
};

// Four workers run for `crowded_s`, and then the first goes on alone.
Verdict with_counters(Rates crowded, Rates alone, int crowded_s = 8) {
  Scene scene(4);
  scene.add_workers(4, {1});
  for (int index = 1; index <= 4; ++index) {
    Thread& thread = scene.recording.threads[index];
    if (index > 1) thread.samples.resize(crowded_s + 1);
    thread.counter_events = {"PAPI_TOT_CYC", "PAPI_TOT_INS", "PAPI_L3_TCM"};
    spool::Numbers totals(3);
    for (int second = 0; second < count_of(thread.samples); ++second) {
      thread.counter_samples.push_back({0, second * kSecond, second * kSecond, totals});
      const Rates rates = second < crowded_s ? crowded : alone;
      totals = {totals[0] + kSecond, totals[1] + static_cast<int64_t>(rates.ipc * 1e9),
                totals[2] + static_cast<int64_t>(rates.ipc * 1e6 * rates.misses)};
    }
  }
  return judged(scene);
}

bool is_judged(const Verdict& verdict, const std::string& rule) {
  return std::none_of(verdict.not_judged.begin(), verdict.not_judged.end(),
                      [&](const NotJudged& each) { return each.rule == rule; });
}

TEST(MemoryContention, TheSameThreadIsHalfAsFastInACrowd) {
  const Verdict verdict = with_counters({0.6, 20}, {1.2, 15});
  ASSERT_EQ(rules_of(verdict.findings).at(0), "memory-contention");
  EXPECT_NEAR(*verdict.findings[0].lost_s, 4, 0.1);
  EXPECT_EQ(verdict.findings[0].summary.plain(),
            "Each worker runs 2.0x slower when 4 of them share the caches and memory than when 1 "
            "runs alone.");
}

TEST(MemoryContention, NearMissesAreClear) {
  for (const auto& [crowded, alone] : {std::pair<Rates, Rates>{{0.6, 20}, {0.62, 20}},
                                       {{1, 0.1}, {2, 0.1}},
                                       {{0.6, 3}, {1.2, 20}}}) {
    const Verdict verdict = with_counters(crowded, alone);
    EXPECT_FALSE(verdict.lost_s.contains("memory-contention"));
    EXPECT_TRUE(is_judged(verdict, "memory-contention"));
  }
}

TEST(MemoryContention, NeedsLikeWorkToCompareWith) {
  EXPECT_FALSE(is_judged(with_counters({0.6, 20}, {}, 10), "memory-contention"));
  EXPECT_FALSE(is_judged(with_counters({0.6, 20}, {2.5, 0.5}), "memory-contention"));
}

// One process whose threads run on these CPUs, of which 0 and 1 are one NUMA node, and 2 and 3
// another.
Strings with_pages(const std::vector<int>& cpus, const spool::Numbers& pages, double busy = 1,
                   int sockets = 2) {
  Scene scene(4);
  for (Cpu& cpu : scene.recording.nodes[0].cpus)
    cpu = {cpu.id, cpu.core, cpu.id / 2 % sockets, cpu.id / 2};
  for (const int cpu : cpus) {
    const int thread = scene.add_thread(0, "libpool.so", {busy, 0, std::to_string(cpu)});
    for (spool::ThreadSample& sample : scene.recording.threads[thread].samples)
      sample.last_cpu = cpu;
  }
  scene.recording.processes[0].page_samples = {{0, 0, pages}};
  Strings rules = rules_of(judged(scene).findings);
  std::erase(rules, "idle-cores");
  return rules;
}

TEST(RemoteMemory, PagesThatOneThreadWroteForThreadsOnBothSockets) {
  EXPECT_EQ(with_pages({0, 1, 2, 3}, {500, 0}), Strings{"remote-memory"});
}

TEST(RemoteMemory, NearMissesAreClear) {
  EXPECT_EQ(with_pages({0, 1, 2, 3}, {250, 250}), Strings{});
  EXPECT_EQ(with_pages({2, 3}, {100, 400}), Strings{});
  EXPECT_EQ(with_pages({2, 3}, {250, 250}), Strings{}) << "interleaved";
  EXPECT_EQ(with_pages({2, 3}, {500, 0}, 1, 1), Strings{}) << "one socket";
  EXPECT_EQ(with_pages({2, 3}, {5, 0}), Strings{}) << "too few pages to tell";
  EXPECT_EQ(with_pages({2, 3}, {500, 0}, 0.1), Strings{}) << "it hardly computes";
}

TEST(MemoryPressure, AnotherJobsKillIsNotOurs) {
  Scene scene(2);
  scene.add_workers(2, {1});
  scene.recording.nodes[0].description.memory_bytes = int64_t{64} << 30;
  scene.recording.agents[0].memory_samples = {
      {0, 0, 0, 0}, {0, 9 * kSecond, 0, 0}, {0, 10 * kSecond, 1, 500}};
  scene.recording.processes[1].totals.peak_memory_bytes = 100 << 20;
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
  scene.recording.processes[1].totals.peak_memory_bytes = int64_t{40} << 30;
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"memory-pressure"});
}

TEST(MemoryPressure, StreamingFilesThroughAFullCacheIsSlowIo) {
  Scene scene(2);
  scene.add_workers(2, {0.5, 0, "", 0, spool::State::OnStorage});
  scene.recording.agents[0].memory_samples = {{0, 0, 0, 0}, {0, 10 * kSecond, 0, 5000}};
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"slow-io"});
  for (spool::ThreadSample& sample : scene.recording.threads[1].samples)
    sample.major_faults = sample.time_ns / kMillisecond;
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"memory-pressure"});
}

}  // namespace
}  // namespace perfwrap
