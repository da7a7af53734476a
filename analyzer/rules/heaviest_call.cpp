#include "analyzer/rules/heaviest_call.h"

#include <tuple>

#include "analyzer/mpi/call_kind.h"
#include "analyzer/rules/advice.h"
#include "base/clock.h"

namespace perfwrap::rules {

// All of Python's calls have their site in its bindings, so only stacks tell who made them.
std::optional<model::HotSpot> HeaviestCall::caller(const Model& model, RoleId role) const {
  if (!uses(model, subject_of(model, role), Software::Python)) {
    return site->place.function.empty()
               ? std::nullopt
               : std::optional<model::HotSpot>({site->place, site->site.module});
  }
  Weights stacks;
  for (const ThreadId rank : model.roles.list[role].members) {
    for (const CpuStack& sample : model.recording.threads[rank].cpu_stacks) {
      if (sample.stack != kNone && model::has_frame(model, sample.stack, [&](const Frame& frame) {
            return frame.place.function.ends_with(site->site.function);
          }))
        stacks[sample.stack] += to_seconds(sample.cpu_ns);
    }
  }
  auto spot = model::hottest_in_stacks(model, stacks);
  if (spot) spot->callee.clear();
  return spot;
}

std::optional<HeaviestCall> find_heaviest_call(const Model& model) {
  std::map<std::tuple<std::string, std::string, int64_t>, HeaviestCall> by_place;
  for (size_t index = 0; index < model.recording.streams.size(); ++index) {
    for (const auto& [number, call] : model.recording.streams[index].sites) {
      HeaviestCall& own = by_place[{call.site.function, call.site.module, call.site.offset}];
      if (std::exchange(own.site, &call) == nullptr)
        own.may_wait = model::traits_of(call.site.function).kind == model::CallKind::Opaque;
      const model::MpiTime& time = model.mpi.sites[index].at(number);
      own.seconds += time.transfer_s + (own.may_wait ? time.unsplit_s : 0);
      own.calls += static_cast<double>(call.total.calls);
    }
  }
  if (by_place.empty()) return std::nullopt;
  return std::ranges::max_element(by_place, {}, [](auto& each) { return each.second.seconds; })
      ->second;
}

}  // namespace perfwrap::rules
