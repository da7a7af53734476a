#include "analyzer/site/network.h"

namespace perfwrap::model {

std::vector<spool::NetworkSample> network_samples(const Recording& recording, NodeId node) {
  using Series = std::vector<spool::NetworkSample>;
  std::map<std::string, std::vector<const Series*>> by_device;
  for (const Agent& agent : recording.agents) {
    for (const auto& [device, samples] : agent.network) {
      if (agent.node == node && !samples.empty()) by_device[device].push_back(&samples);
    }
  }
  Series all;
  for (auto& [device, seen] : by_device) {
    std::ranges::sort(seen, {}, [](const Series* each) { return each->front().time_ns; });
    spool::NetworkSample total{device, INT64_MIN};
    for (const Series* samples : seen) {
      for (size_t i = 0; i < samples->size(); ++i) {
        const spool::NetworkSample& from = (*samples)[i > 0 ? i - 1 : 0];
        const spool::NetworkSample& to = (*samples)[i];
        if (to.time_ns <= total.time_ns) continue;
        // Only the part of the interval that no earlier agent has covered.
        const double share = from.time_ns >= total.time_ns
                                 ? 1
                                 : static_cast<double>(to.time_ns - total.time_ns) /
                                       static_cast<double>(to.time_ns - from.time_ns);
        for (auto part :
             {&spool::NetworkSample::received_bytes, &spool::NetworkSample::sent_bytes}) {
          const double grown = static_cast<double>(to.*part) - static_cast<double>(from.*part);
          total.*part += static_cast<int64_t>(share * std::clamp(grown, 0.0, 1e15));
        }
        total.time_ns = to.time_ns;
        all.push_back(total);
      }
    }
  }
  return all;
}

}  // namespace perfwrap::model
