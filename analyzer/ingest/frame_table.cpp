#include "analyzer/ingest/frame_table.h"

namespace perfwrap::ingest {
namespace {

template <class Map, class Item>
int find_or_add(Map& known, const typename Map::key_type& key, std::vector<Item>& items,
                Item item) {
  const auto [entry, is_new] = known.try_emplace(key, count_of(items));
  if (is_new) items.push_back(std::move(item));
  return entry->second;
}

// Of a long run, most stacks belong to samples that were thinned out. Nothing stands for all.
std::optional<std::set<int64_t>> used_stacks(const SpoolFile& file) {
  constexpr size_t kFewStacks = 20'000;
  if (file.stacks.size() <= kFewStacks) return std::nullopt;
  std::set<int64_t> used;
  for (const auto& [id, thread] : file.threads) {
    for (const RawStateSample& seen : thread.state_samples)
      used.insert({seen.stack, seen.blocked_stack});
    for (const CpuStack& sample : thread.cpu_stacks.all()) used.insert(sample.stack);
  }
  for (auto stack = file.stacks.rbegin(); stack != file.stacks.rend(); ++stack) {
    if (used.contains(stack->id)) used.insert(stack->caller);
  }
  return used;
}

}  // namespace

FrameTable::Ids FrameTable::add(const SpoolFile& file) {
  Indices modules;
  for (const spool::Module& module : file.modules) {
    modules[module.id] = find_or_add(modules_, {module.path, module.bytes, module.modified_s},
                                     recording_.modules, module);
  }
  Ids ids;
  for (const spool::Frame& frame : file.frames) {
    const ModuleId module = index_of(modules, frame.module);
    if (module == kNone && frame.module != 0) continue;
    ids.frames[frame.id] = find_or_add(
        frames_, {module, module == kNone ? frame.line : frame.offset, frame.function, frame.file},
        recording_.frames,
        Frame{{frame.function, frame.file, static_cast<int>(frame.line)},
              module,
              frame.offset,
              frame.first_line,
              false,
              false,
              false,
              frame.class_name});
  }
  const std::optional<std::set<int64_t>> used = used_stacks(file);
  for (const spool::Stack& stack : file.stacks) {
    if (used && !used->contains(stack.id)) continue;
    const Stack joined{index_of(ids.stacks, stack.caller), index_of(ids.frames, stack.frame)};
    if (joined.frame == kNone || (joined.caller == kNone && stack.caller != 0)) continue;
    const int depth = joined.caller != kNone ? depths_[joined.caller] + 1 : 1;
    if (depth > kDeepestStack) continue;
    ids.stacks[stack.id] =
        find_or_add(stacks_, {joined.caller, joined.frame}, recording_.stacks, joined);
    depths_.resize(recording_.stacks.size(), depth);
  }
  return ids;
}

}  // namespace perfwrap::ingest
