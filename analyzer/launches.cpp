#include "analyzer/launches.h"

#include "analyzer/mpi/clocks.h"
#include "analyzer/predict/baseline.h"
#include "base/clock.h"

namespace perfwrap::model {
namespace {

// Each is analysed on its own. A script of many more is a task farm, and is judged as one job.
constexpr size_t kMostLaunches = 16;
// /proc gives a start to the tick before it.
constexpr int64_t kTickNs = 10 * kMillisecond;

TimeSpan life_of(const Recording& recording, ProcessId process) {
  const std::vector<int>& threads = recording.processes[process].threads;
  if (threads.empty()) return {};
  return {recording.threads[threads[0]].start_ns(), recording.threads[threads[0]].end_ns()};
}

int64_t length_of(TimeSpan span) {
  return span.end_ns - span.start_ns;
}

class LaunchFinder {
 public:
  explicit LaunchFinder(const Recording& recording)
      : recording_(recording),
        leads_to_launcher_(recording.processes.size()),
        cpu_ns_(recording.processes.size()),
        command_of_(recording.processes.size()) {
    for (int index = count_of(recording.processes) - 1; index >= 0; --index) {
      const Process& process = recording.processes[index];
      cpu_ns_[index] += own_cpu_ns(process);
      if (process.parent == kNone) continue;
      cpu_ns_[process.parent] += cpu_ns_[index];
      if (leads_to_launcher_[index] || process.is_user_launcher())
        leads_to_launcher_[process.parent] = true;
    }
  }

  std::vector<Launch> run() {
    std::vector<Launch> launches = merged(find_commands());
    // A driver that computes between its launches is a part of the job.
    if (launchers_ < 2 || 4 * script_cpu_ns_ > recording_.wall_ns) return {};
    assign_processes(launches);
    keep_longest(launches);
    int64_t covered_ns = 0;
    for (const Launch& launch : launches) covered_ns += length_of(launch.span);
    if (launches.size() < 2 || 2 * covered_ns < recording_.wall_ns) return {};
    return launches;
  }

 private:
  // A shell becomes its last command.
  [[nodiscard]] bool precedes_launcher(ProcessId index) const {
    const ProcessId parent = recording_.processes[index].parent;
    return parent != kNone && recording_.processes[parent].is_user_launcher() &&
           life_of(recording_, index).start_ns + kTickNs <
               recording_.processes[parent].program().time_ns;
  }

  [[nodiscard]] int64_t own_cpu_ns(const Process& process) const {
    int64_t total_ns = 0;
    for (const ThreadId thread : process.threads)
      total_ns += recording_.threads[thread].totals().cpu_ns;
    return total_ns;
  }

  // The script is the command, and all below it that leads to a launcher or is a shell. Something
  // else that it runs counts unless it only sleeps, as a monitor in the background does.
  std::vector<Launch> find_commands() {
    std::vector<Launch> commands;
    std::vector<bool> is_script(recording_.processes.size());
    for (ProcessId index = 0; index < count_of(recording_.processes); ++index) {
      const Process& process = recording_.processes[index];
      const bool is_root = process.parent == kNone && recording_.agents[process.agent].local;
      if (!is_root && (process.parent == kNone || !is_script[process.parent]) &&
          !precedes_launcher(index))
        continue;
      TimeSpan life = life_of(recording_, index);
      if (process.is_user_launcher()) {
        life.start_ns = std::max(life.start_ns, std::min(process.program().time_ns, life.end_ns));

        ++launchers_;
      } else if (is_root || leads_to_launcher_[index] || catalog::is_shell(process.program())) {
        is_script[index] = true;
        script_cpu_ns_ += own_cpu_ns(process);
        continue;
      } else if (to_seconds(cpu_ns_[index]) < kSlightShare * to_seconds(length_of(life)) ||
                 process.lives > 1) {
        continue;
      }
      commands.push_back({.first = index, .span = life, .processes = {index}});
    }
    return commands;
  }

  static std::vector<Launch> merged(std::vector<Launch> commands) {
    std::ranges::stable_sort(commands, {}, [](const Launch& each) { return each.span.start_ns; });
    std::vector<Launch> launches;
    for (const Launch& command : commands) {
      if (launches.empty() || command.span.start_ns + kTickNs >= launches.back().span.end_ns) {
        launches.push_back(command);
        continue;
      }
      Launch& last = launches.back();
      last.span.end_ns = std::max(last.span.end_ns, command.span.end_ns);
      last.processes.push_back(command.first);
      ++last.commands;
    }
    return launches;
  }

  // What another agent recorded belongs to the launch that was under way.
  void assign_processes(std::vector<Launch>& launches) {
    for (size_t at = 0; at < launches.size(); ++at) {
      for (const ProcessId command : std::exchange(launches[at].processes, {}))
        command_of_[command] = &launches[at];
    }
    for (ProcessId index = 0; index < count_of(recording_.processes); ++index) {
      const Process& process = recording_.processes[index];
      Launch*& launch = command_of_[index];
      if (launch == nullptr && process.parent != kNone && !precedes_launcher(index))
        launch = command_of_[process.parent];
      if (process.parent == kNone && !recording_.agents[process.agent].local) {
        const TimeSpan life = life_of(recording_, index);
        const int64_t middle_ns = life.start_ns + length_of(life) / 2;
        launch = &*std::ranges::min_element(launches, {}, [&](const Launch& each) {
          return std::max(each.span.start_ns - middle_ns, middle_ns - each.span.end_ns);
        });
      }
      if (launch != nullptr) launch->processes.push_back(index);
    }
  }

  void keep_longest(std::vector<Launch>& launches) const {
    const double least_s = std::max(kShortestRunS, kSlightShare * to_seconds(recording_.wall_ns));
    std::erase_if(launches, [&](const Launch& each) {
      const Process& first = recording_.processes[each.first];
      const bool was_refused = first.is_user_launcher() && first.exit_status.value_or(0) != 0;
      return to_seconds(length_of(each.span)) < least_s && !was_refused;
    });
    if (launches.size() <= kMostLaunches) return;
    std::ranges::stable_sort(launches, std::greater(),
                             [](auto& each) { return length_of(each.span); });
    launches.resize(kMostLaunches);
    std::ranges::sort(launches, {}, [](const Launch& each) { return each.span.start_ns; });
  }

  const Recording& recording_;
  std::vector<bool> leads_to_launcher_;
  std::vector<int64_t> cpu_ns_;  // with all below it
  std::vector<Launch*> command_of_;
  int launchers_ = 0;
  int64_t script_cpu_ns_ = 0;
};

void copy_processes(const Recording& whole, const Launch& launch, LaunchRecording& part) {
  Recording& own = part.recording;
  ById<ProcessId, ProcessId> process_id(whole.processes.size());
  ById<ThreadId, ThreadId> thread_id(whole.threads.size());
  const auto new_process = [&](int64_t old) {
    return old != kNone ? process_id[static_cast<int>(old)] : ProcessId();
  };
  for (const ProcessId process : launch.processes) {
    process_id[process] = count_of(own.processes);
    own.processes.push_back(whole.processes[process]);
    own.processes.back().threads.clear();
  }
  for (Process& process : own.processes) {
    process.parent = new_process(process.parent);
    process.twin = new_process(process.twin);
  }
  for (ThreadId old = 0; old < count_of(whole.threads); ++old) {
    if (process_id[whole.threads[old].process] == kNone) continue;
    thread_id[old] = count_of(own.threads);
    part.thread_in_whole.push_back(old);
    Thread& thread = own.threads.emplace_back(whole.threads[old]);
    thread.process = process_id[thread.process];
    if (thread.creator != kNone) thread.creator = thread_id[thread.creator];
    for (MaskEntry& mask : thread.masks) mask.setter = new_process(mask.setter);
    own.processes[thread.process].threads.push_back(thread_id[old]);
  }
  for (const MpiStream& stream : whole.streams) {
    if (thread_id[stream.thread] != kNone)
      own.streams.emplace_back(stream).thread = thread_id[stream.thread];
  }
  for (spool::TcpSocket socket : whole.sockets) {
    socket.process = new_process(socket.process);
    socket.peer_process = new_process(socket.peer_process);
    if (socket.process != kNone) own.sockets.push_back(socket);
  }
  for (Node& node : own.nodes) {
    for (auto& [index, gpu] : node.gpus) {
      for (spool::GpuSample& sample : gpu.samples) {
        for (int64_t& process : sample.processes) process = new_process(process);
        std::erase(sample.processes, kNone);
      }
    }
  }
}

// The ledger would count what lies outside the run in its first window or its last.
void trim_to_run(Recording& recording) {
  const auto trim = [&](auto& samples) {
    std::erase_if(samples, [&](const auto& each) {
      return each.time_ns < 0 || each.time_ns > recording.wall_ns;
    });
  };
  for (Agent& agent : recording.agents) {
    trim(agent.cpu_samples);
    trim(agent.memory_samples);
    for (auto& [device, samples] : agent.network) trim(samples);
    for (TimeSpan& burst : agent.bursts)
      burst = {std::max<int64_t>(burst.start_ns, 0), std::min(burst.end_ns, recording.wall_ns)};
    std::erase_if(agent.bursts, [](TimeSpan burst) { return length_of(burst) <= 0; });
  }
  for (Cgroup& cgroup : recording.cgroups) {
    trim(cgroup.samples);
    trim(cgroup.memory_samples);
  }
  for (Node& node : recording.nodes) {
    for (auto& [index, gpu] : node.gpus) trim(gpu.samples);
  }
}

}  // namespace

std::vector<Launch> find_launches(const Recording& recording) {
  if (std::ranges::count_if(recording.processes, &Process::is_user_launcher) < 2) return {};
  return LaunchFinder(recording).run();
}

LaunchRecording cut_out(const Recording& whole, const Launch& launch) {
  LaunchRecording part{{.launch = whole.launch,
                        .wall_ns = length_of(launch.span),
                        .complete = whole.complete,
                        .gaps = whole.gaps,
                        .nodes = whole.nodes,
                        .cgroups = whole.cgroups,
                        .agents = whole.agents,
                        .modules = whole.modules,
                        .frames = whole.frames,
                        .stacks = whole.stacks,
                        .mounts = whole.mounts,
                        .surroundings = whole.surroundings}};
  Recording& own = part.recording;
  if (const auto status = whole.processes[launch.first].exit_status)
    own.end = spool::LaunchEnd{own.wall_ns, *status};
  copy_processes(whole, launch, part);
  for (Agent& agent : own.agents) agent.clock = {.offset_ns = -launch.span.start_ns};
  apply_clocks(own);
  for (AgentId agent = 0; agent < count_of(own.agents); ++agent) own.agents[agent].clock = {agent};
  trim_to_run(own);
  return part;
}

}  // namespace perfwrap::model
