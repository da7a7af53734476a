#include "analyzer/ingest/call_paths.h"

#include <set>
#include <tuple>

#include "analyzer/ingest/helpers.h"
#include "analyzer/ingest/path_activity.h"
#include "catalog/activities.h"
#include "catalog/devices.h"
#include "catalog/python.h"
#include "catalog/symbols.h"

namespace perfwrap::model {
namespace {

// By stack: a process that had it.
ById<StackId, ProcessId> find_processes(const Recording& recording) {
  ById<StackId, ProcessId> processes(recording.stacks.size());
  for (const Thread& thread : recording.threads) {
    const auto note = [&](StackId stack) {
      for (; stack != kNone && processes[stack] == kNone; stack = recording.stacks[stack].caller)
        processes[stack] = thread.process;
    };
    for (const CpuStack& sample : thread.cpu_stacks) note(sample.stack);
    for (const StateSample& seen : thread.state_samples) note(seen.blocked_stack);
  }
  return processes;
}

class PathFinder {
 public:
  PathFinder(const Recording& recording, const StackIndex& stacks)
      : recording_(recording), stacks_(stacks) {}

  CallPaths find() {
    const ById<StackId, ProcessId> processes = find_processes(recording_);
    for (StackId id = 0; id < count_of(recording_.stacks); ++id) {
      const Stack& stack = recording_.stacks[id];
      const PathId caller = stack.caller != kNone ? paths_.of_stack[stack.caller] : PathId();
      paths_.of_stack.push_back(recording_.frames[stack.frame].module == kNone
                                    ? add_python(caller, id)
                                    : add_native(caller, stack.frame, processes[id]));
    }
    for (const Thread& thread : recording_.threads) {
      if (!thread.cpu_stacks.empty()) continue;
      for (const NativeSpan& span : thread.native) {
        for (const FrameId frame : span.frames) {
          if (paths_.of_frame.contains(frame)) continue;
          const PathId cut = add({.marker = CallMarker::Cut});
          const bool is_native = frame != kNone && recording_.frames[frame].module != kNone;
          paths_.of_frame[frame] = is_native ? add_native(cut, frame, thread.process) : cut;
        }
      }
    }
    mark_tries(recording_, trying_lines_, paths_);
    return std::move(paths_);
  }

 private:
  [[nodiscard]] CallPath at(PathId path) const {
    return path != kNone ? paths_.list[path] : CallPath{};
  }

  PathId add_python(PathId caller, StackId stack) {
    const FrameId frame = recording_.stacks[stack].frame;
    const std::string& file = recording_.frames[frame].place.file;
    const bool is_first = at(caller).python == kNone;
    const bool starts_anew = is_first ? !at(caller).has_own : stacks_.facts[stack].depth == 1;
    if (starts_anew)
      caller = is_first && at(caller).is_cut ? add({.marker = CallMarker::Cut}) : PathId();
    // A program given with -c has no file, and neither have the methods that libraries generate.
    const bool is_of_command =
        at(caller).has_own && recording_.frames[at(at(caller).owner).frame].place.file == file;
    const bool is_own = !catalog::is_library_file(file) &&
                        (file != catalog::kGeneratedFile || is_first || is_of_command);
    const StackFacts& facts = stacks_.facts[stack];
    return add({.caller = caller,
                .frame = frame,
                .is_own = is_own,
                .activity = facts.compiling     ? Activity::Compiling
                            : facts.importing   ? Activity::Importing
                            : facts.in_plumbing ? Activity::HandingOver
                                                : Activity::Computing});
  }

  PathId add_native(PathId caller, FrameId frame, ProcessId process) {
    const Frame& outer = recording_.frames[frame];
    const std::string& module = recording_.modules[outer.module].path;
    if (const CallMarker marker = enum_named(kCallMarkerNames, module, CallMarker::None);
        marker != CallMarker::None)
      return add({.caller = caller, .marker = marker});
    const bool is_shim = catalog::is_perfwraps_library(module);
    if (is_shim && at(caller).is_own && at(caller).python == kNone &&
        catalog::only_tries(outer.place.function))
      trying_lines_.insert(caller);
    // An MPI call's wrapper has the name by which the user knows it.
    if (is_shim && !catalog::enters_mpi(outer.place.function)) return caller;
    const FrameId above = at(caller).frame;
    const bool repeats =
        above != kNone && (outer.place.function.empty()
                               ? stacks_.function_of[above] == stacks_.function_of[frame]
                               : at(caller).in_mpi && recording_.frames[above].place.function ==
                                                          outer.place.function);
    if (repeats) return caller;
    // The outermost function is the C library's, even where it lies in the program.
    if (caller == kNone) return add({.frame = frame});
    for (; frame != kNone; frame = is_shim ? FrameId() : recording_.frames[frame].inlined_call)
      caller = add({.caller = caller, .frame = frame, .is_own = is_own(frame, process)});
    return caller;
  }

  bool is_own(FrameId id, ProcessId process) {
    const Frame& frame = recording_.frames[id];
    const std::string& module = recording_.modules[frame.module].path;
    const auto& [function, file, line] = frame.place;
    if (module == spool::kGeneratedCode)
      return !catalog::is_runtimes_generated_code(function, file);
    if (process == kNone) return false;
    const auto [known, is_new] = own_modules_.try_emplace({frame.module, process});
    if (is_new) {
      const spool::Program& program = recording_.processes[process].program();
      known->second = catalog::belongs_to_program(
                          module, catalog::is_interpreter(program) ? "" : program.executable,
                          recording_.launch.directory) &&
                      !catalog::is_interpreter_file(module);
    }
    return known->second && !catalog::is_borrowed_code(function, file);
  }

  PathId add(CallPath path) {
    const bool has_frame = path.frame != kNone;
    const auto [known, is_new] = known_.try_emplace(
        {path.caller, has_frame ? int{stacks_.function_of[path.frame]} : kNone,
         has_frame ? recording_.frames[path.frame].place.line : static_cast<int>(path.marker),
         has_frame && recording_.frames[path.frame].follows_pause, path.is_own},
        count_of(paths_.list));
    if (!is_new) return known->second;
    const CallPath caller = at(path.caller);
    path.in_mpi = caller.in_mpi || path.marker == CallMarker::Mpi;
    path.is_cut = caller.is_cut || path.marker == CallMarker::Cut;
    path.has_own = caller.has_own;
    path.python = caller.python;
    path.owner = caller.owner;
    path.entry = caller.entry;
    path.in_kernel = caller.in_kernel || path.marker == CallMarker::Kernel;
    path.awaits_device = caller.awaits_device || (has_frame && awaits_device(path.frame, caller));
    path.activity = activity_of(recording_, stacks_, paths_, path);
    follow_openmp(path, caller, known->second);
    if (has_frame) describe(path, known->second);
    paths_.list.push_back(path);
    return known->second;
  }

  // The driver also waits in any other call that finds the device's queue full, and yields then.
  [[nodiscard]] bool awaits_device(FrameId frame, const CallPath& caller) const {
    const ModuleId above =
        caller.frame != kNone ? recording_.frames[caller.frame].module : ModuleId();
    return catalog::awaits_device(recording_.frames[frame].place.function) ||
           (above != kNone && catalog::is_device_driver(recording_.modules[above].path) &&
            recording_.native_code_at(frame) == catalog::NativeCode::Yield);
  }

  [[nodiscard]] bool is_of_openmp(FrameId frame) const {
    const ModuleId module = frame != kNone ? recording_.frames[frame].module : ModuleId();
    const auto runtime = module != kNone
                             ? catalog::runtime_in(base_name(recording_.modules[module].path))
                             : std::nullopt;
    return runtime && runtime->is_openmp;
  }

  void follow_openmp(CallPath& path, const CallPath& caller, PathId id) const {
    path.in_openmp = caller.in_openmp || is_of_openmp(path.frame);
    path.openmp_caller =
        path.in_openmp && !caller.in_openmp && caller.has_own ? caller.owner : caller.openmp_caller;
    // A task may run inside another body.
    const bool is_body =
        caller.in_openmp && path.is_own && (caller.region == kNone || is_of_openmp(caller.frame));
    path.region = is_body ? id : caller.region;
  }

  // A call of an object or a decorator reaches a Python library through a private function.
  [[nodiscard]] bool is_better_entry(const Frame& frame, PathId entry) const {
    if (entry == kNone) return true;
    const Frame& known = recording_.frames[at(entry).frame];
    return known.module == kNone && frame.module == kNone &&
           catalog::is_private_function(known.place.function) &&
           !catalog::is_private_function(frame.place.function) &&
           !catalog::is_import_machinery(known.place.file);
  }

  void describe(CallPath& path, PathId id) const {
    const Frame& frame = recording_.frames[path.frame];
    const bool is_python = frame.module == kNone;
    const std::string& function = frame.place.function;
    if (is_python) {
      path.python = id;
    } else {
      // Below a cut, the call that entered MPI is not in the stack.
      const std::string& module = recording_.modules[frame.module].path;
      path.in_mpi = path.in_mpi || (!path.is_own && catalog::enters_mpi(function)) ||
                    (catalog::is_mpi_library(module) && (path.is_cut || function.empty()));
    }
    // A comprehension, or a stub without a symbol, is part of the function that calls it.
    const bool is_named = is_python ? catalog::is_named_function(function) : !function.empty();
    const bool is_part =
        !is_named && path.has_own && recording_.frames[at(path.owner).frame].module == frame.module;
    // A library's own thread is the library's, also while it calls the C library.
    const bool serves_owner = !is_python && path.owner != kNone &&
                              is_in_c_library(recording_, path.frame) &&
                              !is_in_c_library(recording_, at(path.owner).frame);
    if (path.is_own ? !is_part
                    : !path.has_own && !serves_owner && (is_python || path.python == kNone)) {
      path.owner = id;
      path.entry = kNone;
    } else if (!path.is_own && (is_named || !is_python) && is_better_entry(frame, path.entry)) {
      path.entry = id;
    }
    path.has_own = path.has_own || path.is_own;
  }

  const Recording& recording_;
  const StackIndex& stacks_;
  CallPaths paths_;
  std::set<int> trying_lines_;  // seen calling the shim for that, which leaves no frame
  std::map<std::tuple<int, int, int, bool, bool>, PathId> known_;
  std::map<std::pair<int, int>, bool> own_modules_;  // by module and process
};

}  // namespace

CallPaths find_call_paths(const Recording& recording, const StackIndex& stacks) {
  CallPaths paths = PathFinder(recording, stacks).find();
  mark_unnamed_writes(recording, paths);
  mark_helpers(recording, stacks, paths);
  return paths;
}

}  // namespace perfwrap::model
