// Cases whose right answer can be worked out on paper, with more near misses than hits.
#include <gtest/gtest.h>

#include <random>

#include "tests/unit/scene.h"

namespace perfwrap {
namespace {

TEST(Binding, TwelveWorkersOnOneOfManyCoresGainTwelvefold) {
  Scene scene(28);
  scene.add_workers(12, {1.0 / 12, 11.0 / 12, "0"});
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"binding"});
  EXPECT_NEAR(verdict.findings[0].speedup->expected, 12, 0.1);
  EXPECT_EQ(verdict.findings[0].summary.plain(),
            "All 12 workers share CPU 0 while 27 cores sit idle.");
}

TEST(Binding, TheGainIsLimitedByTheIdleCpusAndNotByTheQueueTime) {
  Scene scene(2);
  scene.add_workers(12, {1.0 / 12, 11.0 / 12, "0"});
  EXPECT_NEAR(*judged(scene).findings.at(0).lost_s, 5, 0.05);
}

TEST(Binding, ACoordinatorsSerialHalfStays) {
  Scene scene(2);
  const int learner = scene.add_process(0, "learner", {0.5, 0, "0"});
  for (int i = 0; i < 10; ++i) scene.add_process(learner, "actor", {0.05, 0.45, "0"});
  EXPECT_NEAR(judged(scene).lost_s.at("binding"), 2.5, 0.05);
}

TEST(Binding, OneCrowdedPairHoldsUpAllRanks) {
  Scene scene(8);
  scene.add_ranks(2, {0.5, 0.5, "0"});
  for (int cpu = 2; cpu < 8; ++cpu) scene.add_ranks(1, {1, 0, std::to_string(cpu), 0.5});
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"binding"});
  EXPECT_NEAR(verdict.findings[0].speedup->expected, 2, 0.05);
  EXPECT_EQ(verdict.findings[0].summary.plain(),
            "2 of 8 workers share CPU 0 while 1 core sits idle.");
}

TEST(Binding, WorkersOnCpusOfTheirOwnAreClear) {
  Scene scene(4);
  for (int cpu = 0; cpu < 4; ++cpu) scene.add_workers(1, {0.99, 0.01, std::to_string(cpu)});
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
}

TEST(Binding, WorkersThatTakeTurnsByThemselvesAreClear) {
  Scene scene(4);
  scene.add_workers(2, {0.5, 0.005, "0"});
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
}

TEST(CpuQuota, HasTheSameTotalsAsBindingAndIsToldApart) {
  Scene scene(2);
  scene.add_workers(2, {0.5, 0.5});
  scene.add_quota(1, 1);
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"cpu-quota"});
  EXPECT_NEAR(verdict.findings[0].speedup->expected, 2, 0.05);
}

TEST(CpuQuota, LimitsWhatAWiderMaskCanGain) {
  Scene scene(8);
  scene.add_workers(8, {0.125, 0.875, "0"});
  scene.add_quota(2, 0);
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"binding"});
  EXPECT_NEAR(verdict.findings[0].speedup->expected, 2, 0.05);
}

TEST(CpuQuota, AHiddenOneIsNotBlamedOnAnythingElse) {
  Scene scene(4);
  scene.add_workers(4, {0.25, 0.75});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(rules_of(verdict.findings), Strings{});
  EXPECT_EQ(verdict.not_judged.at(0).rule, "cpu-quota");
}

TEST(OutsideLoad, CostsWhatTheNeighbourTook) {
  Scene scene(2);
  scene.add_workers(2, {0.75, 0.25});
  scene.add_neighbour(0, 0.25);
  scene.add_neighbour(1, 0.25);
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"outside-load"});
  EXPECT_NEAR(*verdict.findings[0].lost_s, 2.5, 0.05);
}

TEST(OutsideLoad, TheJobsOwnUnseenChildrenAreNoNeighbours) {
  Scene scene(2);
  scene.add_workers(2, {0.75, 0.25});
  scene.add_neighbour(0, 0.25);
  scene.add_neighbour(1, 0.25);
  scene.recording.processes[0].totals.children_cpu_ns = 20 * kSecond;
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
}

TEST(OutsideLoad, APinnedWorkerBesideIdleCpusIsBinding) {
  Scene scene(2);
  scene.add_workers(1, {0.5, 0.5, "0"});
  scene.add_neighbour(0, 0.5);
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"binding"});
}

TEST(TooManyWorkers, TwelveIndependentWorkersOnSixCoresLoseNothing) {
  Scene scene(6);
  scene.add_workers(12, {0.5, 0.5});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(rules_of(verdict.findings), Strings{});
  EXPECT_EQ(rules_of(verdict.notes), Strings{"too-many-workers"});
}

TEST(TooManyWorkers, SpinningRanksLoseTheirSpinning) {
  Scene scene(6);
  scene.add_ranks(12, {0.5, 0.5, "", 0.3});
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"too-many-workers"});
  EXPECT_NEAR(*verdict.findings[0].lost_s, 6, 0.05);
}

TEST(TooManyWorkers, RanksThatSpinOnCpusOfTheirOwnAreClear) {
  Scene scene(6);
  scene.add_ranks(6, {0.99, 0.01, "", 0.6});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(verdict.findings.size() + verdict.notes.size(), 0U);
}

TEST(TooManyWorkers, IdleTimeBehindALearnerIsNotLockstep) {
  Scene scene(2);
  const int learner = scene.add_process(0, "learner", {0.5, 0});
  for (int i = 0; i < 8; ++i) scene.add_process(learner, "actor", {0.125, 0.375});
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"serial-bottleneck"});
}

TEST(NestedThreads, IdlePoolsAreHarmless) {
  Scene scene(2);
  for (int i = 0; i < 2; ++i)
    scene.add_thread(scene.add_process(0, "worker", {0.99, 0.01}), "libopenblas.so.0", {0.01});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(verdict.findings.size() + verdict.notes.size(), 0U);
}

TEST(NestedThreads, PoolsThatFitAreClear) {
  Scene scene(4);
  for (int i = 0; i < 2; ++i)
    scene.add_thread(scene.add_process(0, "worker", {1}), "libgomp.so.1", {1});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(verdict.findings.size() + verdict.notes.size(), 0U);
}

TEST(NestedThreads, PlainThreadsThatTakeTurnsGetOnlyANote) {
  Scene scene(2);
  for (int i = 0; i < 2; ++i)
    scene.add_thread(scene.add_process(0, "worker", {0.5, 0.5}), "worker", {0.5, 0.5});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(rules_of(verdict.findings), Strings{});
  EXPECT_EQ(rules_of(verdict.notes), Strings{"nested-threads"});
}

TEST(NestedThreads, MatlabGetsItsOwnWords) {
  Scene scene(4);
  for (int i = 0; i < 2; ++i) {
    const int worker = scene.add_process(0, "MATLAB", {0.5, 0.5});
    scene.recording.processes[worker].programs[0].arguments.emplace_back("-dmlworker");
    for (int thread = 0; thread < 3; ++thread) scene.add_thread(worker, "libiomp5.so", {0.5, 0.5});
  }
  EXPECT_EQ(judged(scene).findings.at(0).fix.paste.plain(),
            "c = parcluster; c.NumThreads = 2; parpool(c, 2)");
}

TEST(SmtSharing, SlurmsHyperthreadsGetSlurmsFix) {
  Scene scene(8, 2);
  scene.recording.threads[0].masks[0].cpus = CpuSet::parse("0-3");
  scene.recording.launch.settings = {"SLURM_CPUS_ON_NODE=4"};
  scene.add_workers(4, {1, 0, "0-3"});
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"smt-sharing"});
  EXPECT_TRUE(contains(verdict.findings[0].summary.plain(), "no whole core"));
  EXPECT_EQ(verdict.findings[0].fix.paste.plain(), "#SBATCH --threads-per-core=1");
}

TEST(IdleCores, ASaturatedPoolIsAFindingAndAStarvedOneIsNot) {
  Scene saturated(8);
  saturated.add_workers(2, {1});
  const Verdict verdict = judged(saturated);
  ASSERT_EQ(rules_of(verdict.findings), Strings{"idle-cores"});
  EXPECT_EQ(verdict.findings[0].speedup->low, 1);
  EXPECT_NEAR(verdict.findings[0].speedup->high, 4, 0.05);

  Scene starved(8);
  starved.add_workers(2, {0.4});
  EXPECT_EQ(rules_of(judged(starved).findings), Strings{});
}

TEST(IdleCores, AnIdleServerBesideASaturatedPoolHidesNothing) {
  Scene scene(8);
  scene.add_workers(2, {1});
  scene.add_workers(1, {0.001});
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"idle-cores"});
}

TEST(IdleCores, TwoUnlikeProgramsAreNoPool) {
  Scene scene(8);
  scene.add_process(0, "gzip", {1});
  scene.add_process(0, "sort", {1});
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
}

TEST(IdleCores, TheCoresAreSharedBetweenPools) {
  Scene scene(8);
  for (const char* name : {"first", "second"}) {
    const int parent = scene.add_process(0, name, {});
    for (int i = 0; i < 2; ++i) scene.add_process(parent, "actor", {1});
  }
  EXPECT_TRUE(
      contains(judged(scene).findings.at(0).fix.text(), "4 workers in each of the 2 pools"));
}

TEST(IdleCores, ASlurmThatConfinesNothingGaveOnlyWhatItCounts) {
  Scene scene(16);
  scene.recording.launch.settings = {"SLURM_CPUS_ON_NODE=2"};
  scene.add_workers(2, {1});
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
}

TEST(Binding, ThreadsThatPassALockAroundGainNothingFromMoreCpus) {
  Scene scene(4);
  const int process = scene.add_process(0, "python", {});
  for (int i = 0; i < 4; ++i)
    scene.add_thread(process, "python",
                     {.cpu = 0.25, .queue = 0.1, .mask = "0", .waits = spool::State::OnLock});
  const Strings rules = rules_of(judged(scene).findings);
  EXPECT_EQ(std::count(rules.begin(), rules.end(), "binding"), 0);
}

TEST(NestedThreads, AVariableThatTheJobSetsItselfIsChangedThere) {
  for (const bool on_the_line : {false, true}) {
    Scene scene(2);
    if (on_the_line) scene.recording.launch.command = {"env", "OMP_NUM_THREADS=2", "job"};
    for (int i = 0; i < 2; ++i) {
      const int worker = scene.add_process(0, "worker", {0.5, 0.5});
      scene.recording.processes[worker].programs[0].settings = {"OMP_NUM_THREADS=2"};
      scene.add_thread(worker, "libgomp.so.1", {0.5, 0.5});
    }
    const Fix fix = judged(scene).findings.at(0).fix;
    EXPECT_EQ(fix.paste.plain(),
              on_the_line ? "OMP_NUM_THREADS=1 env OMP_NUM_THREADS=1 job" : "OMP_NUM_THREADS=1");
  }
}

TEST(NestedThreads, PoolsThatAreToldNotToSpinAreNotTakenTo) {
  Scene scene(2);
  for (int i = 0; i < 2; ++i) {
    const int worker = scene.add_process(0, "worker", {0.5, 0.5});
    scene.recording.processes[worker].programs[0].settings = {"OMP_WAIT_POLICY=passive"};
    scene.add_thread(worker, "libgomp.so.1", {0.5, 0.5});
  }
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{});
}

TEST(Judge, AKernelWithoutQueueTimesIsNotJudgedOnThem) {
  Scene scene(2);
  scene.recording.nodes[0].description.has_queue_times = 0;
  scene.add_workers(2, {0.5, 0, "0"});
  const Verdict verdict = judged(scene);
  EXPECT_EQ(verdict.not_judged.size(), 20U);
  EXPECT_EQ(rules_of(verdict.findings), Strings{});
}

TEST(Judge, TwoFaultsShareTheLoss) {
  Scene scene(2);
  scene.add_ranks(8, {0.125, 0.875, "0", 0.075});
  const Verdict verdict = judged(scene);
  ASSERT_EQ(rules_of(verdict.findings), (Strings{"binding", "too-many-workers"}));
  EXPECT_NEAR(*verdict.findings[0].lost_s, 5, 0.05);
  EXPECT_NEAR(*verdict.findings[1].lost_s, 3, 0.05);
}

TEST(Judge, AnyJobsAccountsAddUpAndNoSecondIsChargedTwice) {
  std::mt19937 random(1);
  const auto share = [&] { return std::uniform_real_distribution(0.0, 1.0)(random); };
  for (int round = 0; round < 100; ++round) {
    Scene scene(4, 1 + round % 2);
    for (int group = 0; group < 3; ++group) {
      const double cpu = share() / 4;
      const Behaviour behaviour{cpu, share() * (1 - cpu),
                                group == 0 ? "" : std::to_string(random() % 4)};
      round % 3 == 0 ? scene.add_ranks(2, {cpu, behaviour.queue, behaviour.mask, cpu * share()})
                     : scene.add_workers(2, behaviour);
    }
    scene.add_neighbour(0, share());
    if (round % 5 == 0) scene.add_quota(1, share());
    const model::Model model(scene.finish());
    for (const model::Account& account : model.ledger.threads)
      ASSERT_NEAR(account.alive_s(), 10, 1e-6);
    double lost_s = 0;
    for (const Finding& finding : judged(scene).findings) {
      lost_s += *finding.lost_s;
      ASSERT_LE(finding.speedup->low, finding.speedup->expected);
      ASSERT_LE(finding.speedup->expected, finding.speedup->high);
    }
    ASSERT_LT(lost_s, 10);
  }
}

}  // namespace
}  // namespace perfwrap
