// What the analyzer stores for the viewer.
#include <gtest/gtest.h>

#include "analyzer/site/network.h"
#include "preload/agent/network.h"
#include "report/timeline/bins.h"
#include "report/timeline/packing.h"
#include "report/timeline/track.h"
#include "report/write/cut_stretches.h"
#include "tests/unit/scene.h"

namespace perfwrap::timeline {
namespace {

const std::vector<Call> kSomeCalls = {
    {.start_ns = 5,
     .end_ns = 900,
     .waited_ns = 700,
     .bytes = 1LL << 35,
     .site = 3,
     .late = 7,
     .peer = 0},
    {.start_ns = 900, .end_ns = 900, .site = 0, .unsplit = true},
    {.start_ns = 1000, .end_ns = 9000, .folded_calls = 120, .folded_ns = 4000},
    {.start_ns = 1LL << 50, .end_ns = (1LL << 50) + 1, .site = 1, .unfinished = true}};

Stretch stretch_of(int64_t start_ns, int64_t end_ns, const std::map<model::State, float>& shares) {
  Stretch stretch{.start_ns = start_ns, .end_ns = end_ns, .cpu = 3};
  for (const auto& [state, share] : shares) stretch.shares[state] = share;
  return stretch;
}

TEST(TimelineFormats, CallsComeBackAsTheyWere) {
  EXPECT_EQ(unpack_calls(pack_calls(kSomeCalls), 0), kSomeCalls);
  const CallTotals totals = unpack_totals(pack_totals(kSomeCalls));
  EXPECT_EQ(totals.at(3).waited_ns, 700);
  EXPECT_EQ(totals.at(kFoldedSite).calls, 120);
  EXPECT_EQ(totals.at(kFoldedSite).time_ns, 4000);
}

TEST(TimelineFormats, ABlobThatIsCutAnywhereIsRefused) {
  Bins bins(TileId{4, 0});
  const Stretches stretches = {
      stretch_of(0, 4000, {{model::kWorking, 0.5F}, {model::kAsleep, 0.5F}})};
  bins.add_stretches(stretches);
  Track track(kSecond);
  track.add(0, kSecond / 2, 7);
  const std::vector<std::pair<std::string, std::function<void(std::string_view)>>> formats = {
      {pack_calls(kSomeCalls), [](auto blob) { unpack_calls(blob, 0); }},
      {pack_totals(kSomeCalls), [](auto blob) { unpack_totals(blob); }},
      {pack_stretches(stretches), [](auto blob) { unpack_stretches(blob); }},
      {bins.pack(0),
       [](auto blob) {
         Bins::unpack(blob, {4, 0});
       }},
      {track.pack(), [](auto blob) { Track::unpack(blob, kSecond); }}};
  for (const auto& [blob, unpack] : formats) {
    EXPECT_NO_THROW(unpack(blob));
    const std::string plain = decompress(blob).value();
    for (size_t size = 0; size < blob.size(); ++size)
      EXPECT_THROW(unpack(blob.substr(0, size)), Error);
    for (size_t size = 0; size < plain.size(); size += 1 + size / 16)
      EXPECT_THROW(unpack(compress(plain.substr(0, size))), Error);
  }
}

TEST(TimelineBins, ACallHoldsTheMpiTimeAndThenTheQueue) {
  Stretches stretches = {stretch_of(
      0, 1024, {{model::kWorking, 0.5F}, {model::kInMpi, 0.125F}, {model::kBehindOwn, 0.375F}})};
  const std::vector<Call> calls = {{.start_ns = 512, .end_ns = 768, .waited_ns = 128, .site = 0}};
  cover(stretches, calls);
  Bins bins(7, 0, 1024);
  bins.add_stretches(stretches);
  bins.add_calls(stretches, calls);
  EXPECT_NEAR(bins.at(0, model::kWorkingBand), 2.0 / 3, 1e-6);
  EXPECT_NEAR(bins.at(0, model::kMpiBand), 0, 1e-6);
  EXPECT_NEAR(bins.at(4, kLateChannel), 0.5, 1e-6);
  EXPECT_NEAR(bins.at(4, model::kWorkingBand), 0, 1e-6);
  EXPECT_NEAR(bins.at(5, model::kMpiBand), 0.5, 1e-6);
  EXPECT_NEAR(bins.at(5, model::kQueuedBand), 0.5, 1e-6);
  EXPECT_NEAR(stretches[0].late(), 0.0625, 1e-6);
}

TEST(TimelineCut, AStretchRunsFromOneSampleToTheNextWhateverTheWindows) {
  Scene scene(2);
  scene.add_ranks(1, {1, 0, "1", 0.25});
  const Stretches stretches = cut_stretches(model::Model(scene.finish()), 1);
  ASSERT_EQ(stretches.size(), Scene::kSeconds);
  for (const Stretch& stretch : stretches) {
    EXPECT_EQ(stretch.end_ns - stretch.start_ns, kSecond);
    EXPECT_NEAR(stretch.shares[model::kInMpi], 0.25, 1e-5);
    EXPECT_EQ(stretch.cpu, 1);
  }
}

TEST(FindingFocus, NamesOnlyTheWorkersThatSuffer) {
  Scene scene(5);
  scene.add_workers(4, {0.25, 0.75, "0"});
  scene.add_workers(1, {0.3, 0, "1"});
  const Verdict verdict = judged(scene);
  ASSERT_EQ(verdict.findings.at(0).rule, "binding");
  EXPECT_EQ(verdict.findings[0].focus.threads, (std::vector{1, 2, 3, 4}));
  EXPECT_FALSE(verdict.findings[0].focus.span);
}

TEST(NetworkSamples, AreReadFromTheKernelsTable) {
  const auto samples = agent::parse_interfaces(
      "Inter-|   Receive                            |  Transmit\n"
      " face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets\n"
      "    lo:     100       2    0    0    0     0          0         0      200       2 0 0 0 0 "
      "0 0\n"
      "   ib0:98765432109876 9    0    0    0     0          0         0        7       1 0 0 0 0 "
      "0 0\n"
      "  torn: 5 1\n");
  ASSERT_EQ(samples.size(), 2);
  EXPECT_EQ(samples[0].device, "lo");
  EXPECT_EQ(samples[0].sent_bytes, 200);
  EXPECT_EQ(samples[1].received_bytes, 98765432109876);
}

TEST(NetworkSamples, ThatTwoAgentsSawCountOnce) {
  Scene scene(1);
  Recording recording = scene.finish();
  recording.agents.push_back(recording.agents[0]);
  recording.agents[0].network["ib0"] = {{"ib0", 0, 1000, 0}, {"ib0", 4 * kSecond, 5000, 0}};
  recording.agents[1].network["ib0"] = {{"ib0", kSecond, 2000, 0}, {"ib0", 3 * kSecond, 4000, 0}};
  const auto samples = model::network_samples(recording, 0);
  ASSERT_FALSE(samples.empty());
  EXPECT_EQ(samples.back().received_bytes - samples.front().received_bytes, 4000);
}

}  // namespace
}  // namespace perfwrap::timeline
