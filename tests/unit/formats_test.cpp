#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

#include <fstream>
#include "analyzer/ingest/ingest.h"
#include "analyzer/ingest/spool_file.h"
#include "base/cpu_set.h"
#include "base/error.h"
#include "base/scratch_file.h"
#include "base/text.h"
#include "privacy/secrets.h"
#include "schemas/call_block.h"
#include "schemas/spool_codec.h"
#include "tests/unit/stored_runs.h"

namespace perfwrap {
namespace {

std::string block_with(int64_t count, spool::Packing packing = spool::Packing::Zstd) {
  std::string payload;
  spool::append_record(payload, spool::Loss{"PWSP", count});
  return spool::make_block(payload, packing);
}

spool::Numbers counts_in(std::string_view bytes) {
  spool::Numbers counts;
  spool::read_blocks(bytes, [&](spool::Record&& record) {
    counts.push_back(std::get<spool::Loss>(record).count);
  });
  return counts;
}

TEST(Spool, ACutAtAnyByteKeepsTheBlocksBeforeIt) {
  const std::string first = block_with(-1);
  const std::string file = first + block_with(INT64_MAX, spool::Packing::None);
  for (size_t size = 0; size < file.size(); ++size) {
    EXPECT_EQ(counts_in(file.substr(0, size)),
              size < first.size() ? spool::Numbers{} : spool::Numbers{-1});
  }
  EXPECT_EQ(counts_in(file), (spool::Numbers{-1, INT64_MAX}));
}

TEST(Spool, AFlippedBitCostsOnlyItsBlock) {
  const std::string middle = block_with(2);
  for (size_t bit = 0; bit < 8 * middle.size(); ++bit) {
    std::string damaged = middle;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    EXPECT_EQ(counts_in(block_with(1) + damaged + block_with(3)), (spool::Numbers{1, 3})) << bit;
  }
}

TEST(Spool, RecordsAndFieldsOfOtherReleasesAreTolerated) {
  const auto loss = static_cast<char>(spool::Record(spool::Loss{}).index());
  const std::string unknown_type = {120, 1, 9};
  const std::string extra_field = {loss, 3, 0, 14, 99};
  const std::string missing_field = {loss, 1, 0};
  EXPECT_EQ(counts_in(spool::make_block(unknown_type + extra_field + missing_field,
                                        spool::Packing::None)),
            (spool::Numbers{7, 0}));
}

TEST(Spool, ANewerVersionIsRefused) {
  std::string block = block_with(1);
  block[4] = spool::kVersion + 1;
  const std::string covered = block.substr(4, 8) + block.substr(16);
  const auto crc = static_cast<uint32_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(covered.data()), covered.size()));
  block.replace(12, 4, reinterpret_cast<const char*>(&crc), 4);
  EXPECT_THROW(counts_in(block), NewerVersion);
}

TEST(Series, ALongRunIsThinnedEvenlyAndKeepsItsLastTotals) {
  ingest::Series<spool::ThreadSample> series;
  for (int64_t i = 0; i <= 200'000; ++i) series.add({.time_ns = 1000 * i, .cpu_ns = i});
  const auto samples = series.take(0);
  ASSERT_LT(samples.size(), 2048U);
  EXPECT_EQ(samples.back().cpu_ns, 200'000);
  for (size_t i = 1; i < samples.size(); ++i)
    EXPECT_LT(samples[i].cpu_ns - samples[i - 1].cpu_ns, 1000);
}

TEST(CallBlock, EventsComeBackAsTheyWere) {
  std::mt19937_64 random(1);
  const auto any = [&] { return random() >> (random() % 64); };
  std::vector<mpi::Event> events = {mpi::Event::fold(5000, 6000, 77, 1ULL << 40)};
  for (int i = 0; i < 5000; ++i) {
    const bool repeats = i % 3 != 0;
    events.push_back(mpi::Event::make(
        mpi::EventKind::Call, any(), any(), i % 7, repeats ? 8 : any(), repeats ? 1 : any(),
        repeats ? -1 : static_cast<int32_t>(any()), repeats ? i : static_cast<int32_t>(any())));
  }
  mpi::CallBlockWriter writer;
  writer.add(events);
  EXPECT_EQ(writer.unfolded_calls(), 5000);
  EXPECT_EQ(writer.folded_calls(), 77);
  const std::string block = writer.finish();
  const auto read = mpi::read_call_block(block).value();
  ASSERT_EQ(read.size(), events.size());
  for (size_t i = 0; i < events.size(); ++i) {
    ASSERT_EQ(std::tuple(read[i].start + 5000, read[i].ticks_site_kind, read[i].bytes_comm,
                         read[i].peer, read[i].tag),
              std::tuple(events[i].start, events[i].ticks_site_kind, events[i].bytes_comm,
                         events[i].peer, events[i].tag));
  }
  EXPECT_EQ(read[0].folded_ticks(), 1ULL << 40);
  EXPECT_FALSE(mpi::read_call_block(block.substr(0, block.size() / 2)));
}

TEST(Series, ManyThreadsShareABudgetAndShortLivesStayWhole) {
  spool::BlockWriter blocks;
  for (int64_t round = 1; round <= 1000; ++round) {
    for (int64_t thread = 1; thread <= (round <= 10 ? 101 : 100); ++thread)
      blocks.add(spool::ThreadSample{thread, 1000 * round + thread * round % 97, round});
  }
  auto file = ingest::read_spool_file(blocks.take(), {.sample_budget = 10'000});
  size_t total = 0;
  for (const auto& [id, thread] : file.threads) total += thread.samples.size();
  EXPECT_TRUE(total > 2000 && total < 13'000) << total;
  EXPECT_EQ(file.threads[101].samples.size(), 10);
  EXPECT_EQ(file.threads[1].samples.take(0).back().cpu_ns, 1000);
}

TEST(ShortLives, AStreamFindsItsFoldedThreadThoughItsCallsTookNoTime) {
  constexpr int64_t kThreads = 20;
  spool::BlockWriter blocks;
  blocks.add(spool::Process{.id = 1});
  blocks.add(spool::Thread{.id = 1, .process = 1});
  for (int64_t id = 2; id <= kThreads; ++id) {
    blocks.add(spool::Thread{.id = id, .process = 1, .start_ns = 10 * id});
    blocks.add(spool::ThreadSample{id, 10 * id + 5});
    blocks.add(spool::ThreadEnd{id, 10 * id + 5, 1});
  }
  for (int64_t round = 1; round <= 3; ++round) blocks.add(spool::CpuSample{1000 * round});
  blocks.add(spool::MpiStream{.id = 1, .thread = kThreads});
  const auto file = ingest::read_spool_file(blocks.take(), {.whole_lives = 2});
  ASSERT_FALSE(file.threads.contains(kThreads));
  EXPECT_TRUE(file.threads.contains(file.streams.at(1).record.thread));
}

TEST(CallBlocks, SpilledOnesComeBackInOrderWithTheirTimesMoved) {
  CallBlocks blocks;
  const auto spill = std::make_shared<Spill>(ScratchFile(".").release());
  for (int at = 0; at < 500; ++at)
    blocks.add({.start_ns = 1000L * at, .data = std::string(at, 'x')}, spill);
  blocks.close();
  blocks.moves.emplace_back(7, 0.5);
  CallBlocks::Reader reader(blocks);
  for (int at = 0; at < 500; ++at) {
    const spool::MpiCalls block = reader.next().value();
    ASSERT_EQ(std::pair(block.start_ns, block.data),
              std::pair(1500L * at + 7, std::string(at, 'x')));
  }
  EXPECT_FALSE(reader.next());
}

TEST(Secrets, AreMaskedInEveryPlaceThatTheyUsuallyStand) {
  const std::string key = "0a1B2c3d4e5F60718293x4b5c6d7Q8f90a1z2c3d";
  EXPECT_EQ(without_secrets({"a", "--db-password", "x y", "--hf_token=abcdefgh", "API_KEY=abcdefgh",
                             key, "--id=" + key, "https://ann:pw@host/a?token=abcdefgh&b=1",
                             "sk-proj-abcdefghijklmnopq"}),
            (Strings{"a", "--db-password", "<masked>", "--hf_token=<masked>", "API_KEY=<masked>",
                     "<masked>", "--id=<masked>", "https://<masked>@host/a?token=<masked>&b=1",
                     "<masked>"}));
  EXPECT_EQ(without_secrets(
                {"PASSWORD='x' curl -H \"Authorization: Bearer abcdefgh\" --secret y; ls"})[0],
            "PASSWORD='<masked>' curl -H \"Authorization: Bearer <masked>\" --secret <masked>; ls");
}

TEST(Secrets, AreMaskedWhole) {
  EXPECT_EQ(without_secrets({"PASSWORD=a&b", "postgres://ann:p&w@db", "PASSWORD='two words' x",
                             "--password", "$ecret", "Authorization: token abcdefgh",
                             R"({"password":"x y", "lr": 1})"}),
            (Strings{"PASSWORD=<masked>", "postgres://<masked>@db", "PASSWORD='<masked>' x",
                     "--password", "<masked>", "Authorization: token <masked>",
                     R"({"password":"<masked>", "lr": 1})"}));
}

TEST(Secrets, OrdinaryArgumentsStay) {
  const Strings words = {"--max-tokens",
                         "512000000",
                         "--tokenizer=gpt2-medium",
                         "--eos-token",
                         "</s>",
                         "--use-auth-token",
                         "--lr",
                         "0.1",
                         "--token=$HF_TOKEN",
                         "/scratch/0a1b2c3d4e5f60718293a4b5c6d7e8f90a1b2c3d/data",
                         "HalfCheetahBulletEnvWithLongName-v4",
                         "ppo_2024-01-01_seed3_lr0p001_batch256_run17",
                         "sk-learn-baseline-on-cartpole",
                         "ssh://git@host/repo",
                         ""};
  EXPECT_EQ(without_secrets(words), words);
}

TEST(CpuSet, ListsAndWords) {
  EXPECT_EQ(CpuSet::parse("8,0-2,3,x,5-4,0-999999999\n").text(), "0-3,8");
  EXPECT_EQ(CpuSet::from_words(std::array<uint64_t, 2>{1ULL << 63, 1}).text(), "63-64");
}

TEST(Text, QuotingAndEscaping) {
  EXPECT_EQ(shell_command({"a=b", "", "it's", "a\nb'"}), R"('a=b' '' 'it'\''s' $'a\x0ab\'')");
  EXPECT_EQ(printable("é\x1b\xc2\x9b\xff"), R"(é\x1b\xc2\x9b\xff)");
  EXPECT_EQ(valid_utf8("é\n\xff"), "é\n\\xff");
}

TEST(Ingest, ProgramsAreInOrderWheneverTheAgentFirstLooked) {
  for (const spool::Program& seen : {spool::Program{1, 0, "/opt/bin/perfwrap"},
                                     {1, 9, "/bin/taskset"},
                                     {1, 19, "/bin/pool"},
                                     {1, 21, "/bin/pool"}}) {
    const std::string folder = StoredRuns::path_for("seen-at-" + std::to_string(seen.time_ns));
    std::filesystem::create_directories(folder + "/spool");
    spool::BlockWriter launch;
    launch.add(spool::Launch{.command = {"taskset"}});
    std::ofstream(folder + "/spool/" + spool::kLaunchFile) << launch.take();
    spool::BlockWriter node;
    node.add(spool::Node{.host = "node", .local = 1});
    node.add(spool::Process{1, 100, 99});
    node.add(seen);
    node.add(spool::Program{1, 10, "/bin/taskset", {}, {}, 0, 1});
    node.add(spool::Program{1, 20, "/bin/pool", {}, {}, 0, 1});
    std::ofstream(folder + "/spool/node" + spool::kExtension) << node.take();
    const Recording recording = ingest::read_recording(folder);
    Strings programs;
    for (const spool::Program& each : recording.processes.at(0).programs)
      programs.push_back(each.executable);
    EXPECT_EQ(programs, (Strings{"/bin/taskset", "/bin/pool"})) << seen.time_ns;
  }
}

}  // namespace
}  // namespace perfwrap
