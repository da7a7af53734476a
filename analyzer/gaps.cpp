#include "analyzer/gaps.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "analyzer/mpi/worlds.h"
#include "analyzer/site/site.h"
#include "analyzer/stacks/profile.h"
#include "base/figures.h"
#include "catalog/python.h"
#include "catalog/slurm.h"

namespace perfwrap::model {
namespace {

// Every process spends a moment on a CPU after its last totals.
constexpr double kUnseenShare = 0.02, kUnseenAtLeastS = 0.1;

// Every kernel leaves a wait without a name for a moment. Some leave nearly all.
bool has_nameless_waits(const Model& model) {
  int nameless = 0;
  int named = 0;
  for (const Thread& thread : model.recording.threads) {
    for (size_t i = 1; i + 1 < thread.samples.size(); ++i) {
      const spool::State state = thread.samples[i].state;
      if (state != spool::State::Runnable) ++(state == spool::State::Unknown ? nameless : named);
    }
  }
  const Account all = model.workers_account();
  return nameless > std::max(named, kCountableSamples) &&
         all.in[kBlockedUnknown] > kNotableShare * all.alive_s();
}

void add_nameless_code(const Model& model, const std::vector<ProfileRow>& profile, Gaps& gaps) {
  const Recording& recording = model.recording;
  std::map<std::pair<int, bool>, ProfileRow> by_module;
  double total_s = 0;
  for (const ProfileRow& row : profile) {
    const Frame& frame = recording.frames[row.frame];
    total_s += row.seconds;
    if (frame.module == kNone || !frame.place.function.empty() || !row.entry.empty() ||
        !recording.modules[frame.module].path.starts_with('/') ||
        catalog::is_interpreter_file(recording.modules[frame.module].path) ||
        recording.native_code_at(row.frame) == catalog::NativeCode::RuntimeWait) {
      continue;
    }
    by_module[{frame.module, frame.is_lost}].seconds += row.seconds;
    by_module[{frame.module, frame.is_lost}].samples += row.samples;
  }
  for (const auto& [key, row] : by_module) {
    if (row.seconds < kNotableShare * total_s) continue;
    gaps.list.push_back({fmt::format("the functions of {} native samples in {}", row.samples,
                                     base_name(recording.modules[key.first].path)),
                         key.second ? "the file is gone, or has changed since the run"
                                    : "it is stripped of their names"});
  }
}

void add_cut_stacks(const Recording& recording, const Profile& profile, Gaps& gaps) {
  std::map<std::string, double> by_module;
  double cut_s = 0;
  for (const auto& [frame, seconds] : profile.cut_s) {
    const ModuleId module = frame != kNone ? recording.frames[frame].module : ModuleId();
    if (module != kNone)
      by_module[std::string(base_name(recording.modules[module].path))] += seconds;
    cut_s += seconds;
  }
  if (by_module.empty() || cut_s < std::max(kNotableShare * profile.unwound_s, kUnseenAtLeastS))
    return;
  gaps.list.push_back(
      {fmt::format("the outer native callers of {} of the CPU time",
                   percent_text(cut_s, profile.unwound_s)),
       fmt::format(
           "most of those stacks stop in {}: it has no unwind table there, or the stack was "
           "too deep to copy",
           largest(by_module).first)});
}

void add_brief_workers(const Model& model, const Profile& profile, Gaps& gaps) {
  const double cpu_s = model.workers_account().cpu_s();
  if (profile.path_s.empty() ||
      profile.too_brief_s < std::max(kNotableShare * cpu_s, kUnseenAtLeastS))
    return;
  gaps.list.push_back({fmt::format("the functions in {} of the workers' CPU time",
                                   percent_text(profile.too_brief_s, cpu_s)),
                       "those threads or processes ended too soon to be sampled"});
}

void add_missing_nodes(const Recording& recording, Gaps& gaps) {
  std::set<std::string> lists;
  std::set<std::string> recorded;
  for (const Process& process : recording.processes) {
    if (process.parent != kNone || recording.agents[process.agent].local) continue;
    lists.insert(process.setting(catalog::kSlurmStepNodes).value_or(""));
    recorded.insert(process.setting(catalog::kSlurmNode).value_or(""));
  }
  Strings missing;
  for (const std::string& list : lists) {
    for (const std::string& host : catalog::expand_host_list(list)) {
      if (recorded.insert(host).second) missing.push_back(host);
    }
  }
  if (missing.empty()) return;
  gaps.complete = false;
  gaps.list.push_back(
      {"the tasks on " + list_text(missing, 8),
       "perfwrap or the RUN folder cannot be seen from there. Install perfwrap, and "
       "choose the folder with -o, on a file system that all nodes share"});
}

std::string container_advice(const Recording& recording, const Site& site) {
  const spool::Surroundings& seen = site.around.seen;
  const bool is_apptainer = site.platform == Platform::Apptainer;
  const std::string shim = recording.launch.library_folder.empty()
                               ? "perfwrap's lib folder"
                               : shell_quote(recording.launch.library_folder);
  Strings lacking;
  Strings folders;
  if (seen.sees_shim == 0) {
    lacking.emplace_back("cannot see perfwrap");
    folders.push_back(shim);
  }
  // With the node's /dev/shm it needs neither the RUN folder nor a recorder of its own.
  if (seen.sees_journal == 0) {
    lacking.emplace_back(seen.sees_run == 0
                             ? "has neither the node's /dev/shm nor the RUN folder to write in"
                             : "has a /dev/shm of its own");
    folders.emplace_back(journal::kDirectory);
  }
  if (lacking.empty()) {
    return fmt::format(
        "their container starts them without perfwrap's variables, or they are static. {}",
        is_apptainer ? "perfwrap cannot get into an image that is writable, or an instance that "
                       "runs already: put it inside the container"
                     : "Pass LD_PRELOAD and all that start with PERFWRAP_ into it");
  }
  return fmt::format("their container {}. {}", join(lacking, ", and "),
                     is_apptainer
                         ? "Add --bind " + join(folders, ",")
                         : "Bind " + join(folders, " and ") + " into it, at the same place");
}

void add_unshimmed_workers(const Model& model, Gaps& gaps) {
  const Recording& recording = model.recording;
  if (recording.is_attached()) {
    gaps.list.push_back(
        {"MPI calls, counters, other nodes, and the origins of threads and masks",
         "attach sees this node from outside. Start the job under perfwrap for those"});
    return;
  }
  for (const Worker& worker : model.workers.list) {
    const Site site(recording, worker.process);
    const bool is_in_container = site.around.seen.is_apart != 0;
    if (site.process.program().has_shim != 0 &&
        !(is_in_container && site.around.seen.sees_journal == 0))
      continue;
    gaps.list.push_back({"MPI calls and the origins of threads and masks in some workers",
                         is_in_container
                             ? container_advice(recording, site)
                             : "they are static, musl or 32-bit programs, run as another user or "
                               "under a seccomp filter, or dropped LD_PRELOAD"});
    return;
  }
}

bool runs_ssh(const Process& process) {
  return std::ranges::any_of(process.programs, catalog::is_remote_shell);
}

bool has_remote_ranks(const Recording& recording) {
  for (int index = 0; index < count_of(recording.processes); ++index) {
    if (runs_ssh(recording.processes[index]) && launcher_above(recording, index) != kNone)
      return true;
  }
  return false;
}

// Their last moments, and whatever they were about to do, are missing.
void add_dead_ranks(const Model& model, Gaps& gaps) {
  Strings ranks;
  for (const auto& [index, waits] : model.mpi.ranks) {
    const Process& process = model.recording.processes[index];
    const bool has_failed = process.exit_status.value_or(0) != 0 ||
                            !model.recording.threads[process.threads[0]].end_announced;
    if (process.rank && !waits.finalized && has_failed && model.recording.end)
      ranks.push_back(std::to_string(*process.rank));
  }
  if (ranks.empty()) return;
  gaps.complete = false;
  gaps.list.push_back(
      {fmt::format("the end of rank{} {}", ranks.size() > 1 ? "s" : "", list_text(ranks, 8)),
       "killed or failed before MPI_Finalize"});
}

void add_mpi_gaps(const Model& model, Gaps& gaps) {
  const Recording& recording = model.recording;
  if (model.mpi.folded_calls > 0) {
    gaps.list.push_back(
        {fmt::format("the peers and times of {} short MPI calls", model.mpi.folded_calls),
         "they came too fast and were folded, so the rank-to-rank matrix lacks them; the totals "
         "are exact"});
  }
  for (const World& world : find_worlds(recording)) {
    const int first = world.processes.begin()->second;
    if (std::ranges::all_of(world.processes, [&](const auto& rank) {
          return clock_error_ns(recording, first, rank.second).has_value();
        }))
      continue;
    gaps.list.push_back({"who waited for whom across some nodes",
                         "no collective and no exchange of messages relates their clocks"});
    return;
  }
}

}  // namespace

Gaps find_gaps(const Model& model, const Profile& profile) {
  const Recording& recording = model.recording;
  Gaps gaps{recording.gaps, recording.complete};
  if (has_unrecorded_step(recording)) {
    gaps.complete = false;
    gaps.list.push_back(
        {"the tasks of srun",
         "none loaded perfwrap: they did not start, are static, or their nodes cannot see perfwrap "
         "or the RUN folder. Keep both on a file system that all nodes share"});
  }
  add_missing_nodes(recording, gaps);

  if (recording.nodes.size() == 1 && std::ranges::any_of(recording.processes, runs_ssh)) {
    gaps.list.push_back(
        {"what the job ran over ssh", has_remote_ranks(recording)
                                          ? "the other nodes cannot see perfwrap or the RUN folder"
                                          : "ssh does not pass the environment on"});
    if (has_remote_ranks(recording)) gaps.complete = false;
  }

  std::set<std::string> counter_problems;
  double cpu_s = 0;
  double unseen_s = 0;
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
    cpu_s += model.ledger.allocations[node].job_s;
    unseen_s += model.ledger.unseen_cpu_s[node];
    if (!model.allocations[node].has_workers) continue;
    const Node& machine = recording.nodes[node];
    if (machine.counters && !machine.counters->problem.empty())
      counter_problems.insert(machine.counters->problem);
    if (machine.description.has_queue_times == 0) {
      gaps.list.push_back({"time queued for a CPU on " + machine.description.host,
                           "its kernel does not count it, so it shows as blocked"});
    }
  }
  const bool counted = std::ranges::any_of(
      recording.threads, [](const Thread& each) { return !each.counter_samples.empty(); });
  if (!counted && counter_problems.empty())
    counter_problems.insert("no thread was busy for long enough");
  for (const std::string& problem : counter_problems)
    gaps.list.push_back({counted ? "some hardware counters" : "hardware counters", problem});

  if (unseen_s > std::max(kUnseenShare * cpu_s, kUnseenAtLeastS)) {
    gaps.list.push_back({"which threads used " + duration_text(unseen_s) + " of the job's CPU time",
                         "they were killed, ended between two samples, or spent it on ending"});
  }
  if (has_nameless_waits(model)) {
    gaps.list.push_back({"what the workers waited for",
                         "this kernel does not name their waits, and Yama or the container forbids "
                         "reading their system calls"});
  }
  add_unshimmed_workers(model, gaps);
  add_dead_ranks(model, gaps);
  add_mpi_gaps(model, gaps);
  if (model.roles.list.size() > 1 && model.graph.bursts.empty() && model.mpi.ranks.empty()) {
    gaps.list.push_back({"who waited for whom",
                         "no waits were timed, so it is inferred from who was busy. That needs the "
                         "preloaded library in the workers, and --waits all"});
  }
  add_nameless_code(model, profile.rows, gaps);
  add_cut_stacks(recording, profile, gaps);
  add_brief_workers(model, profile, gaps);
  if (recording.is_attached())
    std::erase_if(gaps.list, [](const Gap& gap) { return gap.what == "hardware counters"; });
  if (const Marks& marks = recording.marks; marks.unbalanced > 0) {
    gaps.list.push_back(
        {"phases without a begin or an end",
         fmt::format(
             "{} of them; one that was left open ends with the phase around it, or with its thread",
             marks.unbalanced)});
  }
  // That Python's stacks cannot be read is no loss to a job without Python.
  if (std::ranges::none_of(recording.processes, [](const Process& each) {
        return catalog::is_python(each.program());
      })) {
    std::erase_if(gaps.list, [](const Gap& gap) {
      return gap.what == "Python stacks" && gap.why.starts_with("turned off");
    });
  }
  return gaps;
}

}  // namespace perfwrap::model
