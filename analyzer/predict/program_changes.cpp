#include "analyzer/predict/program_changes.h"

#include "analyzer/predict/overlap.h"
#include "analyzer/predict/placement_changes.h"
#include "analyzer/predict/thread_clocks.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

template <class Visit>
Change for_each_lane(Visit visit) {
  return [visit = std::move(visit)](Trace& trace) {
    for (PartTrace& part : trace.parts) std::ranges::for_each(part.lanes, visit);
  };
}

void divide(Lane& lane, const Share& share, double threads, bool in_processes) {
  for (Step& step : lane.steps) {
    if (!step.takes_time() || (step.is_locked && !in_processes && threads > 1)) continue;
    const double picked = share(lane, step);
    const auto left = static_cast<float>(1 - picked + picked / threads);
    if (step.kind == Step::kRest) step.seconds *= left;
    if (step.kind == Step::kRun) step.width /= left;
    if (in_processes) step.gil_share *= static_cast<float>(1 - picked);
  }
}

bool can_move(const Step& step) {
  return step.takes_time() && !step.is_locked && !step.is_starting && step.length_ns() > 0 &&
         step.team == TeamPart::None &&
         (step.purpose == Purpose::Work || step.purpose == Purpose::Sleep);
}

// The seconds of one kind that each lane has done by any time, if all that are there share them.
Curve share_of_each(const std::vector<Lane*>& lanes, const std::vector<TimeSpan>& presences,
                    Step::Kind kind, Step& longest) {
  std::vector<std::tuple<int64_t, double, int>> changes;  // in the work's density, and in lanes
  for (const TimeSpan& presence : presences) {
    changes.emplace_back(presence.start_ns, 0, 1);
    changes.emplace_back(presence.end_ns, 0, -1);
  }
  for (const Lane* lane : lanes) {
    for (const Step& step : lane->steps) {
      if (step.kind != kind || !can_move(step)) continue;
      const double density = step.seconds / to_seconds(step.length_ns());
      changes.emplace_back(step.start_ns, density, 0);
      changes.emplace_back(step.end_ns, -density, 0);
      if (step.seconds > longest.seconds) longest = step;
    }
  }
  std::ranges::sort(changes);
  Curve done;
  double density = 0;
  double seconds = 0;
  int present = 0;
  int64_t last_ns = 0;
  for (const auto& [time_ns, more_density, more_lanes] : changes) {
    seconds +=
        density * to_seconds(time_ns - std::exchange(last_ns, time_ns)) / std::max(present, 1);
    done.add(to_seconds(time_ns), seconds);
    density += more_density;
    present += more_lanes;
  }
  return done;
}

// Each lane does its share of what all did, up to each moment at which it meets another. One that
// ended early stays to the end, unless lives follow each other.
void even_out(const PartTrace& part, const std::vector<Lane*>& lanes, bool all_stay) {
  std::vector<TimeSpan> presences;
  for (const Lane* lane : lanes) {
    const auto first =
        std::ranges::find_if(lane->steps, [](const Step& step) { return !step.is_starting; });
    presences.push_back(
        {first != lane->steps.end() ? first->start_ns : part.part->end_ns,
         all_stay || !part.part->is_burst ? part.part->end_ns : lane->steps.back().end_ns});
  }
  std::array<Step, 2> like{};
  const std::array<Curve, 2> done = {share_of_each(lanes, presences, Step::kRun, like[0]),
                                     share_of_each(lanes, presences, Step::kRest, like[1])};
  for (size_t at = 0; at < lanes.size(); ++at) {
    std::vector<Step> steps;
    int64_t done_ns = presences[at].start_ns;
    const auto catch_up = [&](int64_t until_ns) {
      for (size_t kind = 0; kind < like.size() && until_ns > done_ns; ++kind) {
        Step step = like[kind];
        step.start_ns = done_ns;
        step.end_ns = until_ns;
        step.seconds = static_cast<float>(done[kind].at(to_seconds(until_ns)) -
                                          done[kind].at(to_seconds(done_ns)));
        if (step.seconds > 0) steps.push_back(step);
      }
      done_ns = std::max(done_ns, until_ns);
    };
    for (const Step& step : lanes[at]->steps) {
      if (&step == &lanes[at]->steps.back()) {
        catch_up(presences[at].end_ns);
      } else if (!step.is_starting && !step.is_locked && step.kind != Step::kRelease) {
        catch_up(step.end_ns);
      }
      if (!can_move(step)) steps.push_back(step);
    }
    lanes[at]->steps = std::move(steps);
  }
}

void even_out_team(Lane& lane) {
  float width = 1;
  for (const Step& step : lane.steps) width = std::max(width, step.width);
  for (Step& step : lane.steps) {
    if (step.team != TeamPart::Uneven) continue;
    if (step.kind == Step::kRest) step.seconds = 0;
    step.width = width;
  }
}

// By gate: the lane that has a step of this kind there.
std::vector<ThreadId> threads_at_gates(const PartTrace& part, Step::Kind kind) {
  std::vector<ThreadId> threads(part.gates);
  for (const Lane& lane : part.lanes) {
    for (const Step& step : lane.steps) {
      if (step.kind == kind && (step.is_input || kind != Step::kAwait))
        threads[step.id] = lane.thread;
    }
  }
  return threads;
}

// What comes from a role to which this one sent first is a reply, and no task of its own.
void drop_replies(Trace& trace, RoleId role) {
  const auto& role_of = trace.model->roles.of;
  std::map<int, std::pair<int64_t, bool>>
      firsts;  // by the other role: when, and whether it was asked
  for (const bool drops : {false, true}) {
    for (PartTrace& part : trace.parts) {
      const std::vector<ThreadId> senders = threads_at_gates(part, Step::kSignal);
      const std::vector<ThreadId> receivers = threads_at_gates(part, Step::kAwait);
      for (Lane& lane : part.lanes) {
        if (lane.thread == kNone || role_of[lane.thread] != role) continue;
        for (Step& step : lane.steps) {
          const bool sends = step.kind == Step::kSignal;
          const ThreadId other = sends           ? receivers[step.id]
                                 : step.is_input ? senders[step.id]
                                                 : ThreadId();
          if (other == kNone || role_of[other] == role || role_of[other] == kNone) continue;
          auto& first = firsts.try_emplace(role_of[other], step.end_ns, sends).first->second;
          first = std::min(first, {step.end_ns, sends});
          if (drops && first.second) step.is_input = false;
        }
      }
    }
  }
}

// The tasks of a lane start where it awaits one, after some work.
template <class Visit>
void each_task(const Lane& lane, Visit visit) {
  auto first = lane.steps.begin();
  double all_s = 0;
  double inputs = 1;
  for (const Step& step : lane.steps) {
    all_s += step.takes_time() ? step.seconds : 0;
    inputs += step.is_input ? 1 : 0;
  }
  double task_s = 0;
  int holds = 0;
  for (auto step = first; step != lane.steps.end(); ++step) {
    if (step->is_input && holds == 0 && 2 * task_s >= all_s / inputs) {
      visit(std::span(std::exchange(first, step), step));
      task_s = 0;
    }
    task_s += step->takes_time() ? step->seconds : 0;
    holds += step->kind == Step::kTake ? 1 : step->kind == Step::kRelease ? -1 : 0;
  }
  visit(std::span(first, lane.steps.end()));
}

// Deals the tasks of the role's lanes out to more lanes, in the order in which they were begun.
void deal_tasks(const Model& model, PartTrace& part, RoleId role, int members) {
  const auto is_member = [&](const Lane& lane) {
    return lane.thread != kNone && model.roles.is_member[lane.thread] &&
           model.roles.of[lane.thread] == role;
  };
  std::vector<Lane> old;
  std::ranges::copy_if(part.lanes, std::back_inserter(old), is_member);
  if (old.empty()) return;
  std::erase_if(part.lanes, is_member);
  std::vector<std::span<const Step>> tasks;
  for (const Lane& lane : old) {
    each_task(lane, [&](std::span<const Step> task) {
      if (!task.empty()) tasks.push_back(task);
    });
  }
  std::ranges::stable_sort(tasks, {}, [](std::span<const Step> task) { return task[0].end_ns; });
  std::vector<Lane> lanes;
  for (int i = 0; i < members; ++i) {
    const Lane& like = old[i % old.size()];
    lanes.push_back({like.thread, like.seat, like.gil});
  }
  for (size_t i = 0; i < tasks.size(); ++i)
    std::ranges::copy(tasks[i], std::back_inserter(lanes[i % lanes.size()].steps));
  // The part ends only when the last task of each has.
  for (Lane& lane : lanes) {
    Step& last = lane.steps.emplace_back(part.lanes.back().steps[0]);
    last.kind = Step::kSignal;
  }
  part.lanes.insert(part.lanes.begin(), lanes.begin(), lanes.end());
}

}  // namespace

Change operator+(Change first, Change second) {
  return [first = std::move(first), second = std::move(second)](Trace& trace) {
    first(trace);
    second(trace);
  };
}

Change scaled(Share share, double left) {
  return [share = std::move(share), left](Trace& trace) {
    // The GPUs' work shrinks as the waits for it do.
    const double waited_s = trace.devices_s.empty() ? 0 : pick(trace, for_device()).seconds;
    for_each_lane([&](Lane& lane) {
      for (Step& step : lane.steps) {
        if (step.seconds > 0)
          step.seconds *= static_cast<float>(1 - share(lane, step) * (1 - left));
      }
    })(trace);
    if (waited_s <= 0) return;
    const double waits_left = pick(trace, for_device()).seconds / waited_s;
    for (double& seconds : trace.devices_s) seconds *= waits_left;
  };
}

Change with_devices_at(double left, Change change) {
  return [left, change = std::move(change)](Trace& trace) {
    std::vector<double> devices_s = std::exchange(trace.devices_s, {});
    change(trace);
    for (double& seconds : devices_s) seconds *= left;
    trace.devices_s = std::move(devices_s);
  };
}

Change divided(Share share, double threads, bool in_processes) {
  return for_each_lane([share = std::move(share), threads, in_processes](Lane& lane) {
    divide(lane, share, threads, in_processes);
  });
}

Change evened_out(std::vector<int> threads) {
  return [threads = std::move(threads)](Trace& trace) {
    const Roles& roles = trace.model->roles;
    const Share is_picked = in_threads(threads);
    for (PartTrace& part : trace.parts) {
      std::vector<Lane*> lanes;
      for (Lane& lane : part.lanes) {
        if (is_picked(lane, {}) > 0 && !lane.steps.empty()) lanes.push_back(&lane);
      }
      if (lanes.empty()) continue;
      for (Step& step : part.lanes.back().steps) {
        if (step.purpose == Purpose::ForPeers) step.seconds = 0;
      }
      const int slots = roles.list[roles.of[lanes[0]->thread]].size();
      if (lanes.size() > 1) even_out(part, lanes, count_of(lanes) <= slots);
    }
  };
}

Change with_even_teams() {
  return for_each_lane(even_out_team);
}

// Several members that one thread feeds, or that meet, each have a part of a round's work. And the
// tasks of a role that hardly ever has to wait for one cannot be told apart.
bool must_divide_to_resize(const Trace& recorded, RoleId role) {
  Trace trace = recorded;
  drop_replies(trace, role);
  const Model& model = *trace.model;
  const JobRole& own = model.roles.list[role];
  std::set<int> feeders;
  int inputs = 0;
  int signals = 0;
  for (const PartTrace& part : trace.parts) {
    const std::vector<ThreadId> signallers = threads_at_gates(part, Step::kSignal);
    for (const Lane& lane : part.lanes) {
      if (lane.thread == kNone || model.roles.of[lane.thread] != role ||
          !model.roles.is_member[lane.thread])
        continue;
      for (const Step& step : lane.steps) {
        signals += step.kind == Step::kSignal ? 1 : 0;
        if (!step.is_input || signallers[step.id] == kNone) continue;
        feeders.insert(signallers[step.id]);
        ++inputs;
      }
    }
  }
  const bool is_fed_by_peers =
      std::ranges::any_of(feeders, [&](int thread) { return model.roles.of[thread] == role; });
  return own.is_team || inputs <= 2 * count_of(own.members) || 4 * inputs < signals ||
         (own.size() > 1 && (feeders.size() == 1 || is_fed_by_peers)) ||
         count_of(own.members) > own.size();
}

Change resized(RoleId role, int members) {
  return [role, members](Trace& trace) {
    const Model& model = *trace.model;
    const JobRole& own = model.roles.list[role];
    const bool deals = members > own.size() && !must_divide_to_resize(trace, role);
    if (deals) drop_replies(trace, role);
    const Share work = of_role(model, role);
    const bool divides = !deals || std::ranges::any_of(trace.parts, [](const PartTrace& part) {
      return !part.part->is_burst;
    });
    const double share = divides ? speed_with(trace, role, members) : 1;
    // Each process has a GIL and helper threads of its own.
    if (members > own.size() && model.recording.is_main(own.members[0])) {
      const Share is_member = in_threads(own.members);
      for_each_lane([&](Lane& lane) { lane.gil = is_member(lane, {}) > 0 ? kNone : lane.gil; })(
          trace);
    }
    for (PartTrace& part : trace.parts) {
      if (deals && part.part->is_burst) {
        deal_tasks(model, part, role, members);
      } else {
        for (Lane& lane : part.lanes) divide(lane, work, share, false);
      }
    }
    if (members > own.size()) with_masks_of_role_joined(role)(trace);
  };
}

Change without_gil() {
  return [](Trace& trace) {
    const Model& model = *trace.model;
    // In a part that only the ledger knows, other locks stand in the GIL's place.
    for_each_lane([&](Lane& lane) {
      if (lane.gil == kNone) return;
      const auto& threads = model.recording.process_of(lane.thread).threads;
      if (std::ranges::any_of(threads,
                              [&](int each) { return model.ledger.threads[each].in[kOnGil] > 0; }))
        lane.gil = kNone;
    })(trace);
    // Threads that hand the GIL over are woken on each other's CPUs, which leaves others idle.
    with_even_scheduling()(trace);
  };
}

Change without_locks() {
  return for_each_lane([](Lane& lane) {
    std::erase_if(lane.steps, [](const Step& step) {
      return step.kind == Step::kTake || step.kind == Step::kRelease || step.is_for_lock;
    });
    for (Step& step : lane.steps) step.is_locked = false;
  });
}

Change without_polling() {
  return scaled(for_purpose(Purpose::PollDelay), 0) + without_spinning_outside_teams();
}

}  // namespace perfwrap::model
