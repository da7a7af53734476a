#include "analyzer/predict/shares.h"

#include "analyzer/ledger/memory.h"
#include "analyzer/roles/groups.h"
#include "analyzer/stacks/hot_spots.h"
#include "catalog/activities.h"
#include "catalog/python.h"

namespace perfwrap::model {
namespace {

bool is_rank_starting(const Model& model, const Lane& lane, const Step& step) {
  return step.is_starting && lane.thread != kNone && model.recording.threads[lane.thread].uses_mpi;
}

bool is_own_code(const Model& model, StackId stack) {
  return model.paths.list[model.paths.of_stack[stack]].has_own &&
         !model.stacks.facts[stack].in_plumbing && !model.stacks.facts[stack].importing;
}

// Of those that are Python's own program: its start and its end, in which no script runs.
Share outside_script(const Trace& trace, std::vector<int> threads) {
  const Model& model = *trace.model;
  const auto is_in_script = [&](StackId stack) {
    return model.paths.list[model.paths.of_stack[stack]].python != kNone;
  };
  std::erase_if(threads, [&](ThreadId thread) {
    const Process& process = model.recording.process_of(thread);
    return !model.recording.is_main(thread) || process.forked_only ||
           !catalog::is_interpreter_file(process.program().executable);
  });
  // One life may have too few samples to show that its Python stacks can be read.
  std::set<int> readable;  // roles
  for (const ThreadId thread : threads) {
    if (std::ranges::any_of(model.samples[thread], is_in_script, &Sample::stack))
      readable.insert(model.roles.of[thread]);
  }
  std::erase_if(threads,
                [&](ThreadId thread) { return !readable.contains(model.roles.of[thread]); });
  return in_threads(threads) * on_cpu() * in_stacks(trace, std::not_fn(is_in_script));
}

// A thread that takes each message in many reads, as a shell does, is slow by its way of reading.
Share reading_messages(const Trace& trace) {
  const Model& model = *trace.model;
  int64_t sent = 0;
  for (const Thread& thread : model.recording.threads) sent += thread.waits.wakes;
  std::vector<int> readers;
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    if (model.recording.threads[thread].waits.waits <= 2 * sent) readers.push_back(thread);
  }
  return in_threads(readers) * in_stacks(trace, [&](StackId stack) {
           const StackFacts& facts = model.stacks.facts[stack];
           return facts.reads_channel && !facts.in_plumbing && !facts.importing;
         });
}

// All threads of the processes that start these, and of the shells and wrappers between the two.
std::pair<std::vector<int>, std::vector<int>> starters_of_processes(
    const Model& model, const std::vector<int>& threads) {
  std::vector<int> parents;
  std::vector<int> launchers;
  std::set<int> seen;
  for (const ThreadId thread : threads) {
    if (!model.recording.is_main(thread)) continue;
    for (ThreadId above = starter_of(model.recording, thread);
         above != kNone && seen.insert(model.recording.threads[above].process).second;
         above = starter_of(model.recording, above)) {
      const bool launches = model.workers.role_of[above] == Role::Launcher;
      std::ranges::copy(model.recording.process_of(above).threads,
                        std::back_inserter(launches ? launchers : parents));
      if (!launches) break;
    }
  }
  return {parents, launchers};
}

// Of these threads' processes, spread over all their CPU time.
Share being_launched(const Model& model, const std::vector<int>& threads) {
  std::vector<double> shares(model.recording.threads.size());
  for (const ThreadId thread : threads) {
    if (model.recording.is_main(thread))
      shares[thread] = launch_share(model.recording, model.recording.process_of(thread));
  }
  return on_cpu() * [shares = std::move(shares)](const Lane& lane, const Step&) {
    return lane.thread != kNone ? shares[lane.thread] : 0;
  };
}

}  // namespace

Share operator*(Share first, Share second) {
  return
      [first = std::move(first), second = std::move(second)](const Lane& lane, const Step& step) {
        const double share = first(lane, step);
        return share > 0 ? share * second(lane, step) : 0;
      };
}

Share operator+(Share first, Share second) {
  return
      [first = std::move(first), second = std::move(second)](const Lane& lane, const Step& step) {
        return std::min(first(lane, step) + second(lane, step), 1.0);
      };
}

Share in_stacks(const Trace& trace, const std::function<bool(StackId)>& picks, double unsampled) {
  std::vector<double> shares;
  for (const Mix& mix : *trace.mixes) {
    double& own = shares.emplace_back(mix.empty() ? unsampled : 0);
    for (const auto& [stack, share] : mix) own += picks(stack) ? share : 0;
  }
  return [shares = std::move(shares), unsampled](const Lane&, const Step& step) {
    return !step.takes_time() ? 0 : step.id != kNone ? std::min(shares[step.id], 1.0) : unsampled;
  };
}

Share for_purpose(Purpose purpose) {
  return [purpose](const Lane&, const Step& step) { return step.purpose == purpose ? 1.0 : 0; };
}

Share on_cpu() {
  return [](const Lane&, const Step& step) { return step.kind == Step::kRun ? 1.0 : 0; };
}

Share for_device() {
  return [](const Lane&, const Step& step) { return step.is_for_device ? 1.0 : 0; };
}

Share outside_teams() {
  return [](const Lane&, const Step& step) { return step.team != TeamPart::Together ? 1.0 : 0; };
}

Share off_device() {
  return [](const Lane&, const Step& step) { return step.is_for_device ? 0 : 1.0; };
}

Share unexplained() {
  return [](const Lane& lane, const Step& step) {
    return lane.thread == kNone && step.purpose == Purpose::Outside ? 1.0 : 0;
  };
}

Share in_threads(const std::vector<int>& threads) {
  std::vector<bool> is_picked(threads.empty() ? 0 : std::ranges::max(threads) + 1);
  for (const int thread : threads) is_picked[thread] = true;
  return [is_picked = std::move(is_picked)](const Lane& lane, const Step&) {
    return lane.thread != kNone && lane.thread < count_of(is_picked) && is_picked[lane.thread] ? 1.0
                                                                                               : 0;
  };
}

Share unknown_waits_beside(const Trace& trace, const Share& work) {
  const Picked working = pick(trace, work);
  std::vector<int> others;
  for (ThreadId thread = 0; thread < count_of(trace.model->recording.threads); ++thread) {
    const auto own = working.threads.find(thread);
    if (own == working.threads.end() || own->second <= 0) others.push_back(thread);
  }
  return in_threads(others) * for_purpose(Purpose::Outside) * off_device();
}

Share at_work() {
  return [](const Lane& lane, const Step& step) {
    const Purpose purpose = step.purpose;
    return lane.thread != kNone && step.takes_time() &&
                   (purpose == Purpose::Work || purpose == Purpose::Sleep ||
                    purpose == Purpose::Storage || purpose == Purpose::Outside)
               ? 1.0
               : 0;
  };
}

Share of_role(const Model& model, RoleId role) {
  const JobRole& own = model.roles.list[role];
  if (!own.is_team) return in_threads(own.members) * at_work();
  std::vector<int> masters;
  masters.reserve(own.members.size());
  for (const ThreadId thread : own.members) masters.push_back(model.roles.master_of[thread]);
  return in_threads(masters) *
         [](const Lane&, const Step& step) { return step.team == TeamPart::Together ? 1.0 : 0; };
}

Share in_waits(const Model& model, bool (*picks)(const Wait&)) {
  return [&model, picks](const Lane& lane, const Step& step) {
    if (step.kind != Step::kRest || lane.thread == kNone) return 0.0;
    const Wait* wait = model.graph.threads[lane.thread].wait_at(step.end_ns - 1);
    return wait != nullptr && picks(*wait) ? 1.0 : 0;
  };
}

Share by_window(const Model& model, std::function<double(ThreadId, int)> share) {
  return [&model, share = std::move(share)](const Lane& lane, const Step& step) {
    return step.takes_time()
               ? std::clamp(share(lane.thread,
                                  model.ledger.windows.at(step.start_ns + step.length_ns() / 2)),
                            0.0, 1.0)
               : 0;
  };
}

Share by_window(const Model& model, std::map<std::pair<int, int>, double> shares) {
  return by_window(model, [shares = std::move(shares)](ThreadId thread, int window) {
    const auto found = shares.find({thread, window});
    return found != shares.end() ? found->second : 0;
  });
}

Share handing_over(const Trace& trace) {
  const Model& model = *trace.model;
  const Share plumbing = in_stacks(trace,
                                   [&](StackId stack) {
                                     return model.stacks.facts[stack].in_plumbing &&
                                            !model.stacks.facts[stack].importing;
                                   }) +
                         reading_messages(trace);
  return [&model, plumbing, mixes = trace.mixes](const Lane& lane, const Step& step) -> double {
    if (step.is_starting && step.takes_time()) return 0;
    if (step.purpose == Purpose::HandOver) return 1;
    if (step.kind != Step::kRun || model.workers.role_of[lane.thread] == Role::Launcher) return 0;
    if (!(*mixes)[step.id].empty()) return plumbing(lane, step);
    const ThreadWaits& calls = model.recording.threads[lane.thread].waits;
    return model.ledger.threads[lane.thread].cpu_s() <
           kShortestTaskS * static_cast<double>(calls.waits + calls.wakes);
  };
}

bool is_mostly_handing_over(const Trace& trace, const Share& share) {
  return 2 * pick(trace, share * handing_over(trace)).seconds > pick(trace, share).seconds;
}

// Issuing a request takes no longer than serving it, so more kernel time than waiting is other
// work.
Share on_storage(const Model& model) {
  const Share issuing = by_window(model, [&model](ThreadId thread, int window) {
    const Slice* slice = model.slice(thread, window);
    if (slice == nullptr || slice->account.cpu_s() <= 0) return 0.0;
    return std::min(slice->account.in[kInKernel], slice->account.in[kOnStorage]) /
           slice->account.cpu_s();
  });
  return [issuing](const Lane& lane, const Step& step) {
    return step.purpose == Purpose::Storage ? 1 : step.kind == Step::kRun ? issuing(lane, step) : 0;
  };
}

Share short_of_memory(const Model& model) {
  const std::vector<MemoryStall> stalls =
      measure_memory_stalls(model.recording, model.ledger.windows);
  const auto stalled = [&model, stalls](bool on_cpu) {
    return by_window(model, [&model, stalls, on_cpu](ThreadId thread, int window) {
      const auto [stall_s, is_paging] = stalls[window];
      const Slice* slice = stall_s > 0 || is_paging ? model.slice(thread, window) : nullptr;
      if (slice == nullptr) return 0.0;
      const Account& account = slice->account;
      if (!on_cpu) return is_paging ? 1 : stall_s / std::max(account.in[kOnStorage], stall_s);
      return std::clamp(stall_s - account.in[kOnStorage], 0.0, account.in[kInKernel]) /
             std::max(account.cpu_s(), 1e-9);
    });
  };
  return [on_cpu = stalled(true), off_cpu = stalled(false)](const Lane& lane, const Step& step) {
    return step.kind == Step::kRun            ? on_cpu(lane, step)
           : step.purpose == Purpose::Storage ? off_cpu(lane, step)
                                              : 0;
  };
}

std::vector<int> restarted_threads(const Model& model) {
  std::vector<int> threads;
  for (const JobRole& role : model.roles.list) {
    for (const std::vector<int>& slot : role.slots) {
      for (const ThreadId thread : slot) {
        // One that then stays for most of the run is no restart, whatever came before it.
        const bool stays = 2 * model.ledger.threads[thread].alive_s() > model.wall_s();
        if ((thread != slot[0] && !stays) || model.recording.threads[thread].lives > 1)
          threads.push_back(thread);
      }
    }
  }
  return threads;
}

Share compiling_for_others(const Trace& trace) {
  const Model& model = *trace.model;
  std::vector<double> awaited_s(model.roles.list.size());
  std::vector<double> shares(model.roles.list.size());
  for (const RoleEdge& edge : model.waiting.edges) {
    if (edge.waits_for == kNone || edge.waits_for == edge.role) continue;
    for (const auto& [stack, seconds] : edge.stacks) {
      awaited_s[edge.waits_for] += seconds;
      if (model.stacks.facts[stack].compiling) shares[edge.waits_for] += seconds;
    }
  }
  for (RoleId role = 0; role < count_of(shares); ++role)
    shares[role] = shares[role] > 0 && !model.recording.is_main(model.roles.list[role].members[0])
                       ? shares[role] / awaited_s[role]
                       : 0;
  const Share of_compilers = [&model, shares](const Lane& lane, const Step&) {
    return lane.thread != kNone && model.roles.of[lane.thread] != kNone
               ? shares[model.roles.of[lane.thread]]
               : 0;
  };
  return of_compilers *
         in_stacks(
             trace,
             [&](StackId stack) { return !model.paths.list[model.paths.of_stack[stack]].has_own; },
             1);
}

Share starting(const Trace& trace) {
  const Model& model = *trace.model;
  const Share importing =
      in_stacks(trace, [&](StackId stack) { return model.stacks.facts[stack].importing; }) +
      compiling_for_others(trace);
  const Share own = in_stacks(trace, [&](StackId stack) { return is_own_code(model, stack); });
  return [&model, importing, own, restarted = in_threads(restarted_threads(model))](
             const Lane& lane, const Step& step) -> double {
    if (restarted(lane, step) > 0 || !step.takes_time()) return 0;
    if (step.purpose == Purpose::Launch)
      return lane.thread != kNone || 2 * step.end_ns < model.recording.wall_ns;
    if (lane.thread != kNone && model.workers.role_of[lane.thread] == Role::Launcher)
      return 2 * step.start_ns < model.recording.wall_ns;
    return is_rank_starting(model, lane, step) ? 1 - own(lane, step) : importing(lane, step);
  };
}

Share restarting(const Trace& trace) {
  const Model& model = *trace.model;
  const std::vector<int> threads = restarted_threads(model);
  const auto [parents, launchers] = starters_of_processes(model, threads);
  const Share overhead = in_stacks(trace, [&](StackId stack) {
    const StackFacts& facts = model.stacks.facts[stack];
    return facts.in_plumbing || (facts.importing && facts.entry != kNone);
  });
  const Share importing =
      in_stacks(trace, [&](StackId stack) { return model.stacks.facts[stack].importing; });
  const Share before_task = [](const Lane&, const Step& step) {
    return step.is_starting || step.purpose == Purpose::Launch ? 1.0 : 0;
  };
  Weights started;  // by thread: how many others
  for (const ThreadId thread : threads) {
    const Thread& own = model.recording.threads[thread];
    if (own.creator != kNone && !model.recording.is_main(thread))
      started[own.creator] += static_cast<double>(own.lives);
  }
  std::vector<int> starters;  // that hand most of their work over by starting a thread for it
  for (const auto& [thread, lives] : started) {
    if (2 * lives > static_cast<double>(model.recording.threads[thread].waits.waits))
      starters.push_back(thread);
  }
  const Share making_threads = in_stacks(trace, [&](StackId stack) {
    return has_frame(model, stack, [](const Frame& frame) {
      return catalog::makes_thread(frame.place.function);
    });
  });
  return in_threads(threads) *
             (before_task + overhead + importing + outside_script(trace, threads)) +
         being_launched(model, threads) + making_threads +
         in_threads(launchers) * (on_cpu() + for_purpose(Purpose::Launch)) +
         in_threads(starters) * (for_purpose(Purpose::Launch) + handing_over(trace)) +
         in_threads(parents) * (for_purpose(Purpose::Launch) + overhead);
}

Picked pick(const Trace& trace, const Share& share) {
  Picked picked;
  std::vector<double> mixes_s(trace.mixes->size());
  for (const PartTrace& part : trace.parts) {
    for (const Lane& lane : part.lanes) {
      double lane_s = 0;
      for (const Step& step : lane.steps) {
        if (step.seconds <= 0 || (!step.takes_time() && step.length_ns() == 0)) continue;
        const double seconds = part.part->weight * step.seconds * share(lane, step);
        lane_s += seconds;
        if (step.takes_time() && step.id != kNone) mixes_s[step.id] += seconds;
      }
      picked.seconds += lane_s;
      if (lane_s > 0 && lane.thread != kNone) picked.threads[lane.thread] += lane_s;
    }
  }
  for (size_t mix = 0; mix < mixes_s.size(); ++mix) {
    if (mixes_s[mix] <= 0) continue;
    for (const auto& [stack, part] : (*trace.mixes)[mix])
      picked.stacks[stack] += part * mixes_s[mix];
  }
  return picked;
}

Picked pick_in_stacks(const Trace& trace, const Share& share,
                      const std::function<bool(StackId)>& picks, double unsampled) {
  Picked picked = pick(trace, share * in_stacks(trace, picks, unsampled));
  picked.stacks = pick(trace, share).stacks;
  std::erase_if(picked.stacks, [&](const auto& each) { return !picks(each.first); });
  return picked;
}

}  // namespace perfwrap::model
