// Processes or threads that are alike, and which of them replaced each other.
#pragma once

#include <algorithm>

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

// What wanted a CPU for less than a tenth of the time that the busiest did is a helper.
inline constexpr int64_t kHelperDivisor = 10;

struct Group {
  std::vector<int> members;
  std::vector<std::vector<int>> slots;  // members that replaced each other share a slot
  int64_t demand_ns = 0;                // of the busiest slot
};

struct Member {
  int64_t start_ns = INT64_MAX, end_ns = INT64_MIN, demand_ns = 0;
  int64_t absent_ns = 0;  // between folded lives; of several threads, the least

  [[nodiscard]] int64_t life_ns() const { return end_ns - start_ns - absent_ns; }
};

Member member_of(const Recording& recording, const std::vector<int>& threads);

// `facts` is indexed by what the group's members are indices of.
void fill_slots(Group& group, const std::vector<Member>& facts);

// Those that hardly lived and hardly worked, beside the others, were started for something else.
// They would count as workers that came late or waited.
void drop_passing_slots(Group& group, const std::vector<Member>& facts);
// How many are filled for a fair part of the time that the longest is.
int lasting_slots(const Group& group, const std::vector<Member>& facts);

bool is_daemons_child(const Recording& recording, const Process& process);
// Equal for processes that are alike. A daemon gives each of its children ids of its own.
std::string command_shape(const Recording& recording, const Process& process);

// Equal for threads that are alike.
std::string thread_shape(const Thread& thread);

// Whether these threads got something to do in most parts of their time, however little.
bool works_throughout(const Recording& recording, const std::vector<int>& threads);

// By key. Those whose key is kNone were never seen, and go with the most.
template <class KeyOf>
std::map<int, std::vector<int>> split_by(const std::vector<int>& members, KeyOf key_of) {
  std::map<int, std::vector<int>> parts;
  for (const int member : members) parts[key_of(member)].push_back(member);
  if (parts.size() < 2 || !parts.contains(kNone)) return parts;
  const std::vector<int> unseen = parts.extract(kNone).mapped();
  std::vector<int>& most =
      std::ranges::max_element(parts, {}, [](auto& part) { return part.second.size(); })->second;
  most.insert(most.end(), unseen.begin(), unseen.end());
  return parts;
}

}  // namespace perfwrap::model
