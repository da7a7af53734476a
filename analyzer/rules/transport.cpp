#include "analyzer/rules/transport.h"

#include "analyzer/rules/delay_words.h"
#include "base/figures.h"

namespace perfwrap::rules {

Transport rdma_transport(const spool::RdmaPort& port) {
  // Through two adapters and a switch. Coding and headers take a tenth of the rate.
  return {1.5e-6, 0.9 * static_cast<double>(std::max<int64_t>(port.megabits_per_s, 1)) * 1e6 / 8};
}

Found priced_for(const Model& model, Finding finding, Transport transport) {
  // The library's own work stays.
  constexpr double kLeastLeft = 0.05;
  finding.basis = Basis::Modelled;
  Found found{.note = finding};
  const double now_s = model.delays.total_s(model::kInTransfer);
  if (is_negligible(model, model::kInTransfer) || model.mpi.ranks.empty()) return found;
  double then_s = 0;
  for (const Thread& thread : model.recording.threads)
    then_s += static_cast<double>(thread.mpi_calls) * transport.latency_s +
              static_cast<double>(thread.mpi_bytes) / transport.bytes_per_s;
  found.transfer_left =
      std::clamp(then_s / static_cast<double>(model.mpi.ranks.size()) / now_s, kLeastLeft, 1.0);
  found.saving = saving_of(model, model::kInTransfer, 0.5, 1.3, 1 - found.transfer_left);
  finding.evidence.push_back(
      phrase("The ranks spend {} moving data.", share_of_run(model, model::kInTransfer)));
  found.finding = std::move(finding);
  return found;
}

Text traffic_text(const Model& model, const model::Traffic& traffic) {
  const std::string interface = model::interface_of(model.recording, *traffic.most);
  return phrase("At least {} went over TCP between them{}.", bytes_text(traffic.bytes),
                interface.empty() ? "" : ", by the address of " + interface);
}

}  // namespace perfwrap::rules
