#include <gtest/gtest.h>

#include "analyzer/ledger/masks.h"
#include "analyzer/mpi/worlds.h"
#include "analyzer/roles/groups.h"
#include "analyzer/waits/model.h"
#include "base/figures.h"
#include "catalog/slurm.h"
#include "tests/unit/scene.h"

namespace perfwrap::model {
namespace {

TEST(Ids, ATableHasNoRowForNone) {
  const ById<RoleId, int> table(2);
  EXPECT_EQ(table[RoleId(1)], 0);
  EXPECT_THROW(table[RoleId()], std::out_of_range);
}

TEST(Words, AFunctionLosesItsParametersAndTemplateArguments) {
  EXPECT_EQ(without_parameters("bool ns::wait<flag<false, true>, true>(int)"), "ns::wait");
  EXPECT_EQ(without_parameters("Grid<float>::step(int)"), "Grid<float>::step");
  EXPECT_EQ(without_parameters("Grid::operator>(Grid)"), "Grid::operator>");
  EXPECT_EQ(without_parameters("wait<Queue::push(Item)::<lambda()> >"), "wait");
  EXPECT_EQ(without_parameters("Grid::operator()(int) const"), "Grid::operator()");
  EXPECT_EQ(without_parameters("double Dice<double>::operator()<Twister<32ul> >(Twister<32ul>&)"),
            "Dice::operator()");
  EXPECT_EQ(without_parameters("Out& operator<< <char>(Out&, char)"), "operator<<");
  EXPECT_EQ(without_parameters("main::{lambda()#2}::operator()() const"), "main");
  EXPECT_EQ(without_parameters("<module>"), "<module>");
}

TEST(Ledger, QueueTimeThatIsReportedLateGoesBackToWhenItPassed) {
  Scene scene(1);
  scene.add_workers(1, {});
  std::vector<spool::ThreadSample>& samples = scene.recording.threads[1].samples;
  for (int second = 5; second <= 10; ++second) samples[second].queue_ns = 4 * kSecond;
  const Model model(scene.finish());
  for (int at = 0; at < model.ledger.windows.count; ++at) {
    const double time_s = (at + 0.5) * model.ledger.windows.length_s;
    EXPECT_NEAR(model.ledger.nodes[0][at].slices[1].account.queue_s(),
                time_s > 1 && time_s < 5 ? model.ledger.windows.length_s : 0, 1e-9);
  }
}

TEST(Ledger, ARankThatYieldsInMpiIsNotTakenToSpin) {
  Scene scene(1);
  scene.add_ranks(1, {0.5, 0.5, "", 0.25});
  scene.recording.threads[1].off_cpu_in_mpi_ns = 5 * kSecond;
  EXPECT_NEAR(Model(scene.finish()).ledger.threads[1].in[kInMpi], 0, 1e-6);
}

TEST(Workers, LaunchersHelpersAndParentsAreNone) {
  Scene scene(4);
  const int parent = scene.add_process(scene.add_process(0, "orterun", {0.3}), "python3", {0.9});
  scene.add_process(parent, "tracker", {0.01});
  scene.add_process(parent, "actor", {0.9});
  scene.add_process(parent, "actor", {0});
  const Workers workers = model::Model(scene.finish()).workers;
  EXPECT_EQ(workers.role_of, (std::vector{Role::Coordinator, Role::Launcher, Role::Coordinator,
                                          Role::Helper, Role::Worker, Role::Worker}));
}

TEST(Workers, AnUnseenThreadGoesWithTheMostUnlessItIsAsBusyAsAnother) {
  enum Entry : uint8_t { kConsume, kProduce };
  const std::vector<int> entries = {kConsume, kConsume, kProduce, kNone, kNone};
  std::vector<Member> facts;
  for (const int64_t demand_ns : {5, 1, 98, 30, 95}) facts.push_back({0, 100, demand_ns});
  const auto parts = split_by({0, 1, 2, 3, 4}, facts, [&](int at) { return entries[at]; });
  EXPECT_EQ(parts.at(kConsume), std::vector({0, 1, 3}));
  EXPECT_EQ(parts.at(kProduce), std::vector({2, 4}));
}

TEST(Workers, APoolsMemberThatWaitsForItsSimulatorIsNone) {
  Scene scene(4);
  for (int i = 0; i < 3; ++i) {
    const int member = scene.add_process(0, "python3", {0.01});
    scene.recording.processes[member].forked_only = true;
    scene.add_process(member, "simulator", {0.9});
  }
  const Workers workers = model::Model(scene.finish()).workers;
  ASSERT_EQ(workers.list.size(), 3U);
  EXPECT_EQ(pool_shape(scene.recording, workers).workers, 3);
}

TEST(Workers, AShortForkBesideAnIdleOneIsNoPool) {
  Scene scene(4);
  const std::array forks = {scene.add_process(0, "job", {}), scene.add_process(0, "job", {0.01})};
  for (const int fork : forks) scene.recording.processes[fork].forked_only = true;
  scene.recording.threads[forks[0]].samples = {
      {}, {.time_ns = 100 * kMillisecond, .cpu_ns = 50 * kMillisecond}};
  for (int i = 0; i < 2; ++i) scene.add_process(forks[1], "actor", {0.9});
  EXPECT_EQ(model::Model(scene.finish()).workers.list.size(), 2U);
}

TEST(Workers, ATrainerWithARankStaysOneAboveItsLoaders) {
  Scene scene(8);
  for (const char* rank : {"RANK=0", "RANK=1"}) {
    const int trainer = scene.add_process(0, "python3", {0.9});
    scene.recording.processes[trainer].programs[0].settings = {rank, "WORLD_SIZE=2"};
    for (int i = 0; i < 2; ++i) scene.add_process(trainer, "loader", {0.5});
  }
  EXPECT_EQ(model::Model(scene.finish()).workers.role_of[1], Role::Worker);
}

TEST(Worlds, TwoLaunchersOfOneSizeAreKeptApart) {
  Scene scene(4);
  const std::array launchers = {scene.add_process(0, "orterun", {}),
                                scene.add_process(0, "orterun", {})};
  for (const auto& [launcher, rank] : {std::pair{0, 0}, {1, 1}, {1, 0}, {0, 1}}) {
    Process& process =
        scene.recording.processes[scene.add_process(launchers[launcher], "rank", {1})];
    process.rank = rank;
    process.world_size = 2;
  }
  const std::vector<World> worlds = find_worlds(scene.finish());
  ASSERT_EQ(worlds.size(), 2U);
  EXPECT_EQ(worlds[0].processes, (std::map<int, int>{{0, 3}, {1, 6}}));
}

TEST(Masks, AProbeThatPutsTheMaskBackIsNotItsAuthor) {
  Scene scene(2);
  const int parent = scene.add_process(0, "parent", {});
  const int child = scene.add_process(parent, "child", {1, 0, "0"});
  const auto set = [](int64_t ms, const char* cpus, const char* library) {
    return MaskEntry{ms * kMillisecond, CpuSet::parse(cpus), "sched_setaffinity", library};
  };
  scene.recording.threads[parent].masks.push_back(set(-900, "0", "libgomp.so.1"));
  scene.recording.threads[parent].masks[0].time_ns = -kSecond;
  for (const MaskEntry& entry : {set(100, "1", "libhwloc.so"), set(101, "0", "libhwloc.so")}) {
    scene.recording.threads[child].masks.push_back(entry);
  }
  const MaskOrigin origin = origin_of_mask(scene.recording, child, kSecond);
  EXPECT_EQ(origin.thread, parent);
  EXPECT_EQ(origin.entry->library, "libgomp.so.1");
}

TEST(Slurm, HostLists) {
  EXPECT_EQ(catalog::expand_host_list("n[08-10,3],gpu1,r[1-2]x[5]"),
            (Strings{"n08", "n09", "n10", "n3", "gpu1", "r1x5", "r2x5"}));
  for (const char* bad : {"n[1-", "n[a]", "n[1-99999999999]"})
    EXPECT_EQ(catalog::expand_host_list(bad), Strings{}) << bad;
}

TEST(Slurm, CpusOnEachNode) {
  const Strings job = {"SLURM_JOB_NODELIST=n[1-3]", "SLURM_JOB_CPUS_PER_NODE=28(x2),14"};
  EXPECT_EQ(catalog::slurm_cpus_on_node(job, "n2.example.org"), 28);
  EXPECT_EQ(catalog::slurm_cpus_on_node(job, "n3"), 14);
  EXPECT_EQ(catalog::slurm_cpus_on_node(job, "login"), std::nullopt);
}

TEST(Words, FiguresRoundIntoTheNextUnit) {
  EXPECT_EQ(duration_text(0.9999), "1.0 s");
  EXPECT_EQ(duration_text(59.99), "1 min 0 s");
  EXPECT_EQ(duration_text(580), "9 min 40 s");
  EXPECT_EQ(duration_text(7199), "2 h 0 min");
  EXPECT_EQ(count_text(0.98, "core"), "1 core");
  EXPECT_EQ(factor_text(9.97), "10x");
}

}  // namespace
}  // namespace perfwrap::model
