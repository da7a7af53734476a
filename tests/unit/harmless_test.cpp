#include "privacy/harmless.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <random>

#include "analyzer/site/ascend.h"
#include "analyzer/site/debug.h"
#include "base/shell_line.h"
#include "catalog/refusals.h"
#include "privacy/private_file.h"
#include "privacy/secrets.h"

namespace perfwrap {
namespace {

class Harmless : public testing::Test {
 protected:
  Strings stored(const Strings& command) { return harmless_command(command, false, hide); }
  std::string shown(std::string_view line) {
    return without_placeholders(join(stored(words_of_line(line)), " "));
  }
  std::string shown_setting(std::string_view name, std::string_view value) {
    return without_placeholders(harmless_setting(name, value, hide));
  }

  Placeholders placeholders{"seed"};
  HiddenWords words;
  Hide hide = hide_into(words, placeholders);
};

TEST_F(Harmless, ProgramsScriptsOptionsNumbersAndPlacementStay) {
  for (const char* line : {
           "./simulate 1000 -n 4096 --lr=1e-4 --mem 4G --cpus 0-3,8 --steps 1000000000000 -j8",
           "srun -lN2 -c 4 -p GPU --cpu-bind=verbose,mask_cpu:0xff --mpi=pmix_v3 -w node[01-04] "
           "app",
           "mpirun.openmpi --oversubscribe -np 1024 -H a:2,b --map-by ppr:2:socket:PE=4 bin/app",
           "mpirun --mca btl ^tcp,ofi --mca btl_tcp_if_include ib0 -x OMP_PLACES=cores -x PATH app",
           "env OMP_NUM_THREADS=2 SEED=7 taskset -c 0-3 nice -n 5 python3.12 -u train --fp16",
           "numactl -N 0 --membind=0 timeout 10s python -m torch.distributed.run --nnodes 2 a.py",
           "matlab -nodisplay -singleCompThread -dmlworker",
           "conda --no-capture-output python tools/train.py --max-tokens 4096 --pin-memory "
           "--logLevel 2",
           "app --envs={workers} -- --h5py",
       })
    EXPECT_EQ(shown(line), line);
}

TEST_F(Harmless, AllElseIsHidden) {
  for (const auto& [line, expected] : std::vector<std::pair<const char*, const char*>>{
           {"app word --name=word /data/word a=b",
            "app <hidden> --name=<hidden> <hidden> <hidden>"},
           {"mysql -u root -pword", "mysql -u <hidden> -<hidden>"},
           {"app --pass --word --pwd -w", "app --pass <hidden> --pwd <hidden>"},
           {"app --pin 42 --otp=7 --key-id 1",
            "app --pin <hidden> --otp=<hidden> --key-id <hidden>"},
           {"app -p 22 -p 4821 -a4821 AUTH 12",
            "app -p 22 -p <hidden> -a<hidden> <hidden> <hidden>"},
           {"app 4111111111111111 4111-1111-1111-1111", "app <hidden> <hidden>"},
           {"wpa_passphrase net 12345678", "wpa_passphrase <hidden> <hidden>"},
           {"sh -c word word", "sh -c <hidden> <hidden>"},
           {"sh -s word", "sh -s <hidden>"},
           {"python - word", "python - <hidden>"},
           {"node --eval=word word", "node --eval=<hidden> <hidden>"},
           {"app python word", "app python <hidden>"},
           {"mpirun --unknown word ./app", "mpirun --unknown <hidden> <hidden>"},
           {"mpirun -x A=word -H a:word@b app", "mpirun -x A=<hidden> -H <hidden> app"},
           {"srun -Jword --export=ALL,A=word app", "srun -J<hidden> --export=<hidden> app"},
           {"srun 'app --pass word'", "srun <hidden>"},
           {"env -u word DB_PIN=1 app", "env -u <hidden> DB_PIN=<hidden> app"},
           {"curl https://host/word/get.sh host.org/word/get.sh", "curl <hidden> <hidden>"},
           {"python '/my data/train.py'", "python <hidden>/train.py"},
       })
    EXPECT_EQ(shown(line), expected);
}

TEST_F(Harmless, ATitleIsNoProgram) {
  const auto first = [&](const char* word, const char* executable) {
    return without_placeholders(harmless_arguments({word}, executable, hide)[0]);
  };
  EXPECT_EQ(first("awk", "/usr/bin/mawk"), "awk");
  EXPECT_EQ(first("mpirun", "/usr/bin/orterun"), "mpirun");
  EXPECT_EQ(first("/my tools/a b", "/my tools/a b"), "/my tools/a b");
  EXPECT_EQ(first("word", "/bin/app"), "<hidden>");
  EXPECT_EQ(first("app: db://a:word@b/word", "/bin/app"), "<hidden>/<hidden>");
  for (const char* name : {"python3.12", "llvmpipe-10", "GC Thread#0", "ray::IDLE", "worker 3"})
    EXPECT_EQ(harmless_thread_name(name), name);
  for (const char* name : {"app word", "app --pin 12", "app 482139", "app madeUp7h"})
    EXPECT_EQ(harmless_thread_name(name), "app <hidden>");
  EXPECT_EQ(harmless_thread_name("key=Word"), "key=<hidden>");
}

TEST_F(Harmless, SettingsKeepWhatRulesRead) {
  EXPECT_EQ(shown_setting("KMP_AFFINITY", "granularity=fine,compact,1,0"),
            "granularity=fine,compact,1,0");
  EXPECT_EQ(shown_setting("SLURM_TASKS_PER_NODE", "28(x2),4"), "28(x2),4");
  EXPECT_EQ(shown_setting("NCCL_SOCKET_IFNAME", "=eth0"), "=eth0");
  EXPECT_EQ(shown_setting("UCX_TLS", "rc_x,word,sm"), "rc_x,<hidden>,sm");
  EXPECT_EQ(shown_setting("RANK_TABLE_FILE", "/word/ranks.json\r"), "<hidden>\r");
  EXPECT_EQ(shown_setting("NCCL_SOCKET_IFNAME", "https://a:word@b"), "<hidden>");
  for (const std::string options :
       {"training_trace:task_trace", R"({"output": "/a", "training_trace": "on"})",
        R"({"output": "/a", "training_trace": "off"})",
        R"({"training_trace":"on","fp_point":"a","bp_point":"b"})"}) {
    const std::string kept = harmless_setting("PROFILING_OPTIONS", options, hide);
    EXPECT_FALSE(contains(kept, "/a"));
    EXPECT_EQ(restore_word(kept, words), options);
    EXPECT_EQ(site::debug_risks({"PROFILING_OPTIONS=" + kept}).size(),
              site::debug_risks({"PROFILING_OPTIONS=" + options}).size());
  }
}

TEST_F(Harmless, ARankTableKeepsItsRanksAndItsFaults) {
  for (const std::string text : {
           R"({"server_list": [{"word": 4821, "device": [{"rank_id": "0"}, {"rank_id": 12}]}]})",
           R"({"group_list": [{"instance_list": [{"pod_name": "pod-1", "devices": ["word"]}]}]})",
           "\xef\xbb\xbf{\"rank_list\": [{\"ip\": \"word\\\"\", \"rank_id\": \" 3\"}]}",
           "{\n\"word\": 1 // word\n}",
           "{\n\n“word”: 1}",
           "{\n\"word”: 1\n}",
           "{\"a\": \"C:\\word\"}",
           "{\"a\": 1e999}",
           "{\"a\": 04821}",
           "\xff\xfe{word",
           "word=4821\n",
           " \n",
       }) {
    const std::string kept = harmless_rank_table(text, hide);
    EXPECT_FALSE(contains(kept, "word") || contains(kept, "4821")) << kept;
    EXPECT_EQ(harmless_rank_table(kept, hide), kept);
    const site::RankList before = site::parse_rank_table(text);
    const site::RankList after = site::parse_rank_table(kept);
    EXPECT_EQ(std::tie(after.ranks, after.devices, after.problem),
              std::tie(before.ranks, before.devices, before.problem))
        << text;
  }
}

TEST_F(Harmless, RandomCommandsLeakNothingAndComeBackExactly) {
  const Strings parts = words_of_line(
      "mpirun srun env taskset python3 sh ./app a.py -np 4 4821 -c -p -x -H -u -m --mca btl "
      "--bind-to "
      "core --pin --password --token= --unknown -- - : -lN2 OMP_PLACES=cores '' <masked> "
      "--pin-memory");
  const Strings secrets = words_of_line(
      R"(--a=madeUp7horse 'a --b madeUp7horse' -madeUp7horse --madeUp7horse A=madeUp7horse )"
      R"(x://a:b@madeUp7horse 'it'\''s madeUp7horse' $'madeUp7horse\x0a' 'OMP_PLACES=a,madeUp7horse' TOKEN=horse )"
      R"($'RANK_TABLE_FILE=madeUp7horse\x0d' 'PROFILING_OPTIONS=madeUp7horse training_trace": "off')");
  std::minstd_rand random(12);
  for (int round = 0; round < 5000; ++round) {
    Strings command = {parts[random() % 7]};
    for (size_t count = random() % 8; count > 0; --count) {
      const Strings& from = random() % 4 == 0 ? secrets : parts;
      command.push_back(from[random() % from.size()]);
    }
    const Strings kept = stored(command);
    const std::string line = shell_command(kept);
    ASSERT_FALSE(contains(line, "madeUp7horse")) << line;
    ASSERT_EQ(stored(kept), kept) << shell_command(command);
    ASSERT_EQ(restore_text(line, words), shell_command(without_secrets(command))) << line;
    ASSERT_EQ(words_of_line(shell_command(command)), command);
  }
}

TEST_F(Harmless, ALaunchersOptionsEndWhereTheyDid) {
  for (const auto& [launcher, line] :
       {std::pair{catalog::Launcher::Srun, "srun -Jname -o out.txt --comment 'a b' -lN2 app -n 1"},
        {catalog::Launcher::OpenMpi4, "mpirun -newflag -wdir /a --mca a_key b -x A=b app word"}}) {
    const Strings command = words_of_line(line);
    EXPECT_EQ(catalog::LauncherOptions(launcher, stored(command)).program_at(),
              catalog::LauncherOptions(launcher, command).program_at());
  }
}

TEST(Placeholders, AreKeyedAndKeepAPoolsCommandsAlike) {
  // From the paper that defines SipHash.
  const std::string_view message("\0\1\2\3\4\5\6\7\10\11\12\13\14\15\16", 15);
  EXPECT_EQ(keyed_hash({0x0706050403020100, 0x0f0e0d0c0b0a0908}, message), 0xa129ca6149be45e5);
  const Placeholders run("one");
  EXPECT_NE(run.of("part1"), Placeholders("two").of("part1"));
  EXPECT_NE(run.of("part1"), run.of("part22"));
  EXPECT_EQ(without_digits(run.of("part1")), without_digits(run.of("part22")));
  EXPECT_NE(without_digits(run.of("actor")), without_digits(run.of("learner")));
  EXPECT_TRUE(may_be_same_word(run.of("./app"), "./app"));
  EXPECT_FALSE(may_be_same_word(run.of("a"), run.of("b")));
}

TEST_F(Harmless, ThePrivateFileIsBoundedAndSurvivesATornEntry) {
  std::string folder = testing::TempDir() + "private-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/" + kPrivateFile;
  const std::string own = hide("two\nlines");
  ASSERT_TRUE(create_private_file(folder, {"app", "two\nlines"}, words));
  std::ofstream(path, std::ios::app) << placeholders.of("torn") << " 4 to";
  const auto most_bytes = std::filesystem::file_size(path) + 80;
  const HiddenWords more = {
      {own, "forged"}, {placeholders.of("b"), "b"}, {placeholders.of("c"), std::string(99, 'c')}};
  ASSERT_TRUE(add_to_private_file(folder, more, static_cast<int64_t>(most_bytes)));
  EXPECT_LE(std::filesystem::file_size(path), most_bytes);
  EXPECT_EQ(read_private_file(folder),
            (HiddenWords{{own, "two\nlines"}, {placeholders.of("b"), "b"}}));
  std::filesystem::remove_all(folder);
}

TEST(Secrets, AHashOrAChecksumIsNone) {
  const std::string hash = "9f2c41d07be3a6158c0d4e7f92ab35c6d18e0f47";
  const std::string base32 = "0c5mz7q2x9k4v1b8n3j6h5g4f3d2s1a0p9w8r7y6";
  const Strings words = {hash,
                         "--revision=" + hash,
                         "v2-3-g" + hash,
                         "run_" + hash + hash,
                         "9F2C41D07BE3A6158C0D4E7F92AB35C6",
                         "git checkout " + hash,
                         "--sha256",
                         base32,
                         "sha256-" + base32,
                         "--checksum=" + base32};
  EXPECT_EQ(without_secrets(words), words);
  EXPECT_EQ(without_secrets({"login", hash, "--hmac-key=" + hash, "--cache-key", hash}),
            (Strings{"login", "<masked>", "--hmac-key=<masked>", "--cache-key", hash}));
  EXPECT_EQ(without_secrets({"--token", hash, "https://" + hash + "@host", "sk-" + hash, base32}),
            (Strings{"--token", "<masked>", "https://<masked>@host", "<masked>", "<masked>"}));
}

}  // namespace
}  // namespace perfwrap
