#include "report/export/otf2/definitions.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace perfwrap::render::otf2 {

void check(OTF2_ErrorCode code) {
  if (code != OTF2_SUCCESS)
    throw Error(std::string("cannot write the trace: ") + OTF2_Error_GetDescription(code));
}

Definitions::Definitions(const db::Trace& trace) : trace_(trace), end_ns_(trace.wall_ns) {
  has_ranks_ = std::ranges::any_of(trace.processes,
                                   [](const auto& each) { return each.second.rank.has_value(); });
  // A second launch comes after all ranks of the first.
  std::map<std::optional<int64_t>, int64_t> uses;
  std::map<std::pair<int64_t, std::optional<int64_t>>, int64_t> by_launch_and_rank;
  for (const auto& [id, process] : trace.processes) {
    if (process.rank || !has_ranks_) by_launch_and_rank[{uses[process.rank]++, process.rank}] = id;
  }
  for (const auto& [key, id] : by_launch_and_rank) {
    processes_.push_back(id);
    first_world_size_ += key.first == 0 ? 1 : 0;
  }
  if (has_ranks_) read_communicators();
}

void Definitions::read_communicators() {
  std::map<int64_t, uint64_t> places;
  for (const int64_t process : processes_) places.emplace(process, places.size());
  std::map<int64_t, std::vector<uint64_t>> members;      // of the groups that are whole
  std::map<std::pair<int64_t, int64_t>, int64_t> ranks;  // by group and process
  for (const auto& [group, processes] : trace_.groups()) {
    std::vector<uint64_t> found;
    for (const int64_t process : processes) {
      ranks[{group, process}] = std::ssize(found);
      if (places.contains(process)) found.push_back(places[process]);
    }
    if (found.size() == processes.size()) members[group] = std::move(found);
  }
  Numbering<int64_t> ids;
  for (const db::row::MpiJoinedCommunicators& each : trace_.communicators()) {
    const auto group = members.find(each.peers);
    if (group == members.end()) continue;
    const OTF2_CommRef id = ids(each.joined);
    if (id == group_of_.size()) group_of_.push_back(groups_(group->second));
    communicators_[{each.process, each.comm}] = {id, std::ssize(group->second),
                                                 ranks[{each.peers, each.process}]};
  }
}

const Communicator* Definitions::communicator(int64_t process, int64_t comm) const {
  const auto found = communicators_.find({process, comm});
  return found != communicators_.end() ? &found->second : nullptr;
}

void Definitions::add_location(OTF2_LocationRef id, uint32_t group, const std::string& name,
                               uint64_t events, int64_t end_ns) {
  locations_.push_back({id, group, name, events});
  end_ns_ = std::max(end_ns_, end_ns);
}

// A definition must come before its first use.
OTF2_StringRef Definitions::string(const std::string& text) {
  constexpr size_t kLongestBytes = 4096;
  const auto [entry, is_new] = strings_.try_emplace(text, strings_.size());
  if (is_new) {
    check(OTF2_GlobalDefWriter_WriteString(writer_, entry->second,
                                           printable(text.substr(0, kLongestBytes)).c_str()));
  }
  return entry->second;
}

void Definitions::write(OTF2_GlobalDefWriter* writer) {
  writer_ = writer;
  check(OTF2_GlobalDefWriter_WriteClockProperties(writer, kSecond, 0, end_ns_ + 1,
                                                  trace_.start_epoch_ns));
  const OTF2_StringRef nothing = string("");
  check(OTF2_GlobalDefWriter_WriteAttribute(writer, kFoldedCalls, string("calls"),
                                            string("how many short calls were folded"),
                                            OTF2_TYPE_UINT64));
  write_locations();
  OTF2_RegionRef id = 0;
  for (const Region& region : regions_.keys()) {
    const OTF2_StringRef name = string(region.name);
    const OTF2_StringRef file = region.paradigm == OTF2_PARADIGM_MPI ? string("MPI") : nothing;
    check(OTF2_GlobalDefWriter_WriteRegion(writer, id++, name, name, nothing, region.role,
                                           region.paradigm, OTF2_REGION_FLAG_NONE, file, 0, 0));
  }
  if (has_ranks_) write_communicators();
  write_metrics();
}

void Definitions::write_locations() {
  constexpr OTF2_SystemTreeNodeRef kMachine = 0;
  check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
      writer_, kMachine, string("job"), string("machine"), OTF2_UNDEFINED_SYSTEM_TREE_NODE));
  std::map<int64_t, OTF2_SystemTreeNodeRef> nodes;
  OTF2_LocationGroupRef group = 0;
  for (const int64_t id : processes_) {
    const db::Trace::Process& process = trace_.processes.at(id);
    const auto [node, is_new] = nodes.try_emplace(process.node, nodes.size() + 1);
    if (is_new) {
      check(OTF2_GlobalDefWriter_WriteSystemTreeNode(
          writer_, node->second, string(trace_.hosts.at(process.node)), string("node"), kMachine));
    }
    check(OTF2_GlobalDefWriter_WriteLocationGroup(writer_, group++, string(process.name),
                                                  OTF2_LOCATION_GROUP_TYPE_PROCESS, node->second,
                                                  OTF2_UNDEFINED_LOCATION_GROUP));
  }
  for (const Location& location : locations_) {
    check(OTF2_GlobalDefWriter_WriteLocation(writer_, location.id, string(location.name),
                                             OTF2_LOCATION_TYPE_CPU_THREAD, location.events,
                                             location.group));
  }
}

void Definitions::write_communicators() {
  OTF2_GroupRef next = 0;
  const auto write_group = [&](OTF2_GroupType type, const std::vector<uint64_t>& members) {
    check(OTF2_GlobalDefWriter_WriteGroup(writer_, next++, string(""), type, OTF2_PARADIGM_MPI,
                                          OTF2_GROUP_FLAG_NONE, members.size(), members.data()));
  };
  std::vector<uint64_t> world(processes_.size());
  std::iota(world.begin(), world.end(), 0);
  write_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, world);
  for (const std::vector<uint64_t>& members : groups_.keys())
    write_group(OTF2_GROUP_TYPE_COMM_GROUP, members);
  world.resize(first_world_size_);
  bool has_world = false;
  for (OTF2_CommRef id = 0; id < group_of_.size(); ++id) {
    const bool is_world = !has_world && groups_.keys()[group_of_[id]] == world;
    has_world = has_world || is_world;
    check(OTF2_GlobalDefWriter_WriteComm(
        writer_, id, string(is_world ? "MPI_COMM_WORLD" : fmt::format("communicator {}", id)),
        group_of_[id] + 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
  }
}

// Members and classes are numbered apart, and each class here has one member.
void Definitions::write_metrics() {
  OTF2_MetricMemberRef id = 0;
  for (const auto& [name, unit] : metrics_.keys()) {
    check(OTF2_GlobalDefWriter_WriteMetricMember(
        writer_, id, string(name), string(""), OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
        OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, string(unit)));
    check(OTF2_GlobalDefWriter_WriteMetricClass(writer_, id, 1, &id, OTF2_METRIC_ASYNCHRONOUS,
                                                OTF2_RECORDER_KIND_CPU));
    ++id;
  }
}

}  // namespace perfwrap::render::otf2
