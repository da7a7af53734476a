// What the agent reads from another process, and what becomes of it.
#include <gtest/gtest.h>
#include <unistd.h>

#include <random>

#include "analyzer/ingest/spool_file.h"
#include "preload/agent/mounts.h"
#include "preload/agent/python/interpreter.h"
#include "schemas/spool_codec.h"

namespace perfwrap::agent {
namespace {

TEST(PythonReader, EndsOnMemoryWhosePointersAndLengthsLeadAnywhere) {
  Output output("/dev/null");
  Frames frames(output);
  std::mt19937_64 random(1);
  std::vector<uint64_t> words(4096);
  const auto start = reinterpret_cast<uint64_t>(words.data());
  int torn = 0;
  int read = 0;
  for (int round = 0; round < 3000; ++round) {
    // Mostly the start, so that checks pass and lists loop.
    for (uint64_t& word : words) {
      const uint64_t choice = random() % 40;
      word = choice == 0   ? random()
             : choice == 1 ? random() % 300
             : choice < 6  ? start + random() % 2048 * 8
             : choice < 9  ? 0
                           : start;
    }
    python::Interpreter interpreter(
        frames, {python::kLayouts[round % python::kLayouts.size()], start, start}, getpid());
    const python::StackRead seen = interpreter.look(getpid(), start, 0);
    torn += seen.torn ? 1 : 0;
    read += seen.is_python && !seen.torn ? 1 : 0;
    ASSERT_TRUE(!seen.torn || seen.steps.empty());
  }
  EXPECT_GT(torn, 100);
  EXPECT_GT(read, 100);
}

TEST(PythonReader, AFreedCodeObjectIsNotRead) {
  for (const python::Layout& layout : python::kLayouts) {
    std::array<uint64_t, 64> object{};
    const auto address = reinterpret_cast<uint64_t>(object.data());
    const python::Runtime runtime{layout, 0, 0x1000};
    object.at(layout.object_type / 8) = runtime.code_type;
    const auto is_read = [&](uint64_t first_word) {
      object[0] = first_word;
      RemoteMemory memory(getpid());
      return python::read_code_key(memory, runtime, address).has_value();
    };
    EXPECT_TRUE(is_read(1));
    EXPECT_TRUE(is_read(0x0005'0000'c000'0000));  // immortal
    EXPECT_FALSE(is_read(0));
    EXPECT_FALSE(is_read(0x7f12'3456'7890));
  }
}

TEST(PythonReader, AnyLineTableGivesALineOrNone) {
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string table(random() % 12, 0);
    for (char& byte : table) byte = static_cast<char>(random());
    ASSERT_GE(python::line_at(9 + round % 3, table, static_cast<int>(random()) & INT32_MAX,
                              random() % 64),
              0);
  }
}

TEST(MemoryMap, NamesWithBlanksAndDeletedFiles) {
  const MemoryMap map = parse_memory_map(
      "1000-2000 r-xp 00003000 fe:00 12    /opt/my app/lib.so (deleted)\n"
      "2000-4000 rw-p 00000000 00:00 0 \n"
      "3000-5000 rw-p 00000000 00:00 0\n"
      "nonsense\n");
  ASSERT_EQ(map.size(), 2U);
  EXPECT_EQ(std::tuple(map[0].path, map[0].deleted, map[0].executable, map[0].offset),
            std::tuple("/opt/my app/lib.so", true, true, 0x3000U));
  EXPECT_TRUE(region_at(map, 0x2000)->own_data);
  EXPECT_EQ(region_at(map, 0x4000), nullptr);
}

TEST(Mounts, TheLongestWholeFolderWins) {
  const auto mounts = parse_mounts(
      "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
      "2 1 0:5 / /data rw shared:1 - nfs4 server:/data rw\n"
      "3 2 0:6 / /data/my\\040runs rw - lustre mds:/runs rw\n");
  EXPECT_EQ(mount_of(mounts, "/database/x")->type, "ext4");
  EXPECT_EQ(mount_of(mounts, "/data")->type, "nfs4");
  EXPECT_EQ(mount_of(mounts, "/data/my runs/a")->type, "lustre");
  EXPECT_EQ(mount_of(mounts, "pipe:[7]"), nullptr);
}

TEST(Rounds, ThinningALongRunKeepsThreadsSideBySide) {
  std::string payload;
  const auto is_running = [](int64_t round) { return round / 3 % 2 == 0; };
  for (int64_t round = 0; round < 20000; ++round) {
    if (round % 3 == 0) {
      spool::append_record(
          payload, spool::ThreadSample{
                       .thread = 1,
                       .time_ns = round,
                       .last_cpu = 0,
                       .state = is_running(round) ? spool::State::Runnable : spool::State::OnLock});
    }
    spool::append_record(payload, spool::CpuSample{.time_ns = round});
  }
  ingest::SpoolFile file =
      ingest::read_spool_file(spool::make_block(payload, spool::Packing::None));
  ASSERT_GE(file.rounds_ns.size(), 1024U);
  ASSERT_LT(file.rounds_ns.size(), 2048U);
  const auto& seen = file.threads[1].state_samples;
  size_t at = 0;
  for (const int64_t round : file.rounds_ns) {
    while (at + 1 < seen.size() && seen[at + 1].round <= round) ++at;
    ASSERT_EQ(seen[at].state == spool::State::Runnable, is_running(round)) << round;
  }
}

}  // namespace
}  // namespace perfwrap::agent
