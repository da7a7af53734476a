#include "analyzer/roles/entries.h"

#include <set>

#include "catalog/python.h"

namespace perfwrap::model {
namespace {

// A short life may have only samples of its CPU time, and an idle one none of those.
std::set<int> stacks_of(const Thread& thread) {
  std::set<int> stacks;
  for (const StateSample& seen : thread.state_samples)
    stacks.insert({seen.stack, seen.blocked_stack});
  for (const CpuStack& sample : thread.cpu_stacks) stacks.insert(sample.stack);
  stacks.erase(kNone);
  return stacks;
}

// The outermost of the user's functions, in which a thread that hardly works still waits.
FrameId native_entry(const Recording& recording, const CallPaths& paths, PathId at) {
  FrameId outermost;
  if (at == kNone || paths.list[at].is_cut || paths.list[at].python != kNone) return outermost;
  for (; at != kNone; at = paths.list[at].caller) {
    const CallPath& path = paths.list[at];
    if (path.is_own && path.owner == at &&
        !contains(recording.frames[path.frame].place.function, catalog::kLambdaPart))
      outermost = path.frame;
  }
  return outermost;
}

int entry_of(const Recording& recording, const StackIndex& stacks, const CallPaths& paths,
             ThreadId thread) {
  const Thread& own = recording.threads[thread];
  std::set<int> native;
  for (const StackId stack : stacks_of(own)) {
    if (const FrameId python = stacks.facts[stack].entry; python != kNone)
      return stacks.function_of[python];
    // A runtime's threads run whatever region comes.
    if (recording.is_main(thread) || own.runtime()) continue;
    if (const FrameId frame = native_entry(recording, paths, paths.of_stack[stack]); frame != kNone)
      native.insert(stacks.function_of[frame]);
  }
  // So does one of a pool that was seen in several.
  return native.size() == 1 ? *native.begin() : kNone;
}

}  // namespace

std::vector<int> find_entries(const Recording& recording, const StackIndex& stacks,
                              const CallPaths& paths) {
  std::vector<int> entries;
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread)
    entries.push_back(entry_of(recording, stacks, paths, thread));
  return entries;
}

}  // namespace perfwrap::model
