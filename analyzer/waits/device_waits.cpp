#include "analyzer/waits/device_waits.h"

#include "analyzer/roles/groups.h"
#include "base/clock.h"
#include "catalog/devices.h"

namespace perfwrap::model {
namespace {

// The threads that serve a device only pass on that it is done.
void replace_serving_threads(const Recording& recording, Graph& graph) {
  const auto serves = [&](ThreadId thread) {
    return thread != kNone && serves_device(recording.threads[thread]);
  };
  for (ThreadId thread = 0; thread < count_of(graph.threads); ++thread) {
    for (Wait& wait : graph.threads[thread].waits) {
      if (wait.kind == Wait::kWoken && serves(wait.waker.thread) &&
          recording.threads[wait.waker.thread].process == recording.threads[thread].process)
        wait = {wait, Wait::kOutside, Through::Device};
    }
  }
  std::erase_if(graph.edges, [&](const Edge& edge) {
    return serves(edge.from.thread) || serves(edge.to.thread);
  });
}

// A collective on the GPUs cannot end before the last rank has given its own device that work. So a
// wait for a device is one for that rank until then, and the rest is the devices' work and
// transfer.
class LateRanks {
 public:
  LateRanks(const Measurements& model, const JobRole& role, Graph& graph)
      : recording_(model.recording), role_(role), graph_(graph) {
    for (const ThreadId thread : role.members) {
      double& waited_s = waited_s_[thread];
      for (const Wait& wait : graph.threads[thread].waits) {
        if (wait.through != Through::Device) continue;
        arrivals_.emplace(wait.start_ns, thread);
        waited_s += to_seconds(wait.length_ns());
      }
    }
    least_waiting_ = std::ranges::min_element(waited_s_, {}, &Weights::value_type::second)->first;
  }

  void find() {
    std::vector<std::pair<ThreadId, Wait>> found;
    for (const ThreadId thread : role_.members) {
      for (Wait& wait : graph_.threads[thread].waits) {
        const Moment last = wait.through == Through::Device && wait.length_ns() > 0
                                ? last_arrival(thread, wait)
                                : Moment();
        if (last.thread == kNone) continue;
        found.emplace_back(thread, Wait{{std::exchange(wait.start_ns, last.time_ns), last.time_ns},
                                        Wait::kWoken,
                                        Through::Device,
                                        last,
                                        kNone,
                                        true});
      }
    }
    for (const auto& [thread, wait] : found) graph_.threads[thread].waits.push_back(wait);
    if (!found.empty()) graph_.put_in_order();
  }

 private:
  [[nodiscard]] Moment last_arrival(ThreadId thread, const Wait& wait) const {
    // After a short transfer, no sample finds the last rank waiting at all.
    const std::vector<Wait>& others = graph_.threads[least_waiting_].waits;
    auto other = first_after(others, wait.start_ns);
    while (other != others.end() && other->start_ns < wait.end_ns &&
           other->through != Through::Device)
      ++other;
    if (2 * waited_s_.at(least_waiting_) < waited_s_.at(thread) &&
        (other == others.end() || other->start_ns >= wait.end_ns))
      return {least_waiting_, wait.end_ns};
    // Samples tell the two starts only to within their period.
    const std::vector<CpuStack>& samples = recording_.threads[thread].cpu_stacks;
    const auto [time_ns, late] = *std::prev(arrivals_.lower_bound(wait.end_ns));
    return late != thread && time_ns - wait.start_ns > (samples.empty() ? 0 : samples.back().cpu_ns)
               ? Moment{late, time_ns}
               : Moment();
  }

  const Recording& recording_;
  const JobRole& role_;
  Graph& graph_;
  std::multimap<int64_t, ThreadId> arrivals_;
  Weights waited_s_;
  ThreadId least_waiting_;
};

}  // namespace

void find_device_waits(const Measurements& model, const Roles& roles, Graph& graph) {
  const Recording& recording = model.recording;
  replace_serving_threads(recording, graph);
  if (std::ranges::none_of(recording.modules, catalog::is_device_collectives_library,
                           &spool::Module::path))
    return;
  for (const JobRole& role : roles.list) {
    if (role.size() > 1 && !role.is_team && is_distributed(recording.process_of(role.members[0])))
      LateRanks(model, role, graph).find();
  }
}

}  // namespace perfwrap::model
