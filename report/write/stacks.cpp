#include <numeric>

#include "analyzer/stacks/profile.h"
#include "base/clock.h"
#include "report/write/call_tree.h"

namespace perfwrap::db {
namespace {

// Into how many parts of time so many samples are gathered. Each part has a row for each stack in
// it.
size_t parts_for(size_t samples, size_t rows, size_t most_rows) {
  constexpr size_t kUsualStacksInPart = 8;
  return rows <= most_rows ? samples : std::min(most_rows / kUsualStacksInPart + 1, samples);
}

// By frame: the one that its samples are stored under, or kNone. Without addresses a function keeps
// those that the profile shows, and those from which a later analysis can name all the others.
std::vector<int> choose_frames(const Analysis& analysis, const std::vector<bool>& is_path_kept,
                               const Detail& detail) {
  const model::Model& model = analysis.model;
  const std::vector<Frame>& frames = model.recording.frames;
  std::vector<int> chosen(frames.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  if (detail.keeps_addresses) return chosen;
  std::map<int, std::pair<int, int>> ends;  // by function: its lowest and highest frame
  for (int id = 0; id < count_of(frames); ++id) {
    if (frames[id].inline_depth > 0) continue;
    auto& [low, high] = ends.try_emplace(model.stacks.function_of[id], id, id).first->second;
    if (frames[id].offset < frames[low].offset) low = id;
    if (frames[id].offset > frames[high].offset) high = id;
  }
  for (int id = 0; id < count_of(frames); ++id) {
    const auto [low, high] = ends[model.stacks.function_of[id]];
    if (frames[id].module != kNone && !frames[id].follows_pause && id != high) chosen[id] = low;
    if (frames[id].inline_depth > 0) chosen[id] = kNone;
  }
  for (const model::ProfileRow& row : analysis.profile.rows) chosen[row.frame] = row.frame;
  for (const model::BusiestFunction& each : analysis.profile.busiest)
    chosen[each.frame] = each.frame;
  for (PathId path = 0; path < count_of(is_path_kept); ++path) {
    const FrameId frame = model.paths.list[path].frame;
    if (is_path_kept[path] && frame != kNone) chosen[frame] = frame;
  }
  return chosen;
}

void write_frames(const Database& database, SymbolWriter& symbols, const Recording& recording,
                  const std::vector<int>& chosen) {
  Inserter<row::FrameRows> frames(database);
  for (int id = 0; id < count_of(recording.frames); ++id) {
    const Frame& frame = recording.frames[id];
    if (chosen[id] != id) continue;
    row::FrameRows row{.id = id,
                       .function = symbols.symbol(frame.place.function),
                       .file = symbols.file(frame.place.file),
                       .line = if_positive(frame.place.line),
                       .class_name = symbols.symbol(frame.class_name)};
    if (frame.module != kNone) {
      const spool::Module& module = recording.modules[frame.module];
      row.module = symbols.module(module.path, module.bytes, module.modified_s);
      row.module_offset = frame.offset;
      row.follows_pause = frame.follows_pause;
      row.is_parallel_region = frame.is_parallel_region;
      row.inline_depth = frame.inline_depth;
    }
    frames.add(row);
  }
}

// Whole stacks are stored as call paths. A small report has only those that stack_samples needs.
void write_python_stacks(const Database& database, const Recording& recording,
                         const Detail& detail) {
  std::vector<bool> is_used;
  for (const Stack& stack : recording.stacks) {
    is_used.push_back(detail.keeps_addresses && recording.frames[stack.frame].module == kNone &&
                      (stack.caller == kNone || is_used[stack.caller]));
  }
  for (const Thread& thread : recording.threads) {
    for (const StateSample& seen : thread.state_samples) {
      for (StackId at = seen.stack; at != kNone && !is_used[at]; at = recording.stacks[at].caller)
        is_used[at] = true;
    }
  }
  Inserter<row::Stacks> stacks(database);
  for (int id = 0; id < count_of(recording.stacks); ++id) {
    if (is_used[id])
      stacks.add(
          {.id = id, .caller = recording.stacks[id].caller, .frame = recording.stacks[id].frame});
  }
}

void write_profile(const Database& database, const model::Profile& profile) {
  Inserter<row::ThreadProfile> rows(database);
  for (const model::ProfileRow& row : profile.rows) {
    rows.add({.thread = row.thread,
              .frame = row.frame,
              .cpu_s = row.seconds,
              .samples = row.samples,
              .entry = unless_empty(row.entry)});
  }
  Inserter<row::BusiestFunctions> busiest(database);
  int64_t position = 0;
  for (const model::BusiestFunction& each : profile.busiest) {
    busiest.add({.position = ++position,
                 .frame = each.frame,
                 .entry = unless_empty(each.entry),
                 .state = each.is_blocked ? "blocked" : "running",
                 .time_s = each.seconds,
                 .share = each.share});
  }
}

void write_stack_samples(const Database& database, const Recording& recording,
                         const Detail& detail) {
  struct Run {
    int64_t start_ns = 0, end_ns = 0, samples = 0;
    double weight_s = 0;
  };
  Inserter<row::StackSamples> samples(database);
  Inserter<row::StorageWaits> storage(database);
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
    const std::vector<StateSample>& all = recording.threads[thread].state_samples;
    const size_t parts = parts_for(all.size(), all.size(), detail.rows_of(thread));
    // By part, stack, state, and the flags of the GIL.
    std::map<std::tuple<size_t, int, spool::State, int>, Run> runs;
    std::map<int, double> by_mount;
    recording.each_state_sample(thread, [&](const Round& round, const StateSample& seen) {
      if (seen.mount != kNone) by_mount[seen.mount] += round.weight_s;
      if (seen.stack == kNone) return;
      const std::tuple key(static_cast<size_t>(&seen - all.data()) * parts / all.size(), seen.stack,
                           seen.state, seen.flags & (spool::kHoldsGil | spool::kWaitsForGil));
      Run& run = runs.try_emplace(key, Run{round.time_ns}).first->second;
      run = {run.start_ns, round.time_ns, run.samples + 1, run.weight_s + round.weight_s};
    });
    for (const auto& [key, run] : runs) {
      const auto& [part, stack, state, gil] = key;
      samples.add({.thread = thread,
                   .start_s = to_seconds(run.start_ns),
                   .end_s = to_seconds(run.end_ns),
                   .samples = run.samples,
                   .weight_s = run.weight_s,
                   .stack = stack,
                   .state = state_name(state),
                   .gil = only_if(gil != 0, (gil & spool::kWaitsForGil) != 0 ? "waits" : "holds")});
    }
    for (const auto& [index, waited_s] : by_mount) {
      const spool::Mount& mount = recording.mounts[index];
      storage.add({.thread = thread,
                   .mount = mount.point,
                   .type = mount.type,
                   .source = mount.source,
                   .exact = mount.exact,
                   .waited_s = waited_s});
    }
  }
}

void write_native_samples(const Database& database, const Recording& recording,
                          const std::vector<int>& chosen, const Detail& detail) {
  struct Sum {
    int64_t samples = 0, cpu_ns = 0;
  };
  Inserter<row::NativeSamples> rows(database);
  for (ThreadId thread = 0; thread < count_of(recording.threads); ++thread) {
    const std::vector<NativeSpan>& spans = recording.threads[thread].native;
    size_t samples = 0;
    for (const NativeSpan& span : spans) samples += span.frames.size();
    const size_t parts = parts_for(spans.size(), samples, detail.rows_of(thread));
    std::map<int, Sum> sums;
    for (size_t at = 0; at < spans.size(); ++at) {
      for (const FrameId frame : spans[at].frames) {
        Sum& sum = sums[frame != kNone ? chosen[frame] : kNone];
        sum = {sum.samples + 1, sum.cpu_ns + spans[at].period_ns};
      }
      if (at * parts / spans.size() == (at + 1) * parts / spans.size()) continue;
      for (const auto& [frame, sum] : std::exchange(sums, {})) {
        rows.add({.thread = thread,
                  .end_s = to_seconds(spans[at].end_ns),
                  .frame = frame,
                  .samples = sum.samples,
                  .period_ns = sum.cpu_ns / sum.samples});
      }
    }
  }
}

}  // namespace

void write_stacks(const Database& database, SymbolWriter& symbols, const Analysis& analysis,
                  const Detail& detail) {
  const Recording& recording = analysis.model.recording;
  const std::vector<bool> is_path_kept = choose_paths(analysis, detail);
  const std::vector<int> chosen = choose_frames(analysis, is_path_kept, detail);
  write_frames(database, symbols, recording, chosen);
  write_python_stacks(database, recording, detail);
  write_stack_samples(database, recording, detail);
  write_native_samples(database, recording, chosen, detail);
  write_call_tree(database, analysis, is_path_kept, detail);
  write_profile(database, analysis.profile);
}

}  // namespace perfwrap::db
