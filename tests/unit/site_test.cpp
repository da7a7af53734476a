// Hardware that the tests lack: sysfs trees, rank tables and made-up recordings.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "analyzer/site/ascend.h"
#include "analyzer/site/debug.h"
#include "analyzer/site/fabric.h"
#include "analyzer/site/shm.h"
#include "catalog/refusals.h"
#include "preload/agent/site/fabric.h"
#include "tests/unit/scene.h"
#include "tests/unit/stored_runs.h"

namespace perfwrap::site {
namespace {

// A node with Ethernet and an InfiniBand adapter whose second port has no cable, as sysfs shows it.
class OnInfiniBand : public testing::Test {
 protected:
  OnInfiniBand() {
    const std::string ports = "infiniband/mlx5_0/ports/";
    for (const auto& [path, text] :
         std::map<std::string, std::string>{{ports + "1/state", "4: ACTIVE"},
                                            {ports + "1/phys_state", "5: LinkUp"},
                                            {ports + "1/rate", "100 Gb/sec (4X EDR)"},
                                            {ports + "1/link_layer", "InfiniBand"},
                                            {ports + "1/counters/port_xmit_data", "1000"},
                                            {ports + "1/counters/port_rcv_data", "N/A (no PMA)"},
                                            {ports + "2/state", "1: DOWN"},
                                            {ports + "2/phys_state", "2: Polling"},
                                            {ports + "2/rate", "2.5 Gb/sec (1X SDR)"},
                                            {"infiniband/mlx5_0/device/net/ib0/dev_port", "0"},
                                            {"infiniband/mlx5_0/device/net/ib1/dev_port", "1"},
                                            {"infiniband_verbs/uverbs3/ibdev", "mlx5_0"},
                                            {"net/eth0/type", "1"},
                                            {"net/eth0/operstate", "up"},
                                            {"net/eth0/speed", "1000"},
                                            {"net/ib0/type", "32"},
                                            {"net/ib0/operstate", "up"},
                                            {"net/ib1/type", "32"},
                                            {"net/ib1/operstate", "down"}}) {
      const std::filesystem::path file = std::filesystem::path(sys) / "class" / path;
      std::filesystem::create_directories(file.parent_path());
      std::ofstream(file) << text << "\n";
    }
    for (const spool::RdmaPort& port : agent::read_rdma_ports(sys))
      node().ports[{port.device, port.port}] = {port};
    for (spool::Interface& each : agent::read_interfaces(sys)) {
      each.addresses = {each.name + " of 0"};
      node().interfaces[each.name] = each;
    }
    scene.recording.surroundings = {
        {{.shm_bytes = 64 << 20, .has_verbs_library = 1, .devices = {"infiniband/uverbs3"}}}};
    scene.recording.processes[0].surroundings = 0;
    node().description.memory_bytes = int64_t{64} << 30;
    program().lockable_bytes = INT64_MAX;
  }

  Node& node() { return scene.recording.nodes[0]; }
  spool::Program& program() { return scene.recording.processes[0].programs[0]; }
  spool::Surroundings& around() { return scene.recording.surroundings[0].seen; }
  Site with(const Strings& settings) {
    program().settings = settings;
    return {scene.recording, 0};
  }
  static Strings pastes(const Risks& risks) {
    Strings all;
    for (const Risk& risk : risks) all.push_back(risk.fix.paste.plain());
    return all;
  }

  // Two workers of a framework, which wait half of the time and send 500 MB each to the other's
  // node.
  Verdict judged_with_traffic_on(const std::string& interface, const Strings& settings) {
    Recording& recording = scene.recording;
    scene.add_workers(2, {.cpu = 0.5, .waits = spool::State::Asleep});
    scene.add_neighbour(0, -0.5);  // the second worker moves to the other node
    const Node other = node();
    recording.nodes.push_back(other);
    for (auto& [name, each] : recording.nodes[1].interfaces) each.addresses = {name + " of 1"};
    recording.agents.push_back({.node = 1, .clock = {.reference = 1}});
    for (const int side : {0, 1}) {
      Process& worker = recording.processes[1 + side];
      worker.node = side;
      worker.agent = side;
      worker.surroundings = 0;
      worker.programs[0].settings = settings;
      worker.programs[0].settings.insert(worker.programs[0].settings.end(),
                                         {"WORLD_SIZE=2", "RANK=" + std::to_string(side)});
      recording.sockets.push_back({.process = 1 + side,
                                   .peer_process = kNone,
                                   .address = interface + " of " + std::to_string(side),
                                   .peer_address = interface + " of " + std::to_string(1 - side),
                                   .sent_bytes = 500'000'000});
    }
    return judged(scene);
  }

  std::string sys = StoredRuns::path_for("sys");
  Scene scene{1};
};

TEST_F(OnInfiniBand, ThePortsAreRead) {
  const spool::RdmaPort& port = *active_port(node());
  EXPECT_EQ(port_text(port), "mlx5_0 (InfiniBand, 100 Gb/s)");
  EXPECT_EQ(std::pair(port.verbs_file, port.interfaces),
            std::pair(std::string("uverbs3"), Strings{"ib0"}));
  const spool::RdmaSample sample = agent::read_port_counters(sys, port);
  EXPECT_EQ(std::pair(sample.sent_bytes, sample.received_bytes), std::pair(4000L, -1L));
  EXPECT_EQ(fast_interface(node()), "ib0");
  EXPECT_TRUE(rdma_risks(with({})).empty()) << "one port is enough";
}

TEST_F(OnInfiniBand, APortWithoutASubnetManager) {
  node().ports.begin()->second.description.state = "INIT";
  EXPECT_TRUE(contains(rdma_risks(with({})).at(0).fix.text(), "subnet manager"));
}

TEST_F(OnInfiniBand, AnOrdinaryEthernetCardIsNoFabric) {
  node().ports.erase(std::next(node().ports.begin()));
  spool::RdmaPort& port = node().ports.begin()->second.description;
  port.link_layer = "Ethernet";
  port.megabits_per_s = 1000;
  EXPECT_TRUE(transport_risks(with({"NCCL_IB_DISABLE=1"})).empty());
  port.megabits_per_s = 100'000;
  EXPECT_EQ(transport_risks(with({"NCCL_IB_DISABLE=1"})).size(), 1U);
  port.state = "DOWN";
  EXPECT_TRUE(rdma_risks(with({})).empty());
}

TEST_F(OnInfiniBand, FixesAreWordedForThePlace) {
  around().devices.clear();
  program().lockable_bytes = 64 << 10;
  const auto fixes = [&](const Strings& settings) {
    return join(pastes(rdma_risks(with(settings))), " | ") + " | " +
           shm_fix(with(settings)).paste.plain();
  };
  EXPECT_EQ(fixes({"SLURM_JOB_ID=1"}),
            " | ulimit -l unlimited | mount -o remount,size=8G /dev/shm");
  EXPECT_EQ(fixes({"APPTAINER_NAME=a.sif"}),
            "--bind /dev/infiniband | ulimit -l unlimited | --bind /dev/shm");
  EXPECT_EQ(fixes({"KUBERNETES_SERVICE_PORT=443"}),
            " | securityContext: {capabilities: {add: [IPC_LOCK]}} | {name: shm, emptyDir: "
            "{medium: Memory, sizeLimit: 8Gi}}");
  EXPECT_EQ(fixes({"KUBERNETES_SERVICE_PORT=443", "DET_TASK_TYPE=TRIAL"}),
            "task_container_defaults: {devices: [{host_path: /dev/infiniband/, container_path: "
            "/dev/infiniband/}]} | "
            "task_container_defaults: {add_capabilities: [IPC_LOCK]} | task_container_defaults: "
            "{shm_size_bytes: 8589934592}");
  around().container = "docker";
  EXPECT_EQ(fixes({}),
            "--device=/dev/infiniband | --ulimit memlock=-1 --cap-add=IPC_LOCK | --shm-size=8g");
}

TEST_F(OnInfiniBand, SettingsThatPickEthernet) {
  for (const char* setting : {"NCCL_SOCKET_IFNAME=eth", "NCCL_SOCKET_IFNAME=^ib,lo",
                              "GLOO_SOCKET_IFNAME=eth0", "NCCL_IB_DISABLE=1", "UCX_TLS=tcp,sm",
                              "UCX_TLS=^ib", "UCX_NET_DEVICES=eth0", "FI_PROVIDER=tcp"})
    EXPECT_EQ(transport_risks(with({setting})).size(), 1) << setting;
  for (const char* setting :
       {"NCCL_SOCKET_IFNAME=ib", "NCCL_SOCKET_IFNAME=^docker,lo", "NCCL_SOCKET_IFNAME==eth",
        "NCCL_IB_DISABLE=0", "UCX_TLS=rc,tcp", "UCX_TLS=self,sm", "UCX_NET_DEVICES=mlx5_0:1",
        "OMPI_MCA_btl_tcp_if_include=10.0.0.0/8"})
    EXPECT_TRUE(transport_risks(with({setting})).empty()) << setting;
  EXPECT_EQ(pastes(transport_risks(with({"GLOO_SOCKET_IFNAME=eth0", "DET_TASK_TYPE=TRIAL"}))),
            Strings{"task_container_defaults: {dtrain_network_interface: ib0}"});
  node().interfaces["ib0"].is_up = 0;
  EXPECT_TRUE(transport_risks(with({"GLOO_SOCKET_IFNAME=eth0"})).empty());
}

TEST_F(OnInfiniBand, GlooOnEthernetLosesItsTimeOnTheWire) {
  const Finding finding =
      judged_with_traffic_on("eth0", {"GLOO_SOCKET_IFNAME=eth0"}).findings.at(0);
  EXPECT_EQ(finding.rule, "slow-transport");
  EXPECT_EQ(finding.fix.paste.plain(), "export GLOO_SOCKET_IFNAME=ib0");
  EXPECT_NEAR(finding.lost_s.value_or(0), 4, 0.2) << "500 MB at 1 Gb/s";
}

TEST_F(OnInfiniBand, IpOverInfiniBandIsNamed) {
  const Verdict verdict = judged_with_traffic_on("ib0", {});
  EXPECT_TRUE(verdict.findings.empty());
  EXPECT_TRUE(std::any_of(verdict.notes.begin(), verdict.notes.end(), [](const Finding& each) {
    return contains(each.summary.plain(), "IP-over-InfiniBand");
  }));
}

TEST_F(OnInfiniBand, ALoneProgramNeedsNoAdapter) {
  around().devices.clear();
  scene.add_workers(1, {.cpu = 1});
  EXPECT_EQ(rules_of(judged(scene).notes), Strings{});
}

TEST(RankTable, BothTemplatesHoweverTheyWereSaved) {
  const std::string by_number = R"({"server_list": [{"device": [{"rank_id": "0"},
	{"rank_id": 1}]}]})";
  std::string from_windows = "\ufeff" + by_number;
  from_windows.insert(from_windows.find('\n'), "\r");
  for (const std::string& text : {by_number, from_windows})
    EXPECT_EQ(parse_rank_table(text).ranks, (Strings{"0", "1"}));
  const RankList by_pod = parse_rank_table(
      R"({"group_list": [{"instance_list": [{"pod_name": "tf-a", "devices": [{}, {}]}]}]})");
  EXPECT_EQ(std::pair(by_pod.ranks, by_pod.devices), std::pair(Strings{"tf-a"}, 2));
  EXPECT_EQ(parse_rank_table("{\n\"a\": 1 // one\n}").problem,
            "it stops being JSON at line 2, which has a comment");
  for (const char* text : {"", "[]", "{\"server_list\": 3}", "\xff\xfe{", "1e999"})
    EXPECT_NE(parse_rank_table(text).problem, "") << text;
}

TEST(Ascend, CompilersShareFourFifthsOfTheCores) {
  Scene scene(48, 2);
  const auto limit = [&](const char* setting, int devices) {
    scene.recording.processes[0].programs[0].settings = {"ASCEND_DEVICE_ID=0", setting};
    const Risks risks = compiler_risks({scene.recording, 0}, devices);
    return risks.empty() ? "" : risks[0].fix.paste.plain();
  };
  EXPECT_EQ(limit("", 8), "export TE_PARALLEL_COMPILER=4");
  EXPECT_EQ(limit("TE_PARALLEL_COMPILER=4", 8), "");
  EXPECT_EQ(limit("", 4), "");
}

TEST(Ascend, DumpsAndTraces) {
  EXPECT_EQ(debug_risks({"PROFILING_MODE=true", "AICPU_PROFILING_MODE=true", "DUMP_GE_GRAPH=2",
                         "OP_NO_REUSE_MEM=Add"})
                .size(),
            4);
  EXPECT_EQ(debug_risks({"PROFILING_MODE=false", "PROFILING_OPTIONS=task_trace"}).size(), 0);
  EXPECT_EQ(debug_risks({"PROFILING_OPTIONS=training_trace", "FP_POINT=a"}).size(), 1);
  EXPECT_EQ(debug_risks({"PROFILING_OPTIONS=training_trace", "FP_POINT=a", "BP_POINT=b"}).size(),
            0);
}

TEST(LaunchRequest, WhatOpenMpiGrantsOnFourCoresWithHyperthreads) {
  const auto fitting = [](std::string_view line, const Strings& settings = {}) {
    const std::vector<std::string_view> words = split(line, ' ');
    return catalog::refusal_of(catalog::Launcher::OpenMpi4, {words.begin(), words.end()}, settings,
                               {4, 8})
        .value_or(catalog::Refusal{.fitting = -1})
        .fitting;
  };
  EXPECT_EQ(fitting("mpirun -np 5 a"), 4);
  EXPECT_EQ(fitting("mpirun -np 5 --oversubscribe --bind-to core a"), 4);
  EXPECT_EQ(fitting("mpirun -n 9 --use-hwthread-cpus a"), 8);
  EXPECT_EQ(fitting("mpirun -np 3 --map-by slot:PE=2 a"), 2);
  for (const char* line : {"mpirun -np 4 a -np 9", "mpirun -np 9 --oversubscribe a",
                           "mpirun -np 9 --hostfile f a", "mpirun -np 9 -H a:5,b:4 a"})
    EXPECT_EQ(fitting(line), -1) << line;
  EXPECT_EQ(fitting("mpirun -np 9 a", {"OMPI_MCA_rmaps_base_oversubscribe=1"}), -1);
}

}  // namespace
}  // namespace perfwrap::site
