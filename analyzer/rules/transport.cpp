#include "analyzer/rules/transport.h"

#include "analyzer/rules/role_words.h"
#include "base/figures.h"

namespace perfwrap::rules {

Transport rdma_transport(const spool::RdmaPort& port) {
  // Through two adapters and a switch. Coding and headers take a tenth of the rate.
  return {1.5e-6, 0.9 * static_cast<double>(std::max<int64_t>(port.megabits_per_s, 1)) * 1e6 / 8};
}

Found priced_for(const Situation& situation, Finding finding, Transport transport) {
  finding.basis = Basis::Modelled;
  Found found{.note = finding};
  const Model& model = situation.model;
  const model::Share moving = model::for_purpose(model::Purpose::HandOver);
  const model::Picked now = model::pick(situation.trace, moving);
  if (situation.is_slight(now) || model.mpi.ranks.empty()) return found;
  double then_s = 0;
  for (const Thread& thread : model.recording.threads)
    then_s += static_cast<double>(thread.mpi_calls) * transport.latency_s +
              static_cast<double>(thread.mpi_bytes) / transport.bytes_per_s;
  // The library's own work stays.
  found.change = model::scaled(moving, std::clamp(then_s / now.seconds, model::kSlightShare, 1.0));
  found.doubt = {0.5, 1.3};
  const RoleId role = main_role(model, now.threads);
  finding.evidence.push_back(phrase("{} {} moving data.", role_does(model, role, "spend"),
                                    share_of_time(model, role, now.threads)));
  found.finding = std::move(finding);
  return found;
}

Text traffic_text(const Model& model, const model::Traffic& traffic) {
  const std::string interface = model::interface_of(model.recording, *traffic.most);
  return phrase("At least {} went over TCP between them{}.", bytes_text(traffic.bytes),
                interface.empty() ? "" : ", by the address of " + interface);
}

}  // namespace perfwrap::rules
