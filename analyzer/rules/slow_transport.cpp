// slow-transport: traffic goes over TCP although shared memory or RDMA is there.

#include "analyzer/rules/advice.h"
#include "analyzer/rules/launcher_line.h"
#include "analyzer/rules/rule.h"
#include "analyzer/rules/transport.h"
#include "analyzer/site/ascend.h"
#include "analyzer/site/fabric.h"
#include "catalog/transports.h"

namespace perfwrap::rules {
namespace {

// Those of the rank's settings that choose a transport.
void add_causes(Finding& finding, const Process& rank, const Variables& changed) {
  Strings given;
  for (const auto& [name, value] : changed) {
    if (const auto own = rank.setting(name); own && *own != value)
      given.push_back(name + "=" + *own);
  }
  finding.evidence.push_back(
      given.empty()
          ? "No variable asks for that, so a configuration file or the way that MPI was built does."
          : phrase("They run with {}.", join(given, " and ")));
}

// mpirun hands its --mca options to the ranks as variables, and those beat the user's own.
Fix transport_fix(const Situation& situation, int rank, const Text& advice,
                  const Variables& wanted) {
  using catalog::kMcaPrefix;
  auto line = LauncherLine::find(situation, rank);
  bool is_on_line = false;
  for (const auto& [name, value] : wanted) {
    if (line && name.starts_with(kMcaPrefix) &&
        line->remove_parameter(name.substr(kMcaPrefix.size())))
      is_on_line = true;
  }
  if (!line || !is_on_line) return situation.run_with(advice, wanted);
  for (const auto& [name, value] : wanted)
    line->add(name.starts_with(kMcaPrefix) ? Strings{"--mca", name.substr(kMcaPrefix.size()), value}
                                           : Strings{"-x", fmt::format("{}={}", name, value)});
  return line->as_fix(situation, advice);
}

Answer of_one_node(const Situation& situation, const model::Traffic& traffic, bool spans_nodes) {
  const Model& model = situation.model;
  const auto index = static_cast<int>(traffic.most->process);
  const site::Site own(model.recording, index);
  const site::Site peer(model.recording, static_cast<int>(traffic.most->peer_process));
  Finding finding{
      .summary = "Ranks on one node send their messages over TCP, and not through shared memory.",
      .evidence = {traffic_text(model, traffic)}};
  const Variables wanted = catalog::for_shared_memory(
      own.process.program().settings, catalog::mpi_in(own.process.mpi_library), spans_nodes);
  if (own.around.seen.shm_device != peer.around.seen.shm_device) {
    finding.evidence.emplace_back("Each has a /dev/shm of its own.");
    finding.fix = launch_fix(
        "Let the containers of one node share /dev/shm and their process ids: for Apptainer, leave "
        "out --contain, --containall and --pid.");
  } else if (wanted.empty()) {
    finding.fix = administrator_fix(
        "This MPI was built or configured without shared memory. Use another, or ask an "
        "administrator.");
  } else {
    add_causes(finding, own.process, wanted);
    finding.fix = transport_fix(situation, index, "Let MPI use shared memory.", wanted);
  }
  return priced_for(situation, finding, kSharedMemory);
}

Fix rdma_fix(const Situation& situation, Finding& finding, int index, const spool::RdmaPort& port) {
  const Process& rank = situation.model.recording.processes[index];
  const Variables wanted =
      catalog::for_rdma(rank.program().settings, catalog::mpi_in(rank.mpi_library), port);
  add_causes(finding, rank, wanted);
  if (wanted.empty())
    return administrator_fix(
        "Use an MPI that was built with UCX or libfabric, such as the cluster's own module.");
  return transport_fix(situation, index,
                       "Let MPI use the adapter. If it then fails to start, it lacks that "
                       "transport: use the cluster's own MPI module.",
                       wanted);
}

// Gloo and NCCL are seen from outside, so only the time that the bytes need on the wire is known.
Found of_framework(const Situation& situation, const model::Traffic& traffic, Finding finding,
                   const site::Site& site) {
  const Model& model = situation.model;
  const std::string used = model::interface_of(model.recording, *traffic.most);
  const Subject sender{static_cast<int>(traffic.most->process)};
  const std::string fast = site::fast_interface(site.node);
  if (const site::Risks risks = site::transport_risks(site); !risks.empty()) {
    finding.evidence.push_back(risks[0].summary);
    finding.fix = risks[0].fix;
  } else if (!fast.empty() && !site::is_fast_interface(site.node, used)) {
    finding.fix = site::fix_at(
        site,
        {.determined = site::determined_fix("dtrain_network_interface: " + fast),
         .elsewhere = situation.run_with(advice_on(model, sender, Topic::FastInterface).advice,
                                         catalog::for_interface(fast))});
  } else {
    finding.fix = advice_on(model, sender, Topic::OnlyTcp);
  }
  finding.basis = Basis::Modelled;
  Found found{.note = finding};
  const auto slow = site.node.interfaces.find(used);
  const double fast_bytes_per_s = rdma_transport(*site::active_port(site.node)).bytes_per_s;
  const double slow_bytes_per_s = slow != site.node.interfaces.end()
                                      ? static_cast<double>(slow->second.megabits_per_s) * 1e6 / 8
                                      : 0;
  if (slow_bytes_per_s <= 0 || slow_bytes_per_s >= fast_bytes_per_s ||
      site::is_fast_interface(site.node, used))
    return found;
  const double nodes = count_of(model.worker_nodes);
  const double saved_s = traffic.bytes / nodes * (1 / slow_bytes_per_s - 1 / fast_bytes_per_s);
  // Workers that were at work meanwhile lost nothing.
  const model::Share waiting = model::for_purpose(model::Purpose::HandOver) +
                               model::for_purpose(model::Purpose::Outside) +
                               model::for_purpose(model::Purpose::Sleep);
  const double waiting_s = situation.saved_s_by(model::scaled(waiting, 0));
  finding.basis = Basis::UpperBound;
  found.finding = finding;
  found.change = model::scaled(waiting, waiting_s > saved_s ? 1 - saved_s / waiting_s : 0);
  return found;
}

std::optional<Found> of_several_nodes(const Situation& situation, const model::Traffic& traffic) {
  // Less is the chatter by which a job starts, even one that then uses RDMA.
  constexpr double kLeastBytesPerS = 1e6;
  const Model& model = situation.model;
  if (traffic.most == nullptr ||
      (!traffic.is_mpis && traffic.bytes < kLeastBytesPerS * model.wall_s()))
    return std::nullopt;
  const auto index = static_cast<int>(traffic.most->process);
  const site::Site site(model.recording, index);
  const spool::RdmaPort* port = site::active_port(site.node);
  if (port == nullptr ||
      site::active_port(
          model.recording.nodes[model::PeerNodes(model.recording).of(*traffic.most)]) == nullptr)
    return std::nullopt;
  const bool is_on_fabric =
      site::is_fast_interface(site.node, model::interface_of(model.recording, *traffic.most));
  Finding finding{
      .summary =
          phrase("Workers on different nodes talk over {}, although {} offers RDMA.",
                 is_on_fabric && port->link_layer == "InfiniBand" ? "IP-over-InfiniBand" : "TCP",
                 site::port_text(*port)),
      .evidence = {traffic_text(model, traffic)}};
  if (!traffic.is_mpis) return of_framework(situation, traffic, finding, site);
  finding.fix = rdma_fix(situation, finding, index, *port);
  return priced_for(situation, finding, rdma_transport(*port));
}

site::Risks risks_in_settings(const Model& model) {
  std::map<int, int> ranks_on;  // by node
  for (const int index : model.workers.processes) {
    const site::Site site(model.recording, index);
    site::Risks risks = site::transport_risks(site);
    if (model::is_distributed(site.process) && ++ranks_on[site.process.node] == 2) {
      const site::Risks more = site::hccl_risks(site);
      risks.insert(risks.end(), more.begin(), more.end());
    }
    if (!risks.empty()) return risks;
  }
  return {};
}

Answer slow_transport(const Situation& situation) {
  const Model& model = situation.model;
  const model::Traffic within = model::tcp_within_nodes(model);
  const model::Traffic across = model::tcp_across_nodes(model);
  // An adapter that cannot be used is another rule's finding.
  const bool has_other_cause = situation.so_far.said_by("rdma-unusable") != nullptr;
  if (!has_other_cause && (!within.is_mpis || across.bytes > within.bytes)) {
    if (auto found = of_several_nodes(situation, across)) return *found;
  }
  if (within.is_mpis && situation.so_far.finding_of("rdma-unusable") == nullptr)
    return of_one_node(situation, within, across.most != nullptr);
  if (const site::Risks risks = risks_in_settings(model); !risks.empty())
    return Found{.note = site::as_finding(risks)};
  const auto& processes = model.recording.processes;
  if (std::ranges::any_of(processes, model::is_distributed)) {
    if (model.recording.lacks(spool::kTcpGap))
      return CannotJudge{"the job's TCP traffic was not measured"};
    if (within.most != nullptr && processes[within.most->process].program().has_shim == 0)
      return CannotJudge{
          "workers of one node talk over TCP, but whether that is MPI was not recorded"};
  }
  return Clear{};
}

}  // namespace

extern const Rule kSlowTransportRule{slow_transport};

}  // namespace perfwrap::rules
