// Batch scripts: each fault, and what only looks like one.
#include <gtest/gtest.h>

#include <random>

#include "check/script.h"
#include "check/shell.h"

namespace perfwrap::check {
namespace {

const Tools kSlurm22{"22.05.8", catalog::Launcher::OpenMpi4};

// The first line is added, so the body starts on line 2. Errors are marked with a "!".
std::string faults_in(const std::string& body, const Tools& tools = kSlurm22) {
  Strings faults;
  for (const Problem& each : check_script("#!/bin/bash\n" + body, "job.sh", tools).problems)
    faults.push_back(std::to_string(each.line) + " " + each.risk.rule +
                     (each.risk.is_error ? "!" : ""));
  return join(faults, ", ");
}

TEST(ScriptCheck, PastedLetters) {
  const Result result = check_script("#!/bin/sh\n#SBATCH –time=10 –n 2\n", "job.sh", {});
  EXPECT_EQ(result.problems.at(0).risk.fix.paste.plain(), "#SBATCH --time=10 -n 2");
  EXPECT_EQ(faults_in("#SBATCH -–time=10\n#SBATCH —mem=1G\n#SBATCH -n\u00a02\n#SBATCH -J “a”"),
            "2 directive!, 3 directive!, 4 directive!, 5 directive");
  EXPECT_EQ(faults_in("python train.py –lr 3"), "2 pasted-letter!");
  EXPECT_EQ(faults_in("#SBATCH -J a–b  # –time is in minutes\n# –x\necho – done\n./a '–b' c–d"),
            "");
}

TEST(ScriptCheck, DirectivesThatSbatchIgnoresOrRefuses) {
  EXPECT_EQ(faults_in("set -e\n#SBATCH -n 2"), "3 directive!");
  EXPECT_EQ(faults_in(" #SBATCH -n 2\n#sbatch -n 2\n#SBATCH --time = 5\n#SBATCH -o $HOME/out"),
            "2 directive!, 3 directive!, 4 directive!, 5 directive");
  EXPECT_EQ(
      faults_in("\n# A comment\n \t\n#SBATCH --wckey new\n##SBATCH x\n# SBATCH y\nls\n##SBATCH z"),
      "");
  EXPECT_EQ(faults_in("cat >next.sh <<'END'\n#SBATCH -n 1\nsrun –n 9\nEND\nls –l"),
            "6 pasted-letter!");
}

TEST(ScriptCheck, OptionsAreReadAsSlurmReadsThem) {
  EXPECT_EQ(faults_in("#SBATCH --open-mode append --cpus-per-t 2\nOMP_NUM_THREADS=2 ./a"), "");
  EXPECT_EQ(
      faults_in("#SBATCH -N1 -n2\nOMP_NUM_THREADS=2 srun --open-mode append -lW 9 -n 1 -c 2 a"),
      "");
  EXPECT_EQ(faults_in("#SBATCH --acctg-freq 5 --kill-on-invalid-dep=yes --container-writable"), "");
  EXPECT_EQ(
      faults_in(
          "#SBATCH --partiton=a\n#SBATCH --sites-own a\n#SBATCH --mpi=pmix\n#SBATCH --cpus=2"),
      "2 directive!, 3 directive, 4 directive!, 5 directive!");
  EXPECT_EQ(faults_in("#SBATCH -J\n#SBATCH -n 2\nsrun --lable a"),
            "2 directive!, 4 launch-refused!");
}

TEST(ScriptCheck, ValuesAndPairsThatSlurmRefuses) {
  EXPECT_EQ(faults_in("#SBATCH --time=2h\n#SBATCH --mem=1.5G\n#SBATCH --array=9-1"),
            "2 directive!, 3 directive!, 4 directive!");
  EXPECT_EQ(faults_in("#SBATCH --mem=4G\n#SBATCH --mem-per-cpu=2G"), "3 directive!");
  EXPECT_EQ(faults_in("#SBATCH --mem=4G\n#SBATCH hetjob\n#SBATCH --mem-per-cpu=2G"), "");
  EXPECT_EQ(faults_in("#SBATCH --ntasks-per-core=2\n#SBATCH --hint=nomultithread"), "3 directive");
  const std::string both = "#SBATCH --gpus=1 --cpus-per-gpu=1\n#SBATCH --cpus-per-task=2";
  EXPECT_EQ(faults_in(both), "3 directive");
  EXPECT_EQ(faults_in(both, {"23.11.4"}), "3 directive!");
}

TEST(ScriptCheck, SlipsThatSbatchDoesNotNotice) {
  EXPECT_EQ(
      faults_in("#SBTACH -n 2\n#!SBATCH -n 2\n#BSUB -n 2\n#PBS -l a\nSBATCH -n 2\n#SBATCH -n 2"),
      "2 directive!, 6 directive!");
  EXPECT_EQ(faults_in("#SBATCH --job\u00adname=a\nsrun \u00ad\u00adlabel a"),
            "2 directive!, 3 pasted-letter!");
  const Result result =
      check_script("!/bin/bash\n#SBATCH -n 2\n#SBATCH -t 10\nsrun a", "job.sh", kSlurm22);
  ASSERT_EQ(result.problems.size(), 1U);
  EXPECT_EQ(result.problems[0].risk.fix.text(), "Change that line to:\n#!/bin/bash");
}

TEST(ScriptCheck, StepsThatNothingWaitsFor) {
  const std::string steps = "#SBATCH -n 2\nsrun -n 1 a &\nsrun -n 1 b | tee log &\n";
  EXPECT_EQ(faults_in(steps + "echo started"), "3 no-wait!");
  for (const char* rest : {"wait", "srun -n 1 c", "sleep 100", "for p in 1; do wait $p; done"})
    EXPECT_EQ(faults_in(steps + rest), "") << rest;
}

TEST(ScriptCheck, ThreadsNeedTheirCpusOnOneNode) {
  EXPECT_EQ(faults_in("#SBATCH -n 4\nOMP_NUM_THREADS=4 ./a"), "3 directive");
  EXPECT_EQ(faults_in("#SBATCH -N 1 -n 4\nOMP_NUM_THREADS=4 ./a"), "");
  const std::string masks = "#SBATCH -N 1 -n 2\nOMP_NUM_THREADS=4 srun --cpu-bind=mask_cpu:0xf,";
  EXPECT_EQ(faults_in(masks + "0xf0 a"), "");
  EXPECT_EQ(faults_in(masks + "0x30 a"), "3 nested-threads!");
}

TEST(ScriptCheck, EveryWayOfWritingTheRequestCountsTheSame) {
  for (const std::string request :
       {"-n 2 -c 14", "-n2\t-c14", "--ntasks=2 --cpus-per-task 14 # -c 99",
        "-N 2 --ntasks-per-node=1 -c '14'", "-c 99 -n 2 -c 14"}) {
    const std::string start =
        "#SBATCH " + request + "\nexport SRUN_CPUS_PER_TASK=14 OMP_NUM_THREADS=";
    EXPECT_EQ(faults_in(start + "15\nsrun ./a"), "4 nested-threads!") << request;
    EXPECT_EQ(faults_in(start + "${SLURM_CPUS_PER_TASK:-99}\nsrun ./a"), "") << request;
  }
}

TEST(ScriptCheck, HowAFileWasSavedIsNamedAndHidesNothing) {
  const auto summaries = [](const std::string& text) {
    Strings all;
    for (const Problem& each : check_script(text, "job.sh", {}).problems)
      all.push_back(each.risk.summary.plain());
    return join(all, "\n");
  };
  const std::string rest = summaries("#!/bin/sh\n#SBATCH -n 2\nsrun -n 3 \\\n ./a\n");
  ASSERT_TRUE(contains(rest, "refuse"));
  for (const auto& [text, cause] :
       {std::pair{"#!/bin/sh\r\n#SBATCH -n 2\r\nsrun -n 3 \\\r\n ./a\r\n", "Windows line ends"},
        {"\ufeff#!/bin/sh\n#SBATCH -n 2\nsrun -n 3 ./a", "byte-order mark"},
        {"#!/bin/sh\r#SBATCH -n 2\rsrun -n 3 ./a\r", "carriage returns"},
        {"\n#!/bin/sh\n#SBATCH -n 2\nsrun -n 3 ./a", "first line"}}) {
    EXPECT_TRUE(contains(summaries(text), cause) && summaries(text).ends_with("\n" + rest))
        << summaries(text);
  }
  EXPECT_TRUE(contains(summaries({"\xff\xfe#\0!\0", 6}), "UTF-16"));
  EXPECT_TRUE(contains(summaries(""), "empty"));
}

TEST(ScriptCheck, CpusPerTaskThatSrunLoses) {
  EXPECT_EQ(faults_in("#SBATCH -c28\nsrun a\nsrun --exact a\nsrun -c $SLURM_CPUS_PER_TASK a"),
            "4 binding!");
  EXPECT_EQ(faults_in("#SBATCH -c28\nsrun --exact a", {"24.05.1"}), "");
  const Result unknown = check_script("#!/bin/sh\n#SBATCH -c28\nsrun --exact a", "job.sh", {});
  EXPECT_EQ(std::pair(unknown.problems.size(), unknown.not_checked.size()), std::pair(0UL, 1UL));
  EXPECT_EQ(faults_in("#SBATCH -n 2 -c 4\nsrun -n 8 a", {"23.11.4"}), "3 launch-refused!");
  EXPECT_EQ(faults_in("#SBATCH -n 2 -c 4\nsrun -n 8 a"), "");
}

TEST(ScriptCheck, RanksAndThreads) {
  const std::string request = "#SBATCH -n 2 -c 4\n";
  EXPECT_EQ(faults_in(request + "N=3\ntime perfwrap -o x mpirun -np $N a >log 2>&1"),
            "4 launch-refused!");
  EXPECT_EQ(faults_in(request + "module load mpich\nmpirun -np 8 a\nmpirun -np 9 a"),
            "5 too-many-workers!");
  EXPECT_EQ(faults_in(request + "mpirun -np 3 a", {}), "3 launch-refused");
  EXPECT_EQ(faults_in(request + "MKL_NUM_THREADS=9 python a.py\n"), "3 nested-threads!");
  EXPECT_EQ(
      faults_in(request +
                "OMP_NUM_THREADS=9\nmpirun a\nOMP_NUM_THREADS=8 mpirun -np 1 a\necho srun -n 99"),
      "");
}

TEST(ScriptCheck, WhatOnlyTheRunCanTellIsNotJudged) {
  for (const char* body :
       {"#SBATCH -n 2\nsrun -n $(nproc) -c 2 a", "#SBATCH -n 2 --exclusive\nsrun -n 64 a",
        "srun -n 64 a", "#SBATCH -n 2\nN=9\nif true; then N=2; fi\nsrun -n $N a",
        "#SBATCH -n 2\nN=9\nfor N in 1 2; do srun -n $N a; done",
        "#SBATCH -n 2\nN=2\ntest -f big && N=9\nsrun -n $N a"}) {
    const Result result = check_script("#!/bin/sh\n" + std::string(body), "job.sh", kSlurm22);
    EXPECT_EQ(std::pair(result.problems.size(), result.not_checked.size()), std::pair(0UL, 1UL))
        << body;
  }
}

TEST(ScriptCheck, TheLineItselfMaySetThreadsOrStartRanks) {
  const std::string request = "#SBATCH -n 2\nexport OMP_NUM_THREADS=2\n";
  for (const char* line : {"mpirun -x OMP_NUM_THREADS=1 a", "env OMP_NUM_THREADS=1 srun a",
                           "mpirun -genv OMP_NUM_THREADS 1 a",
                           "srun --export=OMP_NUM_THREADS=1,ALL a", "srun hostname"})
    EXPECT_EQ(faults_in(request + line), "") << line;
  EXPECT_EQ(faults_in(request + "mpirun -x OMP_NUM_THREADS a"), "4 nested-threads!");
  EXPECT_EQ(faults_in("#SBATCH -c 8\nOMP_NUM_THREADS=8 srun -c 8 torchrun --nproc_per_node=4 a.py"),
            "3 nested-threads!");
  EXPECT_EQ(faults_in("#SBATCH -N2 --ntasks-per-node=1 -c2\nOMP_NUM_THREADS=4 python a.py"),
            "3 nested-threads!");
}

TEST(ScriptCheck, WhatIsInDoubtOrMeantIsOnlyAWarning) {
  EXPECT_EQ(faults_in("#SBATCH -c 8\nconda activate compile-env\nmpirun -np 8 a"),
            "4 launch-refused");
  EXPECT_EQ(faults_in("#SBATCH -c 8\nmodule load gompi\nsource env.sh\nmpirun -np 8 a"),
            "5 launch-refused!");
  EXPECT_EQ(
      faults_in("#SBATCH -n 4\nif big; then mpirun -np 16 a; fi\nmpirun -np 8 --oversubscribe a"),
      "3 launch-refused, 4 too-many-workers");
  EXPECT_EQ(faults_in("#SBATCH --ntasks-per-node=4 --gpus=8 --gpus-per-node=4\nmpirun -np 8 a"),
            "");
  EXPECT_EQ(
      faults_in(
          "#SBATCH -J Bob's\n#SBATCH -ntasks=4\n#SBATCH --cpu-per-task=2\n#SBATCH --job=Bob’s"),
      "2 directive!, 3 directive!, 4 directive!");
}

TEST(ScriptCheck, FixesDoNotMultiplyTheRequestOrGuessAtHyphens) {
  const auto fix_for = [](const std::string& body) {
    return check_script("#!/bin/sh\n" + body, "job.sh", kSlurm22).problems.at(0).risk.fix.text();
  };
  EXPECT_TRUE(
      contains(fix_for("#SBATCH -n 1 -c 28\nmpirun -np 14 a"), "`--ntasks=14 --cpus-per-task=2`"));
  EXPECT_TRUE(contains(fix_for("matlab –nodisplay"), "`-nodisplay` or `--nodisplay`"));
}

TEST(ScriptCheck, Preloads) {
  EXPECT_EQ(
      faults_in("perfwrap srun --export=A=1,ALL a\nperfwrap apptainer exec --cleanenv i.sif a\n"
                "perfwrap srun --container-image=i.sqsh a"),
      "4 ld-preload");
  EXPECT_EQ(faults_in("export LD_PRELOAD=a.so\nperfwrap srun a\nLD_PRELOAD=a.so perfwrap srun "
                      "--export=ALL,A=1 a"),
            "");
  EXPECT_EQ(
      faults_in("perfwrap mpirun -x LD_PRELOAD=a.so:$LD_PRELOAD a\nperfwrap srun --export NONE a"),
      "2 ld-preload!");
  EXPECT_EQ(faults_in("perfwrap sh -c 'LD_PRELOAD=a.so:$LD_PRELOAD a'"), "");
  EXPECT_EQ(faults_in("export LD_PRELOAD=\"a.so:$LD_PRELOAD\"\nexport LD_PRELOAD=a.so\n./a"),
            "3 ld-preload");
}

TEST(ScriptCheck, ADebugSettingIsNamedOnceWhereItWasSet) {
  EXPECT_EQ(
      faults_in(
          "export DUMP_GE_GRAPH=2\na\nb\nexport PROFILING_MODE=true\nunset PROFILING_MODE\nc"),
      "2 debug-left-on");
}

TEST(ScriptCheck, WordsAreThoseOfTheShell) {
  const auto commands =
      read_commands("A='1 2' # x\nrun $A \"$A\" '$A' a\\ b \"$(f \")\")\" x#y <in; next\n", {});
  EXPECT_EQ(commands.at(1).words,
            (Strings{"run", "1", "2", "1 2", "$A", "a b", {kUnknownPart}, "x#y"}));
  EXPECT_EQ(commands.at(2).words, Strings{"next"});
}

TEST(ScriptCheck, AnyTextEndsWithProblemsOnItsOwnLines) {
  const Strings pieces = {"\n", " ",         "#SBATCH ", "-n", "9",   "srun ", "mpirun ", "'",
                          "\"", "`",         "$(",       "${", "$",   ")",     "}",       "\\",
                          "<<", "&",         "|",        "A=", "(",   "–",     "\r",      "export ",
                          "--", "perfwrap ", "--export", "#",  "if ", "\xe2"};
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string text;
    for (auto count = random() % 24; count > 0; --count) text += pieces[random() % pieces.size()];
    for (const Problem& each : check_script(text, "job.sh", kSlurm22).problems)
      ASSERT_TRUE(each.line >= 1 && each.line <= std::ssize(text) + 1) << printable(text);
  }
}

}  // namespace
}  // namespace perfwrap::check
