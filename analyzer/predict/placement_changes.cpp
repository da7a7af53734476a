#include "analyzer/predict/placement_changes.h"

namespace perfwrap::model {
namespace {

template <class Edit>
Change for_each_machine(Edit edit) {
  return [edit = std::move(edit)](Trace& trace) {
    for (PartTrace& part : trace.parts) {
      Machine machine = *part.machine;
      edit(*trace.model, part, machine);
      // Seats that have become equal are one, which keeps the replay quick.
      std::map<std::tuple<int, int, CpuSet>, int> places;
      std::vector<Seat> seats;
      std::vector<int> moved;
      for (const Seat& seat : machine.seats) {
        const auto [found, is_new] =
            places.try_emplace({seat.node, seat.cgroup, seat.mask}, count_of(seats));
        moved.push_back(found->second);
        if (is_new) seats.push_back({seat.node, seat.mask, seat.cgroup});
        seats[found->second].add(seat);
      }
      for (Lane& lane : part.lanes) lane.seat = lane.seat != kNone ? moved[lane.seat] : kNone;
      machine.seats = std::move(seats);
      machine.arrange(trace.model->recording);
      part.machine = std::make_shared<const Machine>(std::move(machine));
    }
  };
}

void keep_spinning(Seat& seat, double spinning) {
  seat.losses.to_spinning *= seat.spinning > 0 ? std::clamp(spinning / seat.spinning, 0.0, 1.0) : 0;
  seat.spinning = spinning;
  seat.spinning_in_teams = std::min(seat.spinning_in_teams, spinning);
}

}  // namespace

Change without_quota() {
  return for_each_machine(
      [](const Model&, PartTrace&, Machine& machine) { machine.quotas.clear(); });
}

Change with_wide_masks() {
  return for_each_machine([](const Model& model, PartTrace&, Machine& machine) {
    for (Seat& seat : machine.seats) seat.mask.add(model.allocations[seat.node].cpus);
  });
}

Change with_even_scheduling() {
  return for_each_machine([](const Model&, PartTrace&, Machine& machine) {
    for (Seat& seat : machine.seats) seat.losses.to_scheduler = 0;
  });
}

Change with_masks(MaskChanges changes) {
  return for_each_machine(
      [changes = std::move(changes)](const Model&, PartTrace&, Machine& machine) {
        for (Seat& seat : machine.seats) {
          if (const auto found = changes.find({seat.node, seat.mask}); found != changes.end())
            seat.mask = found->second;
        }
      });
}

Change with_masks_of_role_joined(RoleId role) {
  return for_each_machine([role](const Model& model, PartTrace& part, Machine& machine) {
    for (const Lane& lane : part.lanes) {
      if (lane.thread == kNone || model.roles.of[lane.thread] != role) continue;
      Seat& seat = machine.seats[lane.seat];
      seat.mask.add(model.allocations[seat.node].offered);
    }
  });
}

Change without_others() {
  return for_each_machine(
      [](const Model&, PartTrace&, Machine& machine) { machine.taken.clear(); });
}

Change with_cpus(int cpus) {
  CpuSet all;
  for (int cpu = 0; cpu < cpus; ++cpu) all.add(cpu);
  return for_each_machine([all](const Model& model, PartTrace&, Machine& machine) {
    machine.taken.clear();
    machine.quotas.clear();
    for (Seat& seat : machine.seats) {
      // With CPUs to spare, the scheduler finds one for each thread.
      const int had = model.allocations[seat.node].cpus.size();
      if (all.size() > had)
        seat.losses.to_scheduler *= static_cast<double>(had) / all.size() / all.size();
      seat.mask = all;
    }
  });
}

Change with_fitting_teams() {
  return for_each_machine([](const Model&, PartTrace& part, Machine& machine) {
    std::vector<int> teams(machine.seats.size());
    for (const Lane& lane : part.lanes) {
      if (std::ranges::any_of(lane.steps, [](const Step& step) { return step.width > 1; }))
        ++teams[lane.seat];
    }
    for (Lane& lane : part.lanes) {
      for (Step& step : lane.steps) {
        if (step.team != TeamPart::None && step.kind == Step::kRest) step.seconds = 0;
        if (step.width <= 1) continue;
        const int threads = std::max(machine.seats[lane.seat].mask.size() / teams[lane.seat], 1);
        step.width = std::min(step.width, static_cast<float>(threads));
      }
    }
    for (Seat& seat : machine.seats) {
      if (seat.spinning_in_teams > 0) seat.losses.to_scheduler = 0;
      keep_spinning(seat, seat.spinning - seat.spinning_in_teams);
      seat.spinning_in_teams = 0;
    }
  });
}

Change with_fitting_workers() {
  return for_each_machine([](const Model&, PartTrace& part, Machine& machine) {
    for (Step& step : part.lanes.back().steps) {
      if (step.purpose == Purpose::Queued) step.seconds = 0;
    }
    std::ranges::for_each(part.lanes, &Lane::stop_spinning);
    for (Seat& seat : machine.seats) seat.losses = {.to_waking = seat.losses.to_waking};
  });
}

Change without_spinning_outside_teams() {
  return for_each_machine([](const Model&, PartTrace& part, Machine& machine) {
    std::ranges::for_each(part.lanes, &Lane::stop_spinning);
    for (Seat& seat : machine.seats) keep_spinning(seat, seat.spinning_in_teams);
  });
}

}  // namespace perfwrap::model
