#include "analyzer/waits/model.h"

#include "analyzer/waits/background.h"
#include "analyzer/waits/bursts.h"
#include "analyzer/waits/channels.h"
#include "analyzer/waits/device_waits.h"
#include "analyzer/waits/inference.h"
#include "analyzer/waits/settling.h"
#include "analyzer/waits/spin_waits.h"
#include "base/clock.h"

namespace perfwrap::model {

Model::Model(Recording from, MatchListener* calls, int most_windows)
    : MpiListening{{from, calls}},
      Measurements(std::move(from), &mpi_edges, most_windows),
      graph(mpi_edges.take()) {
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread)
    samples.push_back(samples_of(*this, thread));
  const std::vector<bool> is_matched = find_matched_windows(*this);
  graph.bursts = choose_bursts(*this, mpi_edges, is_matched);
  match_channels(recording, graph);
  roles = find_roles(*this, samples, graph);
  infer_waits(*this, roles, graph);
  infer_spin_waits(*this, roles, graph);
  find_device_waits(*this, roles, graph);
  is_background = find_background(*this, roles, graph);
  settle_waits(*this, roles, samples, is_background, graph);
  parts = find_parts(*this, roles, graph, is_matched);
  devices = find_devices(recording);
  device_loads = find_device_loads(*this, devices, graph, parts);
  waiting = find_waiting(*this, roles, samples, graph, parts);
  std::ranges::stable_sort(waiting.flow, {}, [&](RoleId role) { return is_in_background(role); });
  teams = find_teams(*this, roles, waiting);
  openmp = find_regions(*this, roles);
  steps = find_steps(*this, roles, samples, waiting.flow);
}

double Model::timed_share() const {
  double timed_s = 0;
  for (const Part& part : parts)
    timed_s += part.is_burst ? part.weight * to_seconds(part.length_ns()) : 0;
  return timed_s > 0 ? std::min(timed_s / wall_s(), 1.0) : 0;
}

}  // namespace perfwrap::model
