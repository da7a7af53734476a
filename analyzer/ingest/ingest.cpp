#include "analyzer/ingest/ingest.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analyzer/ingest/frame_table.h"
#include "analyzer/ingest/mark_reader.h"
#include "analyzer/ingest/merge.h"
#include "analyzer/ingest/stored_words.h"
#include "analyzer/ingest/symbols.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/scratch_file.h"

namespace perfwrap::ingest {
namespace {

// Up to this much, MPI calls and marks stay in memory.
constexpr uintmax_t kSpillFromBytes = 1 << 20;

std::string spool_path(const std::string& run_folder, const std::string& name) {
  return run_folder + "/" + spool::kFolder + "/" + name;
}

// For spool::read_blocks. What has been read would otherwise count as the analysis's memory.
std::function<void(size_t)> releaser_of(const Mapping& bytes) {
  return [&bytes, released = size_t{0}](size_t done) mutable {
    constexpr size_t kStrideBytes = 1 << 20;
    for (; done - released >= kStrideBytes; released += kStrideBytes)
      madvise(static_cast<char*>(bytes.data()) + released, kStrideBytes, MADV_DONTNEED);
  };
}

SpoolFile read_spool(const std::string& run_folder, const std::string& name, Reading reading,
                     size_t most_bytes = SIZE_MAX) {
  const Mapping bytes = map_spool(run_folder, name);
  reading.passed = releaser_of(bytes);
  return read_spool_file(bytes.bytes().substr(0, most_bytes), reading);
}

SpoolFile read_launchers_file(const std::string& run_folder) {
  SpoolFile own =
      read_spool(run_folder, spool::kLaunchFile, {.placeholders = placeholders_for(run_folder)});
  if (!own.launch) {
    throw Error(fmt::format("{}/{}/{} is missing or damaged, so the run cannot be read",
                            printable(run_folder), spool::kFolder, spool::kLaunchFile));
  }
  return own;
}

SourceFile source_of(const std::string& name, const SpoolFile& file) {
  return {name, file.bytes, file.bytes - file.damage.bytes};
}

// Calls take(source, holder, file) for each agent's file, in order.
template <class Take>
void read_agents(const std::string& run_folder, const Budget& budget, int members, Take take) {
  Strings names = spool_files(run_folder);
  std::erase(names, spool::kLaunchFile);
  if (names.size() > kMostSpoolFiles) refuse("over 100,000 spool files");
  std::vector<double> sizes;
  double all = 1;
  for (const std::string& name : names) {
    std::error_code error;
    const uintmax_t size = std::filesystem::file_size(spool_path(run_folder, name), error);
    all += sizes.emplace_back(error ? 0 : static_cast<double>(size));
  }
  const auto spill =
      all > kSpillFromBytes ? std::make_shared<Spill>(ScratchFile(run_folder).release()) : nullptr;
  const Placeholders placeholders = placeholders_for(run_folder);
  std::vector<AgentSource> sources;
  std::vector<int> holders;
  double before = 0;
  for (size_t at = 0; at < names.size(); before += sizes[at++]) {
    sources.push_back({std::filesystem::absolute(run_folder), names[at], 0,
                       static_cast<size_t>(kSampleBudget * sizes[at] / all),
                       std::min(budget.whole_lives / names.size(), kWholeLivesOfFile)});
    holders.push_back(static_cast<int>((before + sizes[at] / 2) / all * members));
  }
  if (!names.empty()) {
    const auto largest = std::ranges::max_element(sizes) - sizes.begin();
    sources[largest].is_largest = true;
    const int own = holders[largest];
    for (int& holder : holders) holder = holder == own ? 0 : holder == 0 ? own : holder;
  }
  make_in_parallel(
      names.size(),
      [&](size_t at) {
        return read_spool(run_folder, names[at],
                          {.sample_budget = sources[at].sample_budget,
                           .spill = spill,
                           .whole_lives = sources[at].whole_lives,
                           .placeholders = placeholders,
                           .keeps_calls = holders[at] == 0});
      },
      [&](size_t at, SpoolFile file) {
        sources[at].bytes = file.bytes;
        take(sources[at], holders[at], file);
        progress::report(progress::Stage::Reading, static_cast<double>(at + 1),
                         static_cast<double>(names.size()));
      });
}

void lose(Recording& recording, std::string what, std::string why) {
  recording.complete = false;
  recording.gaps.push_back({std::move(what), std::move(why)});
}

// A process that changed its Slurm variables announces itself to a second agent of the same node,
// while the first follows it as a child. Its time must count once.
void drop_duplicate_processes(Recording& recording) {
  constexpr int64_t kSameBirthNs = 50 * kMillisecond;
  std::map<std::pair<int, int>, int> seen;
  for (int i = 0; i < count_of(recording.threads); ++i) {
    Thread& thread = recording.threads[i];
    const auto [first, is_new] = seen.try_emplace({recording.process_of(i).node, thread.tid}, i);
    Thread& earlier = recording.threads[first->second];
    if (is_new || std::abs(earlier.start_ns() - thread.start_ns()) > kSameBirthNs) continue;
    const bool keeps_earlier = earlier.end_announced && !thread.uses_mpi;
    Thread& dropped = keeps_earlier ? thread : earlier;
    dropped.samples.resize(1);
    dropped.waits = {};
    Process& process = recording.processes[dropped.process];
    if (dropped.tid == process.pid) process.twin = (keeps_earlier ? earlier : thread).process;
  }
}

// A container with a /dev/shm of its own gets an agent of its own, while the node's follows the
// same processes from outside under other pids. The inner one knows more.
void drop_outer_duplicates(Recording& recording) {
  std::map<std::tuple<std::string, int64_t, int64_t>, int> seen_inside;
  const auto boot_of = [&](const Process& process) {
    return recording.nodes[process.node].description.boot_id;
  };
  for (int i = 0; i < count_of(recording.processes); ++i) {
    const Process& process = recording.processes[i];
    seen_inside[{boot_of(process), recording.agents[process.agent].pid_namespace, process.pid}] = i;
  }
  for (Process& process : recording.processes) {
    const spool::ProcessNamespaces& where = process.namespaces;
    const auto twin = seen_inside.find({boot_of(process), where.pid_namespace, where.inner_pid});
    if (where.inner_pid == 0 || twin == seen_inside.end()) continue;
    for (const ThreadId thread : process.threads) recording.threads[thread].samples.resize(1);
    process.samples.clear();
    process.twin = twin->second;
  }
}

// Folded lives cannot be paired by their pids. But an agent that has a process also has all that
// descends from it.
void drop_folded_duplicates(Recording& recording) {
  for (int i = 0; i < count_of(recording.processes); ++i) {
    Process& process = recording.processes[i];
    if (process.parent == kNone || process.twin != kNone) continue;
    const int parents_twin = recording.processes[process.parent].twin;
    if (parents_twin == kNone ||
        !(process.lives > 1 || parents_twin == process.parent ||
          recording.agents[recording.processes[parents_twin].agent].has_folded_lives))
      continue;
    for (const ThreadId thread : process.threads) recording.threads[thread].samples.resize(1);
    process.samples.clear();
    process.totals = {};
    process.twin = i;  // with no time left, since it is unknown which row of the other has it
  }
}

// Processes that work on after the command are followed for a moment. That time is part of the run,
// or they would seem to have used more CPUs than there are.
int64_t end_of_work_ns(const Recording& recording, int64_t command_end_ns) {
  constexpr int64_t kNegligiblePart = 100;
  int64_t all_ns = 0;
  int64_t late_ns = 0;
  int64_t end_ns = command_end_ns;
  for (int index = 0; index < count_of(recording.threads); ++index) {
    const Thread& thread = recording.threads[index];
    all_ns += thread.totals().cpu_ns;
    const auto first = std::ranges::find_if(
        thread.samples, [&](const auto& each) { return each.time_ns > command_end_ns; });
    if (first == thread.samples.end() || !recording.agent_of(index).local) continue;
    const int64_t own_ns = thread.totals().cpu_ns - first->cpu_ns;
    late_ns += own_ns;
    if (own_ns > 0) end_ns = std::max(end_ns, thread.end_ns());
  }
  return late_ns > all_ns / kNegligiblePart ? end_ns : command_end_ns;
}

void note_folded_lives(Recording& recording) {
  int64_t processes = 0;
  int64_t threads = 0;
  for (const Process& each : recording.processes) processes += each.lives > 1 ? each.lives : 0;
  for (const Thread& each : recording.threads) threads += each.lives > 1 ? each.lives : 0;
  if (threads == 0) return;
  recording.is_folded = true;
  const std::string who =
      processes == 0         ? fmt::format("{} threads", threads)
      : processes == threads ? fmt::format("{} processes", processes)
                             : fmt::format("{} processes and their {} threads", processes, threads);
  recording.gaps.push_back(
      {"each short process and thread on its own",
       who + " were folded into rows of like ones that followed each other. Counts and times are "
             "exact"});
}

void check_tasks(Recording& recording) {
  const spool::Launch& launch = recording.launch;
  if (recording.end && recording.end->tasks < launch.tasks) {
    lose(recording,
         fmt::format("{} of {} tasks", launch.tasks - recording.end->tasks, launch.tasks),
         "they recorded into other folders, or their nodes cannot see this one");
  }
  if (parse_integer(find_setting(launch.settings, catalog::kSlurmRestarts).value_or("")) > 0) {
    recording.gaps.push_back(
        {"the job's earlier attempts",
         "Slurm requeued it, and each attempt has a folder of its own: RUN, RUN-2 and so on"});
  }
}

void check_ranks(Recording& recording) {
  std::map<int, std::set<int>> ranks_by_size;
  bool undecoded = false;
  for (const MpiStream& stream : recording.streams) {
    const Process& process = recording.process_of(stream.thread);
    if (process.rank) ranks_by_size[process.world_size].insert(*process.rank);
    undecoded = undecoded || stream.description.decodes_arguments == 0;
  }
  for (const auto& [size, ranks] : ranks_by_size) {
    if (count_of(ranks) >= size) continue;
    lose(recording, fmt::format("{} of {} MPI ranks", size - count_of(ranks), size),
         "they started without perfwrap's environment, or on nodes that cannot see perfwrap or the "
         "RUN folder");
  }
  if (undecoded) {
    recording.gaps.push_back({"MPI ranks, peers and bytes",
                              "the library is neither Open MPI nor of the MPICH family, so calls "
                              "were only counted and timed"});
  }
}

}  // namespace

Strings spool_files(const std::string& run_folder) {
  Strings names = list_folder(run_folder + "/" + spool::kFolder);
  std::erase_if(names, [](const std::string& name) { return !name.ends_with(spool::kExtension); });
  return names;
}

Mapping map_spool(const std::string& run_folder, const std::string& name) {
  return {File(spool_path(run_folder, name), O_RDONLY | O_NONBLOCK), false};
}

int64_t sound_bytes(const std::string& run_folder, const std::string& name, int64_t most_bytes) {
  const Mapping file = map_spool(run_folder, name);
  const std::string_view bytes = file.bytes().substr(0, most_bytes);
  const auto ignore = [](spool::Record&&) {};
  return std::ssize(bytes) - spool::read_blocks(bytes, ignore, releaser_of(file)).bytes;
}

spool::Launch read_launch(const std::string& run_folder) {
  return *read_launchers_file(run_folder).launch;
}

Recording read_recording(const std::string& run_folder, const Budget& budget,
                         const KnownNames& names, Crew* crew) {
  const SpoolFile own = read_launchers_file(run_folder);
  Recording recording{.launch = *own.launch, .end = own.end};
  recording.files.push_back(source_of(spool::kLaunchFile, own));
  if (!own.end) lose(recording, "the end of the run", "it is still going, or perfwrap was killed");

  std::map<std::string, int64_t> losses;
  std::set<std::string> cut_short;
  std::set<std::pair<std::string, std::string>> obstacles;
  FrameTable frames(recording);
  MarkReader marks(recording);
  int64_t dropped_changes = 0;
  const int members = crew != nullptr ? crew->size() : 1;
  read_agents(
      run_folder, budget, members, [&](const AgentSource& source, int holder, SpoolFile& file) {
        const std::string& name = source.name;
        recording.files.push_back(source_of(name, file));
        if (!file.node) {
          lose(recording, "all of " + name,
               "the file is empty, unreadable or damaged at its start");
          return;
        }
        const FrameTable::Ids ids = frames.add(file);
        const Merged merged = merge(recording, file, ids.frames, ids.stacks);
        recording.agents.back().source = source;
        recording.agents.back().holder = holder;
        if (holder != 0 && !file.streams.empty()) recording.crew = crew;
        marks.add(file, merged);
        if (file.damage.places > 0) {
          lose(recording, "part of " + name,
               fmt::format("{} bytes are damaged", file.damage.bytes));
        } else if (merged.orphans > 0) {
          lose(recording, "part of " + name, "some records name a thread or process that it lacks");
        }
        if (file.late_records > 0) {
          lose(recording, "the last records of some folded threads in " + name,
               fmt::format("{} of them came long after their thread had ended", file.late_records));
        }
        dropped_changes += file.dropped_changes;
        if (!file.checkpoint || file.checkpoint->last == 0) cut_short.insert(file.node->host);
        if (file.checkpoint) {
          recording.recorder_cpu_ns += file.checkpoint->agent_cpu_ns;
          recording.wall_ns =
              std::max(recording.wall_ns, file.checkpoint->time_ns + merged.offset_ns);
        }
        for (const auto& [what, loss] : file.losses) {
          losses[what] += loss.count;
          if (loss.count > 0 && loss.breaks_totals != 0) recording.complete = false;
        }
        for (const spool::Obstacle& each : file.obstacles) obstacles.emplace(each.what, each.why);
        if (std::max(recording.processes.size(), recording.threads.size()) > kMostLives)
          refuse(kTooManyLives);
      });
  if (own.end) recording.wall_ns = end_of_work_ns(recording, own.end->wall_ns);
  if (recording.wall_ns < 0 || recording.wall_ns > kMostWallNs)
    refuse("a length that is not between 0 and 400 days");
  if (own.damage.places > 0)
    lose(recording, std::string("part of ") + spool::kLaunchFile,
         fmt::format("{} bytes are damaged", own.damage.bytes));
  if (own.end && !cut_short.empty()) {
    lose(recording, "the end of the run on " + join({cut_short.begin(), cut_short.end()}, ", "),
         "the recorder there was killed, or could not write");
  }
  check_tasks(recording);
  if (recording.launch.tasks > 0 ? recording.nodes.empty()
                                 : std::ranges::none_of(recording.nodes, [](const Node& node) {
                                     return node.description.local != 0;
                                   })) {
    lose(recording, "the processes on " + recording.launch.host, "no recorder wrote from there");
  }
  for (const auto& [what, why] : obstacles) recording.gaps.push_back({what, why});
  marks.finish(budget.mark_rows);
  note_folded_lives(recording);
  if (dropped_changes > 0) {
    recording.gaps.push_back({"some execs and changes of CPU affinity",
                              fmt::format("{} of them; one process or thread keeps at most {}",
                                          dropped_changes, kMostSamples)});
  }
  for (const auto& [what, count] : losses) {
    recording.gaps.push_back({what, fmt::format("{} of them", count)});
  }
  drop_duplicate_processes(recording);
  drop_outer_duplicates(recording);
  drop_folded_duplicates(recording);
  check_ranks(recording);
  resolve_symbols(recording, names);
  return recording;
}

RecordLog CallShelf::calls_of(const AgentSource& source, const MpiStream& stream) {
  Calls& calls = files_[source.name];
  if (calls.source != source) {
    if (!spill_) spill_ = std::make_shared<Spill>(ScratchFile(source.run_folder).release());
    const Reading reading{.sample_budget = source.sample_budget,
                          .spill = spill_,
                          .whole_lives = source.whole_lives,
                          .placeholders = placeholders_for(source.run_folder)};
    calls = {source};
    SpoolFile file = read_spool(source.run_folder, source.name, reading, source.bytes);
    for (auto& [id, each] : file.streams)
      calls.streams[id] = {each.size, std::move(each.blocks.log)};
  }
  const auto& [size, log] = calls.streams[stream.id_in_file];
  if (size != stream.size)
    throw Error("it cannot read " + printable(spool_path(source.run_folder, source.name)));
  return log;
}

}  // namespace perfwrap::ingest
