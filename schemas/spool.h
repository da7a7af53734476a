// The spool: RUN/spool/*.spool, one file from the launcher and one from each agent, only ever
// appended to.
//
//   file    = block...
//   block   = "PWSP" version:u16 packing:u16 size:u32 crc32:u32 payload[size]      (little-endian)
//   payload = record..., as they are (packing 0) or in one zstd frame (packing 1)
//   record  = type:varint size:varint field...
//
// A spare block (packing 2, in zstd too) repeats the records of the block before it that later ones
// refer to. It counts only if that block is damaged.
//
// The CRC covers version, packing, size and payload. Integers are varints (signed ones zigzag), and
// strings and lists start with their length. A record's type is its position in `Record`. Types and
// fields are only ever added at the end: a reader skips what it does not know, and leaves missing
// fields at their defaults. Samples are running totals, so a lost block costs resolution and never
// the sum. An agent's times are its node's CLOCK_MONOTONIC; its ids count from 1 and hold within
// its file.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/fields.h"

namespace perfwrap::spool {

inline constexpr uint16_t kVersion = 1;
inline constexpr const char* kFolder = "spool";
inline constexpr const char* kExtension = ".spool";
inline constexpr const char* kLaunchFile = "launch.spool";

using Strings = std::vector<std::string>;
using Numbers = std::vector<int64_t>;

struct Launch {
  std::string version, directory, host, cpus;
  Strings command, settings;
  int64_t start_epoch_ns = 0;
  Strings launchers;  // if the command is an mpiexec: each one on the PATH, then what it links to
  std::string user;
  int64_t attached_pid = 0;    // if the job was running already; the fields above are then its own
  std::string library_folder;  // perfwrap's own, which has the shim
  int64_t max_size_bytes = 0;  // of the RUN folder: half for the spool, half for report.db
  int64_t tasks =
      0;  // if a launcher started perfwrap that many times. The command is one of theirs
  std::string pmi_library;  // Slurm's libpmi2, where it lies beside srun
  PW_FIELDS(version, directory, host, cpus, command, settings, start_epoch_ns, launchers, user,
            attached_pid, library_folder, max_size_bytes, tasks, pmi_library)
};

struct LaunchEnd {
  int64_t wall_ns = 0, exit_status = 0, signal = 0;
  int64_t tasks = 0;  // of Launch::tasks, those that recorded into this folder
  PW_FIELDS(wall_ns, exit_status, signal, tasks)
};

struct Node {
  std::string host, boot_id, scope, kernel, cpu_model, topology_xml;
  std::string allowed_cpus;                   // what the cpuset permits, whatever the mask
  Numbers cpus, cores, packages, numa_nodes;  // one entry for each hardware thread
  int64_t local = 0;                          // 1 if the launcher started this agent
  int64_t time_ns = 0, epoch_ns = 0;          // one instant on both clocks
  int64_t memory_bytes = 0, has_queue_times = 0;
  int64_t pid_namespace = 0;  // the agent's
  int64_t reads_code = 0;     // 1 if it labels samples by the instructions at their addresses
  int64_t page_bytes = 0;     // 0 if it counts no minor faults
  PW_FIELDS(host, boot_id, scope, kernel, cpu_model, topology_xml, allowed_cpus, cpus, cores,
            packages, numa_nodes, local, time_ns, epoch_ns, memory_bytes, has_queue_times,
            pid_namespace, reads_code, page_bytes)
};

// Written at the start, and again while the job runs: clocks drop as more cores get busy.
struct Probe {
  int64_t kernel_version = 0, cpu_ns = 0;
  PW_FIELDS(kernel_version, cpu_ns)
};

// In milliseconds since the agent's first sample; `taken` is interrupts and the hypervisor.
struct CpuSample {
  int64_t time_ns = 0, agent_cpu_ns = 0;
  Numbers cpus, idle_ms, taken_ms;
  PW_FIELDS(time_ns, agent_cpu_ns, cpus, idle_ms, taken_ms)
};

// A cgroup that limits the job, written again when a limit changes. 0 is no limit.
struct Cgroup {
  int64_t id = 0;
  std::string path;
  int64_t version = 0, quota_us = 0, period_us = 0, memory_limit_bytes = 0;
  PW_FIELDS(id, path, version, quota_us, period_us, memory_limit_bytes)
};

struct CgroupSample {
  int64_t cgroup = 0, time_ns = 0, throttled_ns = 0, throttled_periods = 0, periods = 0;
  PW_FIELDS(cgroup, time_ns, throttled_ns, throttled_periods, periods)
};

struct CgroupMember {
  int64_t cgroup = 0, process = 0;
  PW_FIELDS(cgroup, process)
};

struct Process {
  int64_t id = 0, pid = 0, parent_pid = 0, start_ns = 0;
  int64_t parent = 0;  // 0 if it is not of the job
  PW_FIELDS(id, pid, parent_pid, start_ns, parent)
};

// An exec. A process with none runs what its parent ran.
struct Program {
  int64_t process = 0, time_ns = 0;
  std::string executable;
  Strings arguments, settings;
  int64_t arguments_cut = 0, has_shim = 0;
  int64_t lockable_bytes = -1;  // ulimit -l: INT64_MAX is unlimited, and -1 unknown
  int64_t has_ipc_lock = 0;     // the capability
  PW_FIELDS(process, time_ns, executable, arguments, settings, arguments_cut, has_shim,
            lockable_bytes, has_ipc_lock)
};

// -1 is not measured. `cpu_ns` counts ended threads too; `children_cpu_ns` all descendants waited
// for.
struct ProcessSample {
  int64_t process = 0, time_ns = 0, memory_bytes = -1, peak_memory_bytes = -1;
  int64_t cpu_ns = -1, children_cpu_ns = -1;
  PW_FIELDS(process, time_ns, memory_bytes, peak_memory_bytes, cpu_ns, children_cpu_ns)
};

// Written again when more is known, such as its name.
struct Thread {
  int64_t id = 0, process = 0, tid = 0, start_ns = 0;
  int64_t creator = 0;  // a thread; 0 if unknown
  std::string name, library, start_library;
  int64_t start_offset = 0;  // of its function in start_library
  PW_FIELDS(id, process, tid, start_ns, creator, name, library, start_library, start_offset)
};

enum class State : uint8_t { Runnable, OnWorker, OnLock, OnStorage, Asleep, Unknown };

enum Flag : uint8_t {
  kGilSeen = 1,  // the next two were read, whichever way
  kHoldsGil = 2,
  kWaitsForGil = 4,
  kInMpiCall = 8,
  kMayWaitOutside = 16,  // in a poll or on the network, so perhaps for nothing of the job's
};

// The agent samples all threads in one round, then writes a CpuSample. A thread without a sample in
// a round is as it was.
struct ThreadSample {
  int64_t thread = 0, time_ns = 0, cpu_ns = 0, queue_ns = 0, kernel_ns = 0, slices = 0, mpi_ns = 0;
  int64_t last_cpu = -1;
  State state = State::Unknown;
  int64_t flags = 0, major_faults = 0;
  // Its Python stack, the storage that it waits for, and if it is blocked its whole stack. 0 if
  // unknown.
  int64_t stack = 0, mount = 0, blocked_stack = 0;
  int64_t minor_faults = 0;
  PW_FIELDS(thread, time_ns, cpu_ns, queue_ns, kernel_ns, slices, mpi_ns, last_cpu, state, flags,
            major_faults, stack, mount, blocked_stack, minor_faults)
};

struct ThreadIo {
  int64_t thread = 0, read_bytes = 0, written_bytes = 0;
  int64_t storage_read_bytes = 0, storage_written_bytes = 0;
  int64_t writes = 0;
  PW_FIELDS(thread, read_bytes, written_bytes, storage_read_bytes, storage_written_bytes, writes)
};

struct ThreadEnd {
  int64_t thread = 0, time_ns = 0;
  int64_t announced = 0;  // 0: it vanished, and what it did after its last sample is unknown
  PW_FIELDS(thread, time_ns, announced)
};

// `call` is empty for a mask that was merely found: at a thread's start, or changed behind the
// shim's back.
struct Mask {
  int64_t thread = 0, time_ns = 0;
  std::string cpus, call, library;
  int64_t setter = 0;  // a process
  PW_FIELDS(thread, time_ns, cpus, call, library, setter)
};

// One thread's MPI calls. Written again whenever something in it has changed.
struct MpiStream {
  int64_t id = 0, thread = 0, world_rank = -1, world_size = 0;
  std::string library;
  int64_t decodes_arguments = 0, off_cpu_in_mpi_ns = 0;
  int64_t current_site = -1, in_call_since_ns = 0;
  int64_t current_handle = 0, current_peer = -1;  // where that site's function takes them
  PW_FIELDS(id, thread, world_rank, world_size, library, decodes_arguments, off_cpu_in_mpi_ns,
            current_site, in_call_since_ns, current_handle, current_peer)
};

// The module's size and time tell whether the file is still the one that ran.
struct MpiSite {
  int64_t stream = 0, site = 0;
  std::string function, module;
  int64_t offset = 0, module_bytes = 0, module_modified_s = 0;
  PW_FIELDS(stream, site, function, module, offset, module_bytes, module_modified_s)
};

struct MpiTotal {
  int64_t stream = 0, site = 0, calls = 0, time_ns = 0, bytes = 0, received_bytes = 0;
  PW_FIELDS(stream, site, calls, time_ns, bytes, received_bytes)
};

// `count` world ranks from `first` on, `stride` apart, follow the communicator's members so far.
struct MpiMembers {
  int64_t stream = 0, comm = 0, size = 0, first = 0, stride = 0, count = 0;
  int64_t handle = 0;  // its low half
  PW_FIELDS(stream, comm, size, first, stride, count, handle)
};

// `data` is described in schemas/call_block.h. Its times count ticks of `tick_fs` from `start_ns`.
struct MpiCalls {
  int64_t stream = 0, start_ns = 0, tick_fs = 0, events = 0, unfolded_calls = 0, folded_calls = 0;
  std::string data;
  int64_t folded_polls = 0;  // of folded_calls, those in runs of polls that found nothing
  PW_FIELDS(stream, start_ns, tick_fs, events, unfolded_calls, folded_calls, data, folded_polls)
};

// The events that CounterSample::values stand for, and why any or all are missing.
struct Counters {
  Strings events;
  std::string problem;
  PW_FIELDS(events, problem)
};

struct CounterSample {
  int64_t thread = 0, time_ns = 0;
  int64_t cpu_ns = 0;  // that the thread has used since counting began
  Numbers values;
  PW_FIELDS(thread, time_ns, cpu_ns, values)
};

// A process outside the job that was seen to use `cpu_ns` in `span_ns`.
struct Neighbour {
  int64_t pid = 0, same_user = 0, cpu_ns = 0, span_ns = 0, last_cpu = 0;
  std::string name;
  int64_t same_job = 0;  // by the scheduler's count, although it is not recorded
  PW_FIELDS(pid, same_user, cpu_ns, span_ns, last_cpu, name, same_job)
};

// How many of something went unrecorded so far.
struct Loss {
  std::string what;
  int64_t count = 0;
  int64_t breaks_totals = 0;  // 1 if calls or time are missing for it, and not just some detail
  PW_FIELDS(what, count, breaks_totals)
};

// All that the agent knew at this time is in the file. Unless `last` is set, more was to follow.
struct Checkpoint {
  int64_t time_ns = 0, agent_cpu_ns = 0, last = 0;
  PW_FIELDS(time_ns, agent_cpu_ns, last)
};

// A file with native code. Its size and time tell whether it is still the one that ran.
struct Module {
  int64_t id = 0;
  std::string path;
  int64_t bytes = 0, modified_s = 0;
  PW_FIELDS(id, path, bytes, modified_s)
};

// Modules that are no files. The first three have one frame each. It stands for the frames that
// could not be found, for all that the kernel does, and for an MPI call without native frames.
inline constexpr const char* kCutFrame = "[cut]";
inline constexpr const char* kKernelFrame = "[kernel]";
inline constexpr const char* kMpiFrame = "[MPI]";
inline constexpr const char* kGeneratedCode = "[generated code]";
// These have one frame each too, which is the innermost of a sample: what the agent saw it do.
inline constexpr const char* kPageFaultFrame = "[page fault]";  // below the kernel's
inline constexpr const char* kSpinFrame = "[spinning]";
inline constexpr const char* kPollFrame = "[polling]";
inline constexpr const char* kLockFrame = "[taking a lock]";
inline constexpr const char* kSharedLineFrame = "[shared cache line]";
inline constexpr const char* kCollectorFrame = "[collecting garbage]";  // CPython, as is the next
inline constexpr const char* kFormattingFrame = "[formatting]";

// A line of Python or, with a module, an offset in that file: for a caller, in its call
// instruction. A frame of generated code is written again once its name is known.
struct Frame {
  int64_t id = 0;
  std::string function, file;
  int64_t line = 0, module = 0, offset = 0;
  int64_t first_line = 0;  // of the function, which tells it from others of its name
  std::string class_name;
  PW_FIELDS(id, function, file, line, module, offset, first_line, class_name)
};

struct Stack {
  int64_t id = 0, caller = 0, frame = 0;  // `caller` is a stack, or 0
  PW_FIELDS(id, caller, frame)
};

// Where the thread was after each `period_ns` of its CPU time outside the kernel, up to `time_ns`.
// A frame of 0 is code without a file.
struct NativeSamples {
  int64_t thread = 0, time_ns = 0, period_ns = 0;
  Numbers frames;
  PW_FIELDS(thread, time_ns, period_ns, frames)
};

// Something that cannot be recorded here, with what would allow it.
struct Obstacle {
  std::string what, why;
  PW_FIELDS(what, why)
};

inline constexpr const char* kNativeGap = "native samples";
inline constexpr const char* kTcpGap = "the job's TCP traffic";
inline constexpr const char* kGpuGap = "the use of GPUs";

// Unless `exact` is set, it is only where the waiting process had files open.
struct Mount {
  int64_t id = 0;
  std::string point, type, source, file;  // the first file that was waited for
  int64_t exact = 0;
  PW_FIELDS(id, point, type, source, file, exact)
};

// Of a cgroup, or with 0 of the node. `reclaims` counts allocations that had to free memory first.
// -1 is not measured.
struct MemorySample {
  int64_t cgroup = 0, time_ns = 0, oom_kills = -1, reclaims = -1, swap_ins = -1, stall_ns = -1;
  PW_FIELDS(cgroup, time_ns, oom_kills, reclaims, swap_ins, stall_ns)
};

// How many of a random sample of the process's own pages lie on each NUMA node.
struct PageSample {
  int64_t process = 0, time_ns = 0;
  Numbers pages;
  PW_FIELDS(process, time_ns, pages)
};

// `kind` is a journal::MarkKind, and `amount` the bits of a double.
struct Mark {
  int64_t thread = 0, time_ns = 0, kind = 0, amount = 0;
  std::string name;
  PW_FIELDS(thread, time_ns, kind, amount, name)
};

// A line of the marks file. All agents of a node see it, under the same `file` and `offset`.
struct MarkLine {
  int64_t file = 0, offset = 0, time_ns = 0;
  std::string text;
  PW_FIELDS(file, offset, time_ns, text)
};

// A numerical library that a busy process had loaded.
struct Library {
  std::string kind, path;
  PW_FIELDS(kind, path)
};

// The one that holds a busy process's working folder.
struct FileSystem {
  std::string point, type, source;
  PW_FIELDS(point, type, source)
};

// All traffic of one network device since the agent first saw it. Between two samples that are far
// apart it moved nothing, unless they differ.
struct NetworkSample {
  std::string device;
  int64_t time_ns = 0, received_bytes = 0, sent_bytes = 0;
  PW_FIELDS(device, time_ns, received_bytes, sent_bytes)
};

// `status` is as a shell would give it. A process that was killed may have none.
struct ProcessExit {
  int64_t process = 0, status = 0;
  PW_FIELDS(process, status)
};

// `kind` is loopback, infiniband (IP over it) or ethernet. A speed of 0 is unknown.
struct Interface {
  std::string name, kind;
  int64_t is_up = 0, megabits_per_s = 0;
  Strings addresses;
  PW_FIELDS(name, kind, is_up, megabits_per_s, addresses)
};

// Written again when it changes. The texts are the kernel's, such as "ACTIVE", "LinkUp" and
// "InfiniBand".
struct RdmaPort {
  std::string device;
  int64_t port = 0;
  std::string state, physical_state, link_layer;
  int64_t megabits_per_s = 0;
  std::string verbs_file;  // such as "uverbs0"; empty without the kernel's module
  Strings interfaces;      // that run over it
  int64_t is_iwarp = 0;    // which runs on Ethernet, as RoCE does
  PW_FIELDS(device, port, state, physical_state, link_layer, megabits_per_s, verbs_file, interfaces,
            is_iwarp)
};

// The whole port's own counters. -1 is not counted.
struct RdmaSample {
  std::string device;
  int64_t port = 0, time_ns = 0;
  int64_t received_bytes = -1, sent_bytes = -1, received_packets = -1, sent_packets = -1;
  PW_FIELDS(device, port, time_ns, received_bytes, sent_bytes, received_packets, sent_packets)
};

// A TCP connection of the job, written again as its totals grow. What it moved after the last one
// is unknown.
struct TcpSocket {
  int64_t id = 0, process = 0;
  int64_t peer_process = 0;  // 0 unless this agent follows it
  std::string address, peer_address;
  int64_t time_ns = 0, sent_bytes = 0, received_bytes = 0;
  PW_FIELDS(id, process, peer_process, address, peer_address, time_ns, sent_bytes, received_bytes)
};

// The files as some processes see them, which in a container differ from the node's.
struct Surroundings {
  int64_t id = 0;
  std::string container;                   // docker, podman or apptainer, if one has left its mark
  int64_t is_apart = 0;                    // they are not the agent's
  int64_t shm_device = 0, shm_bytes = -1;  // of /dev/shm
  int64_t sees_journal = 0, sees_shim = 0, sees_run = 0;
  int64_t has_verbs_library = -1;     // looked for only on a node with an RDMA device
  int64_t has_real_capabilities = 1;  // 0 in a user namespace
  Strings devices;                    // of accelerators and RDMA that may be opened, without /dev/
  PW_FIELDS(id, container, is_apart, shm_device, shm_bytes, sees_journal, sees_shim, sees_run,
            has_verbs_library, has_real_capabilities, devices)
};

// Written again when the process moves. Process 0 is the agent.
struct ProcessNamespaces {
  int64_t process = 0, surroundings = 0;
  int64_t pid_namespace = 0, inner_pid = 0;  // 0 if it is the agent's
  PW_FIELDS(process, surroundings, pid_namespace, inner_pid)
};

// The most of a /dev/shm that was seen in use so far, by anyone.
struct ShmPeak {
  int64_t shm_device = 0, bytes = 0;
  PW_FIELDS(shm_device, bytes)
};

// `device` is named as in Surroundings.
struct OpenDevice {
  int64_t process = 0;
  std::string device;
  PW_FIELDS(process, device)
};

// An NVIDIA GPU, or one MIG instance of it. `index` is NVML's, which counts only the GPUs that the
// step may use, and for an instance comes after those. `minor` is the N of /dev/nvidiaN, or -1.
struct Gpu {
  int64_t index = 0, minor = -1, memory_bytes = -1;
  std::string name, uuid;
  int64_t is_instance = 0;
  PW_FIELDS(index, minor, memory_bytes, name, uuid, is_instance)
};

// Of the whole device. -1 is not measured. `processes` are the job's that have a context there,
// and `strangers` counts all others, with those whose pids the agent cannot see.
struct GpuSample {
  int64_t index = 0, time_ns = 0, busy_percent = -1, memory_bytes = -1;
  Numbers processes;
  int64_t strangers = -1;
  PW_FIELDS(index, time_ns, busy_percent, memory_bytes, processes, strangers)
};

// The file that RANK_TABLE_FILE names, or why it cannot be read. `is_whole` is 0 if it is too
// large.
struct RankTable {
  std::string path, text, problem;
  int64_t is_whole = 1;
  PW_FIELDS(path, text, problem, is_whole)
};

// The thread's whole stack after each `period_ns` of its CPU time, or 0 where that was lost. Unless
// `sees_kernel` is set, time in the kernel gives no samples but those of page faults. Each gap is
// from its sample to the next, and the last to `time_ns`.
struct CpuStacks {
  int64_t thread = 0, time_ns = 0, period_ns = 0, sees_kernel = 0;
  Numbers stacks, gaps;
  int64_t gap_unit_ns = 1'000'000;
  PW_FIELDS(thread, time_ns, period_ns, sees_kernel, stacks, gaps, gap_unit_ns)
};

// From when to when all waits and wake-ups on this node were timed, written again as it grows. All
// agents of a run number their periods alike, and each period has one burst.
struct WaitBurst {
  int64_t period = 0, start_ns = 0, end_ns = 0;
  PW_FIELDS(period, start_ns, end_ns)
};

// `key` is as schemas/wait_calls.h makes it.
struct WaitChannel {
  int64_t id = 0, key = 0;
  PW_FIELDS(id, key)
};

// A thread's calls that may wait or wake: how many so far, and in columns those that were timed.
// A gap is from the end of the call before, and the first from time 0. Likewise `cpu_us` is what
// the thread's CPU clock has gained at the call's start, or -1 where it was not read. The GIL's
// figures are since the thread's call before.
struct Waits {
  int64_t thread = 0, waits = 0, wakes = 0;
  Numbers calls, channels, amounts, gaps_us, lengths_us, cpu_us;
  Numbers gil_held_us, gil_waited_us, gil_takes;
  PW_FIELDS(thread, waits, wakes, calls, channels, amounts, gaps_us, lengths_us, cpu_us,
            gil_held_us, gil_waited_us, gil_takes)
};

// A thread's calls so far, in each of waits::Counted's classes. Between two samples that are far
// apart it made none, unless they differ.
struct CallCounts {
  int64_t thread = 0, time_ns = 0;
  Numbers calls;
  PW_FIELDS(thread, time_ns, calls)
};

// What the agent has done about an order of perfwrap rebind. `state` is a requests::State, and
// `threads` counts those whose masks it has changed.
struct Rebinding {
  int64_t order = 0, time_ns = 0, state = 0, threads = 0;
  PW_FIELDS(order, time_ns, state, threads)
};

using Record =
    std::variant<Launch, LaunchEnd, Node, Probe, CpuSample, Cgroup, CgroupSample, CgroupMember,
                 Process, Program, ProcessSample, Thread, ThreadSample, ThreadIo, ThreadEnd, Mask,
                 MpiStream, MpiSite, MpiTotal, MpiMembers, MpiCalls, Counters, CounterSample,
                 Neighbour, Loss, Checkpoint, Module, Frame, Stack, NativeSamples, Obstacle, Mount,
                 MemorySample, PageSample, Mark, MarkLine, Library, FileSystem, NetworkSample,
                 ProcessExit, Interface, RdmaPort, RdmaSample, TcpSocket, Surroundings,
                 ProcessNamespaces, ShmPeak, OpenDevice, Gpu, GpuSample, RankTable, CpuStacks,
                 WaitBurst, WaitChannel, Waits, CallCounts, Rebinding>;

}  // namespace perfwrap::spool
