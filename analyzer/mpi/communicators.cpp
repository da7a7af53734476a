#include "analyzer/mpi/communicators.h"

#include <algorithm>
#include <array>

#include "analyzer/mpi/worlds.h"

namespace perfwrap::model {
namespace {

using Runs = std::vector<std::array<int64_t, 3>>;  // first, stride and count

struct Description {
  Runs runs;
  int64_t size = 0, listed = 0, handle = 0;
};

std::vector<int> expand(const Runs& runs, const World& world) {
  std::vector<int> processes;
  for (const auto& [first, stride, count] : runs) {
    for (int64_t i = 0; i < count; ++i) {
      const auto found = world.processes.find(static_cast<int>(first + i * stride));
      processes.push_back(found != world.processes.end() ? found->second : kNone);
    }
  }
  return processes;
}

}  // namespace

const std::vector<int>* Communicators::intern(std::vector<int> processes) {
  const auto [list, is_new] = lists_.insert(std::move(processes));
  if (is_new) std::ranges::sort(sorted_[&*list] = *list);
  return &*list;
}

bool Communicators::holds(const std::vector<int>* list, int process) const {
  return std::ranges::binary_search(sorted_.at(list), process);
}

// An intercommunicator's own group is what the other side has for peers.
const std::vector<int>* Communicators::members_of(ProcessId process, const Communicator& comm) {
  if (holds(comm.peers, process)) return comm.peers;
  const int other = comm.peer(0);
  if (other == kNone) return nullptr;
  for (const auto& [number, theirs] : by_process_[other]) {
    if (holds(theirs.peers, other) || !holds(theirs.peers, process)) continue;
    std::vector<int> both = *std::min(comm.peers, theirs.peers);
    const std::vector<int>& second = *std::max(comm.peers, theirs.peers);
    both.insert(both.end(), second.begin(), second.end());
    return intern(std::move(both));
  }
  return nullptr;
}

Communicators::Communicators(const Recording& recording) : by_process_(recording.processes.size()) {
  constexpr int64_t kLargest = 1 << 22;
  std::vector<std::map<int64_t, Description>> described(recording.processes.size());
  for (const MpiStream& stream : recording.streams) {
    for (const spool::MpiMembers& run : stream.members) {
      if (run.count < 0 || run.count > kLargest || std::abs(run.stride) > kLargest ||
          std::abs(run.first) > kLargest)
        continue;
      Description& comm = described[recording.threads[stream.thread].process][run.comm];
      comm.runs.push_back({run.first, run.stride, run.count});
      comm = {std::move(comm.runs), run.size, comm.listed + run.count, run.handle};
    }
  }
  for (const World& world : find_worlds(recording)) {
    std::map<Runs, const std::vector<int>*> expanded;
    for (const auto& [rank, process] : world.processes) {
      for (const auto& [number, comm] : described[process]) {
        if (comm.listed != comm.size || comm.size > world.size) continue;
        const auto [list, is_new] = expanded.try_emplace(comm.runs);
        if (is_new) list->second = intern(expand(comm.runs, world));
        by_process_[process][number] = {.peers = list->second, .handle = comm.handle};
      }
    }
  }
  std::map<std::tuple<const void*, bool, int>, int> ids;
  for (ProcessId process = 0; process < count_of(by_process_); ++process) {
    std::map<std::pair<const void*, bool>, int> made;
    for (auto& [number, comm] : by_process_[process]) {
      comm.members = members_of(process, comm);
      const bool inter = comm.members != comm.peers;
      comm.id = ids.try_emplace({comm.members, inter, made[{comm.members, inter}]++}, count_of(ids))
                    .first->second;
      if (comm.id == count_of(members_)) members_.push_back(comm.members);
    }
  }
}

// A list is written where it is first used. A helper gets the members of all, since it may host a
// collective for a process that never told of that communicator.
void Communicators::put_those_of(const std::vector<ProcessId>& processes, std::string& out) const {
  std::map<const std::vector<int>*, size_t> numbers = {{nullptr, 0}};
  const auto put_list = [&](const std::vector<int>* list) {
    const auto [known, is_new] = numbers.try_emplace(list, numbers.size());
    put(out, known->second);
    if (is_new) put(out, *list);
  };
  put(out, members_.size(), processes.size());
  std::ranges::for_each(members_, put_list);
  for (const ProcessId process : processes) {
    put(out, process, by_process_[process].size());
    for (const auto& [number, comm] : by_process_[process]) {
      put(out, number, comm.id);
      put_list(comm.peers);
    }
  }
}

Communicators::Communicators(size_t processes, WireReader& in) : by_process_(processes) {
  std::vector<const std::vector<int>*> lists = {nullptr};
  const auto take_list = [&] {
    const auto number = in.take<size_t>();
    if (number == lists.size()) lists.push_back(intern(in.take<std::vector<int>>()));
    return lists[number];
  };
  members_.resize(in.take<size_t>());
  auto left = in.take<size_t>();
  std::ranges::generate(members_, take_list);
  for (; left > 0; --left) {
    auto& own = by_process_[in.take<ProcessId>()];
    for (auto comms = in.take<size_t>(); comms > 0; --comms) {
      Communicator& comm = own[in.take<int64_t>()];
      in.read(comm.id);
      comm.peers = take_list();
      comm.members = members_[comm.id];
    }
  }
}

const Communicator* Communicators::find(ProcessId process, int64_t comm) const {
  const auto found = by_process_[process].find(comm);
  return found != by_process_[process].end() && found->second.members != nullptr ? &found->second
                                                                                 : nullptr;
}

const Communicator* Communicators::with_handle(ProcessId process, int64_t handle) const {
  const auto& all = by_process_[process];
  const auto found = std::find_if(all.rbegin(), all.rend(),
                                  [&](const auto& each) { return each.second.handle == handle; });
  return found != all.rend() ? find(process, found->first) : nullptr;
}

}  // namespace perfwrap::model
