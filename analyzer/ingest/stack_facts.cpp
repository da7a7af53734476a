#include "analyzer/ingest/stack_facts.h"

#include <algorithm>
#include <tuple>

#include "catalog/activities.h"
#include "catalog/python.h"
#include "catalog/symbols.h"

namespace perfwrap::model {
namespace {

bool is_starter(const SourcePlace& place, std::string_view function) {
  return place.function.starts_with(function) && catalog::starts_targets(place.file);
}

// The shim's wrappers leave no frame when they pass on a call for a file.
bool is_called_by_shim(const Recording& recording, const Stack& stack) {
  if (stack.caller == kNone) return false;
  const ModuleId module = recording.frames[recording.stacks[stack.caller].frame].module;
  return module != kNone && catalog::is_perfwraps_library(recording.modules[module].path);
}

StackFacts extend(StackFacts facts, const Recording& recording, const Stack& stack,
                  Activity native) {
  const SourcePlace& place = recording.frames[stack.frame].place;
  if (const ModuleId module = recording.frames[stack.frame].module; module != kNone) {
    if (!facts.importing &&
        catalog::passes_messages(recording.modules[module].path, place.function))
      facts.in_plumbing = true;
    if (catalog::reads_descriptor(place.function) && is_called_by_shim(recording, stack))
      facts.reads_channel = true;
    if (!facts.importing && native == Activity::Compiling) facts.importing = facts.compiling = true;
    return facts;
  }
  if (is_starter(place, "_bootstrap")) return {.depth = 1, .in_plumbing = true};
  ++facts.depth;
  if (stack.caller != kNone && facts.entry == kNone) {
    const SourcePlace& caller = recording.frames[recording.stacks[stack.caller].frame].place;
    const bool overrides_run =
        is_starter(caller, "_bootstrap") && place.function == "run" && !is_starter(place, "run");
    if (overrides_run || is_starter(caller, "run")) facts.entry = stack.frame;
  }
  // multiprocessing starts a spawned child with python -c.
  const bool is_users = !catalog::is_library_file(place.file) &&
                        (place.file != catalog::kGeneratedFile || facts.depth == 1);
  if (is_users) facts.user_frame = stack.frame;
  if (catalog::is_import_machinery(place.file)) facts.importing = true;
  if (!facts.importing && catalog::compiles(place.file)) facts.importing = facts.compiling = true;
  // A whole program may run inside an import.
  if (is_users && !place.function.starts_with('<')) facts.importing = facts.compiling = false;
  facts.in_plumbing = !facts.importing && !catalog::calls_task(place.function) &&
                      (catalog::is_plumbing_file(place.file) ||
                       (facts.in_plumbing && catalog::is_support_file(place.file)));

  return facts;
}

}  // namespace

StackIndex describe_stacks(const Recording& recording) {
  StackIndex stacks;
  std::map<std::tuple<int, int64_t, std::string_view, std::string_view>, int> functions;
  for (int index = 0; index < count_of(recording.frames); ++index) {
    const Frame& frame = recording.frames[index];
    const std::string_view file = frame.module == kNone ? std::string_view(frame.place.file) : "";
    // What a whole team runs is not what its first thread runs alone.
    const int64_t variant = frame.is_parallel_region ? -1 : frame.first_line;
    stacks.function_of.push_back(
        functions.try_emplace({frame.module, variant, frame.place.function, file}, index)
            .first->second);
    const FrameId first = stacks.function_of.back();
    stacks.activity_of.push_back(
        first != index ? stacks.activity_of[first]
        : frame.module != kNone
            ? catalog::activity_in(recording.modules[frame.module].path, frame.place.function)
        : catalog::formats_text(frame.place.file) ? Activity::Formatting
                                                  : Activity::Computing);
  }
  for (const Stack& stack : recording.stacks) {
    stacks.facts.push_back(extend(stack.caller != kNone ? stacks.facts[stack.caller] : StackFacts{},
                                  recording, stack, stacks.activity_of[stack.frame]));
  }
  return stacks;
}

}  // namespace perfwrap::model
