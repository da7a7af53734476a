#include "analyzer/waits/inference.h"

#include "analyzer/mpi/worlds.h"
#include "analyzer/waits/closed_streams.h"
#include "analyzer/waits/pauses.h"
#include "analyzer/waits/poll_wakers.h"
#include "analyzer/waits/polls.h"
#include "analyzer/waits/process_ends.h"

namespace perfwrap::model {
namespace {

// MPI_Finalize holds each rank until the last has come.
void add_last_meetings(const Measurements& model, Graph& graph) {
  for (const World& world : find_worlds(model.recording)) {
    Meeting meeting;
    for (const auto& [number, process] : world.processes) {
      const auto rank = model.mpi.ranks.find(process);
      if (rank != model.mpi.ranks.end() && rank->second.finalized)
        meeting.arrivals.push_back(
            {model.recording.processes[process].threads[0], rank->second.end_ns});
    }
    if (meeting.arrivals.size() < 2) continue;
    std::ranges::sort(meeting.arrivals, {}, &Moment::time_ns);
    const Moment last = meeting.arrivals.back();
    for (const Moment& each : meeting.arrivals) {
      meeting.leavers.push_back({each.thread, last.time_ns});
      graph.threads[each.thread].waits.push_back(
          {{each.time_ns, last.time_ns}, Wait::kWoken, Through::Mpi, last});
    }
    graph.meetings.push_back(std::move(meeting));
  }
  graph.put_in_order();
}

}  // namespace

void infer_waits(const Measurements& model, const Roles& roles, Graph& graph) {
  infer_unwrapped_joins(model.recording, graph);
  add_last_meetings(model, graph);
  infer_waits_for_ends(model.recording, graph);
  infer_closers(model.recording, roles, graph);
  infer_poll_wakers(model.recording, graph);
  infer_script_polls(model, roles.pauses, graph);
  infer_polls(model, roles, graph);
}

}  // namespace perfwrap::model
