// rdma-unusable: an adapter exists, but the job cannot use it.
#include "analyzer/rules/rule.h"
#include "analyzer/rules/transport.h"
#include "analyzer/site/fabric.h"
#include "catalog/system.h"

namespace perfwrap::rules {
namespace {

// A program that works alone has no use for the adapter, unless it has opened it. One that failed
// may have tried to.
std::vector<int> possible_users(const Model& model) {
  const Recording& recording = model.recording;
  const std::vector<int>& workers = model.workers.processes;
  const bool spans_nodes = std::ranges::any_of(workers, [&](int each) {
    return recording.processes[each].node != recording.processes[workers[0]].node;
  });
  const bool talks = model::tcp_across_nodes(model).most != nullptr;
  std::vector<int> users;
  for (int index = count_of(recording.processes) - 1; index >= 0; --index) {
    const Process& process = recording.processes[index];
    const bool is_worker = std::ranges::count(workers, index) > 0;
    if (process.has_open(catalog::kRdmaDevices) || model::is_distributed(process) ||
        (is_worker && spans_nodes && talks) ||
        (recording.has_failed() && process.exit_status.value_or(0) != 0))
      users.push_back(index);
  }
  return users;
}

Answer rdma_unusable(const Situation& situation) {
  const Model& model = situation.model;
  if (std::ranges::all_of(model.recording.nodes,
                          [](const Node& node) { return node.ports.empty(); }))
    return Clear{};
  for (const ProcessId process : possible_users(model)) {
    const site::Site site(model.recording, process);
    const site::Risks risks = site::rdma_risks(site);
    if (risks.empty()) continue;
    Finding finding = site::as_finding(risks);
    finding.evidence.insert(finding.evidence.begin(),
                            phrase("This was seen on {}.", as_host(site.node.description.host)));
    const model::Traffic traffic = model::tcp_across_nodes(model);
    if (traffic.most == nullptr) {
      if (model.recording.has_failed()) {
        finding.evidence.emplace_back("If the job uses RDMA, that may be why it failed.");
      } else if (model.worker_nodes.size() == 1) {
        finding.evidence.emplace_back("It matters once the job spans several nodes.");
      }
      return Found{.note = finding};
    }
    finding.evidence.push_back("The workers are on several nodes. " + traffic_text(model, traffic));
    // A port that is down reports no useful rate.
    const spool::RdmaPort* port = site::active_port(site.node);
    if (!traffic.is_mpis) return Found{.note = finding};
    constexpr int64_t kUsualMegabitsPerS = 100'000;
    return priced_for(
        situation, finding,
        rdma_transport(port != nullptr ? *port
                                       : spool::RdmaPort{.megabits_per_s = kUsualMegabitsPerS}));
  }
  return Clear{};
}

}  // namespace

extern const Rule kRdmaUnusableRule{rdma_unusable, kAnyRun};

}  // namespace perfwrap::rules
