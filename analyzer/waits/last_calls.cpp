#include "analyzer/waits/last_calls.h"

#include <algorithm>

#include "analyzer/mpi/worlds.h"
#include "analyzer/stacks/hot_spots.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

struct Position {
  LastCall call;
  CallTraits traits;
  const Communicator* comm = nullptr;
  int64_t peer = -1;
  int thread = kNone;
};

const CallSite* find_site(const MpiStream& stream, int64_t site) {
  const auto found = stream.sites.find(site);
  return found != stream.sites.end() ? &found->second : nullptr;
}

std::map<int, Position> find_positions(const Model& model) {
  const Recording& recording = model.recording;
  std::map<int, Position> positions;
  for (const MpiStream& stream : recording.streams) {
    const Thread& thread = recording.threads[stream.thread];
    Position& position = positions[thread.process];
    if (position.call.inside) continue;
    const Progress& progress = model.mpi.progress[thread.process];
    const CallSite* site = find_site(stream, stream.description.current_site);
    position.thread = stream.thread;
    position.call = {thread.process, site, site != nullptr, stream.description.in_call_since_ns,
                     thread.end_ns()};
    if (site == nullptr) {
      if (progress.last_stream != kNone)
        position.call.site = find_site(recording.streams[progress.last_stream], progress.last_site);
      position.call.since_ns = progress.last_end_ns;
      continue;
    }
    position.traits = traits_of(site->site.function);
    if (position.traits.function == nullptr || !position.traits.function->has('c')) continue;
    position.comm =
        model.communicators.with_handle(thread.process, stream.description.current_handle);
    if (position.traits.function->has('p')) position.peer = stream.description.current_peer;
  }
  return positions;
}

std::optional<int32_t> last_collective(const Model& model, ProcessId process, int comm) {
  const Progress& progress = model.mpi.progress[process];
  const auto found = progress.last_collective.find(comm);
  if (progress.folded) return std::nullopt;
  return found != progress.last_collective.end() ? found->second : -1;
}

// In the same call, or already past it.
bool has_come(const Model& model, const Position& to, const Position& other) {
  if (other.call.inside && other.traits.function == to.traits.function &&
      (to.comm == nullptr || (other.comm != nullptr && other.comm->id == to.comm->id))) {
    return true;
  }
  if (to.comm == nullptr)
    return other.call.site != nullptr &&
           other.call.site->site.function == to.call.site->site.function;
  const auto own = last_collective(model, to.call.process, to.comm->id);
  return own && last_collective(model, other.call.process, to.comm->id) > own;
}

std::vector<int> find_missing(const Model& model, const std::map<int, Position>& positions,
                              const Position& position, const std::vector<int>& world) {
  const CallKind kind = position.traits.kind;
  const Progress& progress = model.mpi.progress[position.call.process];
  std::vector<int> missing;
  if (kind == CallKind::Complete) {
    for (const auto& [sender, count] : progress.open_receives) {
      if (count > 0 && sender != kNone && !progress.folded) missing.push_back(sender);
    }
  } else if (kind == CallKind::Send || kind == CallKind::Receive || kind == CallKind::Probe) {
    if (position.comm != nullptr && position.comm->peer(position.peer) != kNone)
      missing.push_back(position.comm->peer(position.peer));
  } else if (position.call.site->site.function == "MPI_Finalize" ||
             (position.comm != nullptr &&
              (kind == CallKind::Collective || kind == CallKind::Opaque))) {
    for (const int member : position.comm != nullptr ? *position.comm->members : world) {
      const auto other = positions.find(member);
      if (other != positions.end() && !has_come(model, position, other->second))
        missing.push_back(member);
    }
  }
  return missing;
}

// With mpi4py the call site is inside mpi4py, and only the Python stack tells the user's line.
std::string place_text(const Model& model, const LastCall& call, ThreadId thread) {
  const std::vector<StateSample>& seen = model.recording.threads[thread].state_samples;
  if (!seen.empty() && seen.back().stack != kNone) {
    const auto spot = hottest_in_stacks(model, {{seen.back().stack, 1}});
    return spot && call.inside && seen.back().has(spool::kInMpiCall) ? hot_spot_text(*spot).plain()
                                                                     : "";
  }
  if (call.site == nullptr || call.site->place.function.empty()) return "";
  return hot_spot_text({call.site->place, call.site->site.module}).plain();
}

std::string doing_text(const Model& model, int index, int64_t others_until_ns) {
  const Thread& thread = model.recording.threads[index];
  const bool exited = model.recording.process_of(index).totals.cpu_ns >= 0;
  // The samples of one round lie within a write of each other.
  if (exited || thread.end_ns() < others_until_ns - 2 * kSecond)
    return exited ? "had exited" : "had been killed";
  if (thread.state_samples.empty()) return "";
  constexpr std::array<const char*, 6> kStates = {"computing",
                                                  "waiting for another process",
                                                  "waiting for a lock",
                                                  "waiting for storage",
                                                  "asleep",
                                                  "blocked"};
  const StateSample& last = thread.state_samples.back();
  std::string text = std::string("was ") + kStates[static_cast<size_t>(last.state)];
  const StackId stack = last.fullest_stack();
  const auto spot = stack != kNone ? hottest_in_stacks(model, {{stack, 1}}) : std::nullopt;
  if (spot) text += " in " + hot_spot_text(*spot).plain();
  return text;
}

}  // namespace

std::vector<LastCall> find_last_calls(const Model& model) {
  const std::map<int, Position> positions = find_positions(model);
  std::vector<LastCall> calls;
  int64_t until_ns = INT64_MIN;
  for (const auto& [process, position] : positions) {
    if (position.call.inside) until_ns = std::max(until_ns, position.call.until_ns);
  }
  if (until_ns == INT64_MIN) return calls;
  std::vector<std::vector<int>> worlds;
  std::map<int, int> world_of;  // by process
  for (const World& world : find_worlds(model.recording)) {
    std::vector<int>& members = worlds.emplace_back();
    for (const auto& [rank, process] : world.processes) {
      members.push_back(process);
      world_of[process] = count_of(worlds) - 1;
    }
  }
  for (const auto& [process, position] : positions) {
    LastCall& call = calls.emplace_back(position.call);
    // One that hangs in MPI_Init has only the number that its launcher gave it.
    const Process& own = model.recording.processes[process];
    call.rank = own.rank ? *own.rank : parse_integer(given_rank(own).value_or(""));
    call.place = place_text(model, call, position.thread);
    if (!call.inside) call.doing = doing_text(model, position.thread, until_ns);
    if (!call.inside || !world_of.contains(process)) continue;
    call.missing = find_missing(model, positions, position, worlds[world_of[process]]);
    // Some rank of a healthy job is always in a call, and two agents last wrote up to a second
    // apart.
    if (call.until_ns - call.since_ns >= kSecond) continue;
    std::erase_if(call.missing,
                  [&](int other) { return model.recording.processes[other].totals.cpu_ns < 0; });
  }
  return calls;
}

}  // namespace perfwrap::model
