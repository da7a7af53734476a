// Clusters that the tests lack: other fabrics, large nodes, and the runs of a whole array.
#include <gtest/gtest.h>

#include "analyzer/predict/next_request.h"
#include "catalog/slurm.h"
#include "catalog/transports.h"
#include "report/compare/runs.h"
#include "tests/unit/made_report.h"
#include "tests/unit/scene.h"

namespace perfwrap {
namespace {

TEST(Transports, EachAdapterGetsTheSettingsThatDriveIt) {
  using catalog::Mpi;
  const auto fix = [](Mpi mpi, const char* device) {
    return catalog::for_rdma({}, mpi, {.device = device, .port = 1});
  };
  EXPECT_EQ(fix(Mpi::OpenMpi, "mlx5_0"), (Variables{{"OMPI_MCA_pml", "ucx"}}));
  EXPECT_EQ(fix(Mpi::OpenMpi, "hfi1_0"),
            (Variables{{"OMPI_MCA_pml", "cm"}, {"OMPI_MCA_mtl", "psm2"}}));
  EXPECT_EQ(fix(Mpi::OpenMpi, "rdmap16s27"),
            (Variables{{"OMPI_MCA_pml", "cm"}, {"OMPI_MCA_mtl", "ofi"}}));
  EXPECT_EQ(fix(Mpi::Intel, "mlx5_0"), (Variables{{"FI_PROVIDER", "mlx"}}));
  EXPECT_EQ(fix(Mpi::Intel, "efa_0"), (Variables{{"FI_PROVIDER", "efa"}}));
}

TEST(SlurmFixes, TheyTakeTheFormThatTheJobHasUsed) {
  EXPECT_EQ(catalog::doubled_memory_option({}, 2000), "--mem=4000M");
  EXPECT_EQ(catalog::doubled_memory_option({"SLURM_MEM_PER_CPU=1000"}, 2000),
            "--mem-per-cpu=2000M");
  EXPECT_EQ(catalog::doubled_memory_option({"SLURM_MEM_PER_GPU=700", "SLURM_GPUS_ON_NODE=2"}, 1400),
            "--mem-per-gpu=1400M");
  EXPECT_EQ(catalog::cpus_option({}, 2, 1), "--cpus-per-task=2");
  EXPECT_EQ(catalog::cpus_option({"SLURM_CPUS_PER_GPU=1", "SLURM_GPUS_ON_NODE=1"}, 2, 1),
            "--cpus-per-gpu=2");
}

TEST(Allocation, HyperthreadsThatTheTasksMayNotUseAreNotTheJobs) {
  Scene scene(8, 2);
  scene.recording.launch.settings = {"SLURM_CPUS_ON_NODE=8", "SLURM_HINT=nomultithread"};
  scene.recording.threads[0].masks[0].cpus = CpuSet::parse("0,2,4,6");
  scene.add_workers(4, {1, 0, "0,2,4,6"});
  for (Process& each : scene.recording.processes)
    each.programs[0].settings = scene.recording.launch.settings;
  EXPECT_EQ(model::Model(scene.finish()).allocations[0].cpus.text(), "0,2,4,6");
}

TEST(Binding, RanksOnCoresOfTheirOwnAreNotCrowdedByANeighbour) {
  Scene scene(2);
  scene.add_ranks(1, {0.7, 0.3, "0"});
  scene.add_ranks(1, {0.7, 0, "1"});
  scene.add_neighbour(0, 0.3);
  EXPECT_EQ(rules_of(judged(scene).findings), Strings{"outside-load"});
}

TEST(OutsideLoad, ANeighbourErasesNoOtherFinding) {
  Scene scene(4);
  scene.add_workers(4, {0.125, 0.875, "0"});
  scene.add_neighbour(0, 0.5);
  for (const int cpu : {1, 2, 3}) scene.add_neighbour(cpu, 0.5);
  const Strings found = rules_of(judged(scene).findings);
  EXPECT_EQ(std::set(found.begin(), found.end()),
            (std::set<std::string>{"binding", "outside-load"}));
}

std::optional<NextRequest> request_after(Scene& scene) {
  const model::Model model(scene.finish());
  return model::plan_request(model::Baseline(model));
}

TEST(NextRequest, FourBusyWorkersOnSixteenCpusAskForFour) {
  Scene scene(16);
  scene.recording.launch.settings = {"SLURM_CPUS_ON_NODE=16"};
  scene.add_workers(4, {1});
  for (Process& each : scene.recording.processes) each.totals.peak_memory_bytes = 200 << 20;
  const NextRequest request = request_after(scene).value();
  EXPECT_EQ(request.text,
            "#SBATCH --nodes=1 --ntasks=1 --cpus-per-task=4\n#SBATCH --mem=1300M\n"
            "#SBATCH --time=0:02:00");
  EXPECT_NEAR(request.saved_core_hours, 12.0 * Scene::kSeconds / 3600, 1e-3);
  scene.recording.end->exit_status = 1;
  EXPECT_FALSE(request_after(scene)) << "a job that failed may not have reached its peak";
}

TEST(NextRequest, WorkersThatTakeTurnsAskForACpuEach) {
  Scene scene(16);
  scene.recording.launch.settings = {"SLURM_CPUS_ON_NODE=2"};
  scene.recording.threads[0].masks[0].cpus = CpuSet::parse("0-1");
  scene.add_workers(8, {0.25, 0.75, "0-1"});
  EXPECT_EQ(request_after(scene).value().cpus, 8);
}

TEST(RunTable, CausesOutliersAndSlowNodes) {
  std::vector<compare::ListedRun> runs;
  const std::array<std::pair<const char*, double>, 7> tasks = {
      {{"a", 10}, {"a", 11}, {"b", 10}, {"b", 30}, {"c", 14}, {"c", 15}, {"d", 10}}};
  for (const auto& [host, wall_s] : tasks) {
    const std::string task = std::to_string(runs.size());
    db::Report report = test::made_report(2, wall_s, wall_s);
    report.run.command = {"train", "--seed", task};
    report.run.hosts = {{host, 100}};
    report.run.settings = {"SLURM_ARRAY_JOB_ID=1", "SLURM_ARRAY_TASK_COUNT=9",
                           "SLURM_ARRAY_TASK_ID=" + task};
    test::add_finding(report, wall_s > 20 ? "slow-io" : "gil", 2);
    runs.push_back({task, report});
  }
  runs.push_back({"damaged", std::nullopt, "no spool"});
  const compare::RunTable table = compare::tabulate(runs);
  EXPECT_EQ(std::pair(table.causes.at(0).rule, table.causes[0].lost_s),
            std::pair(std::string("gil"), 12.0));
  EXPECT_EQ(table.causes.at(1).runs, Strings{"3"});
  ASSERT_EQ(table.outliers.size(), 1U);
  EXPECT_EQ(table.outliers[0].run, "3");
  ASSERT_EQ(table.slow_nodes.size(), 1U) << "one slow run does not make b slow";
  EXPECT_EQ(table.slow_nodes[0].host, "c");
  EXPECT_EQ(table.missing_tasks, 2);
}

}  // namespace
}  // namespace perfwrap
