// Ways to pick a part of a trace.
#pragma once

#include "analyzer/predict/trace.h"

namespace perfwrap::model {

// Where no stack says otherwise, a thread that works less for each message only hands them over.
inline constexpr double kShortestTaskS = 1e-4;

// How much of a step is picked, from 0 to 1.
using Share = std::function<double(const Lane&, const Step&)>;

Share operator*(Share first, Share second);
// Their sum, up to all of the step.
Share operator+(Share first, Share second);

// The time sampled in these stacks. `unsampled` is the share of a step that has no samples.
Share in_stacks(const Trace& trace, const std::function<bool(StackId)>& picks,
                double unsampled = 0);
Share for_purpose(Purpose purpose);
Share on_cpu();
Share for_device();
// All but that.
Share off_device();
// What is not already divided among the threads of a team.
Share outside_teams();
// What the ledger leaves of a part that has no edges.
Share unexplained();
Share in_threads(const std::vector<int>& threads);
// The program's own computing, sleeping and waiting for storage or for something outside the job.
Share at_work();
// The waits of all other threads for what is not known, which may therefore be this work.
Share unknown_waits_beside(const Trace& trace, const Share& work);
// What the members of a role do, with their teams, or what a team does.
Share of_role(const Model& model, RoleId role);
// The rests that stand for such waits.
Share in_waits(const Model& model, bool (*picks)(const Wait&));
// By the window of the ledger in which a step was.
Share by_window(const Model& model, std::function<double(ThreadId, int)> share);
// By thread and window.
Share by_window(const Model& model, std::map<std::pair<int, int>, double> shares);

// Calls that move messages, wake-ups, and the libraries' code around those.
Share handing_over(const Trace& trace);
// Whether that is most of what is picked.
bool is_mostly_handing_over(const Trace& trace, const Share& share);
// With the kernel's work for it.
Share on_storage(const Model& model);
// The kernel frees pages, or fetches back those that it has freed.
Share short_of_memory(const Model& model);
// The work of a library's threads, as far as what waits for them is a compiler.
Share compiling_for_others(const Trace& trace);
// Imports, compiling and launches. A restart is the start of a worker that replaces another, with
// all that it does before its first task.
Share starting(const Trace& trace);
Share restarting(const Trace& trace);
// Those that replaced others, or stand for many short lives.
std::vector<int> restarted_threads(const Model& model);

// Of the run, summed over threads.
struct Picked {
  double seconds = 0;
  Weights threads{}, stacks{};
};
Picked pick(const Trace& trace, const Share& share);
// A step comes with all its stacks. This takes only those that pass, of `share`'s part of it.
Picked pick_in_stacks(const Trace& trace, const Share& share,
                      const std::function<bool(StackId)>& picks, double unsampled = 0);

}  // namespace perfwrap::model
