#include "analyzer/ingest/path_activity.h"

#include "catalog/activities.h"
#include "catalog/symbols.h"

namespace perfwrap::model {
namespace {

// `above` is the activity of its caller.
Activity below_marker(CallMarker marker, Activity above, bool in_c_library) {
  using enum Activity;
  const bool is_open = above == Computing || above == Spinning;
  switch (marker) {
    case CallMarker::PageFault:
      return above == Computing || above == Allocating ? PageFaults : above;
    case CallMarker::Spin:
      return is_open || above == HandingOver ? Spinning : above;
    case CallMarker::Lock:
      return is_open ? Locking : above;
    case CallMarker::SharedLine:
      // What the C library keeps for all threads, it keeps under a lock.
      return above != Computing ? above : in_c_library ? Locking : SharedLine;
    case CallMarker::Collector:
      return above == Importing || above == Compiling ? above : Collecting;
    case CallMarker::Formatting:
      return above == Computing ? Formatting : above;
    case CallMarker::Cut:
      return Computing;
    default:
      return above;
  }
}

}  // namespace

bool is_in_c_library(const Recording& recording, FrameId frame) {
  return frame != kNone && recording.frames[frame].module != kNone &&
         catalog::is_c_library(recording.modules[recording.frames[frame].module].path);
}

Activity activity_of(const Recording& recording, const StackIndex& stacks, const CallPaths& paths,
                     const CallPath& path) {
  using enum Activity;
  using catalog::NativeCode;
  if (path.awaits_device) return Spinning;
  Activity above = path.caller != kNone ? paths.list[path.caller].activity : Computing;
  if (path.frame == kNone) {
    const PathId entry = path.caller != kNone ? paths.list[path.caller].entry : PathId();
    if (path.marker == CallMarker::Lock && entry != kNone && paths.list[entry].frame != kNone &&
        catalog::awaits_tasks(recording.frames[paths.list[entry].frame].place.function))
      return Spinning;
    return below_marker(
        path.marker, above,
        path.caller != kNone && is_in_c_library(recording, paths.innermost_frame(path.caller)));
  }
  const Frame& frame = recording.frames[path.frame];
  const Activity named = stacks.activity_of[path.frame];
  if (frame.module == kNone) {
    if (path.activity == Importing || path.activity == Compiling) return path.activity;
    return !path.is_own && (above == Formatting || named == Formatting) ? Formatting
                                                                        : path.activity;
  }
  if (path.is_own && above != Importing && !catalog::is_bundled_formatter(frame.place.function))
    return frame.follows_pause ? Spinning : Computing;
  // A runtime's waiting reaches into the C library, and not into the work that it is given.
  if (above == Spinning && !is_in_c_library(recording, path.frame)) above = Computing;
  if (above != Computing) return above;
  if (named != Computing) return named;
  const NativeCode code = recording.native_code_at(path.frame);
  return code == NativeCode::RuntimeWait || code == NativeCode::Pause || code == NativeCode::Yield
             ? Spinning
             : Computing;
}

void mark_tries(const Recording& recording, const std::set<int>& lines, CallPaths& paths) {
  for (const PathId line : lines) paths.list[line].activity = Activity::Spinning;
  for (CallPath& path : paths.list) {
    if (path.entry == kNone || !path.has_own || path.python != kNone) continue;
    const std::string& called = recording.frames[paths.list[path.entry].frame].place.function;
    if (catalog::only_tries(called) || catalog::tries_lock(called))
      path.activity = paths.list[path.owner].activity =
          catalog::tries_lock(called) ? Activity::Locking : Activity::Spinning;
  }
}

void mark_unnamed_writes(const Recording& recording, CallPaths& paths) {
  std::set<int> writes;
  for (const CallPath& path : paths.list) {
    if (path.activity != Activity::Formatting || path.entry == kNone) continue;
    const Frame& entry = recording.frames[paths.list[path.entry].frame];
    if (entry.module != kNone && entry.place.function.empty() &&
        catalog::is_fortran_runtime(recording.modules[entry.module].path))
      writes.insert(path.entry);
  }
  for (CallPath& path : paths.list) {
    if (path.activity == Activity::Computing && writes.contains(path.entry))
      path.activity = Activity::Formatting;
  }
}

}  // namespace perfwrap::model
