// Processes or threads that are alike, and which of them replaced each other.
#pragma once

#include <algorithm>
#include <functional>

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

// A thread of a GPU's driver or of its collectives. It sleeps or polls for as long as the GPU
// works.
bool serves_device(const Thread& thread);
// A library's thread that does none of the job's work, whatever CPU time it has: such a one, or one
// of a pool that was made when its library was loaded and never used.
bool only_stands_by(const Recording& recording, const Thread& thread);

// Those that only stand by have no demand.
Member member_of(const Recording& recording, const std::vector<int>& threads);

// The share of a process's demand that passed before its program began: in fork, exec and the
// loader. Of folded lives, the first stands for all.
double launch_share(const Recording& recording, const Process& process);

// `facts` is indexed by what the group's members are indices of.
void fill_slots(Group& group, const std::vector<Member>& facts);

// Those that hardly lived and hardly worked, beside the others, were started for something else.
// They would count as workers that came late or waited.
void drop_passing_slots(Group& group, const std::vector<Member>& facts);
// How many are filled for a fair part of the time that the longest is.
int lasting_slots(const Group& group, const std::vector<Member>& facts);

// Also if that shell has since become its last command.
bool is_shells_child(const Recording& recording, const Process& process);
bool is_daemons_child(const Recording& recording, const Process& process);
// Equal for processes that are alike. A daemon gives each of its children ids of its own.
std::string command_shape(const Recording& recording, const Process& process);

// Equal for threads that are alike.
std::string thread_shape(const Recording& recording, ThreadId id);

// Whether these threads got something to do in most parts of their time, however little.
bool works_throughout(const Recording& recording, const std::vector<int>& threads);

// By key. Those whose key is kNone were never seen. They go with the most, unless they were far
// busier than any of those, and others were as busy.
std::map<int, std::vector<int>> split_by(const std::vector<int>& members,
                                         const std::vector<Member>& facts,
                                         const std::function<int(int)>& key_of);

}  // namespace perfwrap::model
