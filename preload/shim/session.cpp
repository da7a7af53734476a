#include "preload/shim/session.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstring>

#include "preload/shim/agent_start.h"
#include "preload/shim/system.h"
#include "schemas/settings.h"

namespace perfwrap::shim {
namespace {

using journal::Journal;

// Long enough for an agent that is still starting on a loaded node; the usual wait is milliseconds.
constexpr uint64_t kLastBlockDeadlineNs = 5'000'000'000;
constexpr int64_t kLivenessCheckNs = 50'000'000;
// With a pause that doubles from 0.2 ms, these take 0.2 s.
constexpr int kJoinAttempts = 10;

std::atomic<bool> tried_to_join;
std::atomic<Journal*> the_journal;
journal::Path the_path;
uint64_t pid_namespace;
int32_t joined_pid;
bool in_step, reads_python;
std::atomic<int32_t> waiting_pid;
journal::ExecEvent exec_event;  // not on the stack, which may be small
std::array<char, 512> executable;

Journal* open_journal(const char* path) {
  const File file(path, O_RDWR);
  struct stat info {};
  if (!file || syscall(SYS_fstat, file.fd(), &info) != 0) return nullptr;
  if (info.st_uid != geteuid() || info.st_size != sizeof(Journal)) return nullptr;
  void* memory = mmap(nullptr, sizeof(Journal), PROT_READ | PROT_WRITE, MAP_SHARED, file.fd(), 0);
  return memory == MAP_FAILED ? nullptr : static_cast<Journal*>(memory);
}

// The file gets its name only once it is whole. Of the tasks that race here, one wins the link.
Journal* create_journal(const char* path) {
  Text<200> draft;
  draft << path << ".draft" << static_cast<uint64_t>(getpid());
  void* memory = create_shared_file(draft.c_str(), sizeof(Journal));
  if (memory == nullptr) return nullptr;
  const bool won = link(draft.c_str(), path) == 0;
  unlink(draft.c_str());
  if (!won) {
    munmap(memory, sizeof(Journal));
    return open_journal(path);
  }
  auto* journal = static_cast<Journal*>(memory);
  journal->agent_pid_namespace = pid_namespace;
  journal->founder_pid = joined_pid;
  start_agent(path, *journal);
  return journal;
}

bool run_is_open(const char* run) {
  static Text<PATH_MAX> marker;
  marker = {};
  marker << run << "/" << kRecordingMarker;
  return access(marker.c_str(), F_OK) == 0;
}

void describe_program(journal::ExecEvent& exec) {
  if (readlink("/proc/self/exe", executable.data(), executable.size() - 1) > 0) {
    copy_text(exec.executable, executable.data());
  }
  const File command("/proc/self/cmdline", O_RDONLY);
  const long length =
      command ? syscall(SYS_read, command.fd(), exec.arguments.data(), exec.arguments.size()) : 0;
  exec.arguments_size = length > 0 ? length : 0;
  exec.arguments_cut = exec.arguments_size == exec.arguments.size() ? 1 : 0;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const size_t size = strlen(*entry) + 1;
    if (size > exec.settings.size() - exec.settings_size) continue;
    if (!is_recorded_setting({*entry, size - 1})) continue;
    memcpy(&exec.settings[exec.settings_size], *entry, size);
    exec.settings_size += size;
  }
  const journal::Locking locking = journal::locking_of(0);
  exec.lockable_bytes = locking.bytes;
  exec.has_ipc_lock = locking.has_capability ? 1 : 0;
  exec.event = make_event(journal::Kind::Exec);
  exec.event.totals.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  read_own_mask(exec.event.mask);
}

template <class Pool, class Slot>
void post_to(Journal& journal, Pool& pool, const Slot& slot) {
  if (pool.post(slot) % (Pool::kSize / 4) == 0) journal::wake_agent(journal);
}

void back_off(int attempt) {
  const timespec pause{0, 200'000L << attempt};
  syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, nullptr);
}

Journal* connect(const char* run) {
  for (int attempt = 0; attempt < kJoinAttempts; ++attempt) {
    Journal* journal = open_journal(the_path.data());
    if (journal == nullptr && errno == ENOENT && run_is_open(run)) {
      journal = create_journal(the_path.data());
    }
    if (journal == nullptr) return nullptr;
    if ((journal->joins & journal::kClosed) == 0) post_to(*journal, journal->execs, exec_event);
    if ((journal->joins.fetch_add(1) & journal::kClosed) == 0) return journal;
    // That agent is ending and is about to remove the file.
    munmap(journal, sizeof(Journal));
    back_off(attempt);
  }
  return nullptr;
}

// In a container nobody may reap an agent that could not load its libraries.
bool is_zombie(int32_t pid) {
  Text<48> path;
  path << "/proc/" << static_cast<uint64_t>(pid) << "/stat";
  std::array<char, 64> text;
  return read_small_file(path.c_str(), text.data(), text.size()) &&
         strstr(text.data(), ") Z ") != nullptr;
}

bool agent_may_answer(const Journal& journal) {
  const int32_t agent = journal.agent_pid.load();
  // From another pid namespace the agent cannot be seen.
  if (agent > 0 && journal.agent_pid_namespace != pid_namespace_of(getpid())) return true;
  return agent == 0 || (agent > 0 && kill(agent, 0) == 0 && !is_zombie(agent));
}

}  // namespace

Journal* join() {
  if (tried_to_join.load(std::memory_order_relaxed) || tried_to_join.exchange(true)) {
    return joined();
  }
  const KeepErrno keep;
  const char* run = getenv(kRunVariable);
  const char* id = getenv(kIdVariable);
  if (run == nullptr || id == nullptr || strchr(id, '/') != nullptr) return nullptr;
  the_path = journal::path_for(id);
  pid_namespace = journal::own_pid_namespace();
  joined_pid = getpid();
  in_step = getenv("SLURM_STEP_ID") != nullptr;
  const char* stacks = getenv(kStacksVariable);
  reads_python = stacks != nullptr && wants_stacks(stacks, "python");
  const char* task = getenv("SLURM_TASK_PID");
  if (task != nullptr) waiting_pid = static_cast<int32_t>(strtol(task, nullptr, 10));
  describe_program(exec_event);
  the_journal = connect(run);
  return joined();
}

Journal* joined() {
  return the_journal.load(std::memory_order_acquire);
}

const char* journal_path() {
  return the_path.data();
}

const char* executable_path() {
  return executable.data();
}

uint64_t pid_namespace_of(int32_t own_pid) {
  // A child may have been born into a new namespace.
  return own_pid == joined_pid ? pid_namespace : journal::own_pid_namespace();
}

void let_agent_read_memory() {
  const Journal* journal = joined();
  if (journal == nullptr || !reads_python) return;
  const KeepErrno keep;
  if (journal->agent_pid == 0 && access("/proc/sys/kernel/yama", F_OK) != 0) return;
  // The task that won the race for the journal may still be starting the agent.
  for (int attempt = 0; attempt < kJoinAttempts && journal->agent_pid == 0; ++attempt)
    back_off(attempt);
  const int32_t agent = journal->agent_pid;
  if (agent > 0 && journal->agent_pid_namespace == pid_namespace_of(getpid())) {
    prctl(PR_SET_PTRACER, static_cast<unsigned long>(agent));
  }
}

journal::Event make_event(journal::Kind kind) {
  journal::Event event{};
  event.kind = kind;
  event.pid = getpid();
  event.parent_pid = getppid();
  event.tid = own_tid();
  event.pid_namespace = pid_namespace_of(event.pid);
  event.handle = pthread_self();
  event.time_ns = clock_ns(CLOCK_MONOTONIC);
  return event;
}

void read_own_mask(journal::Mask& mask) {
  syscall(SYS_sched_getaffinity, 0, sizeof(mask), mask.data());
}

void post(const journal::Event& event) {
  Journal* journal = joined();
  if (journal == nullptr) return;
  post_to(*journal, journal->events, event);
  // A ring fills faster than an idle agent looks.
  if (event.kind == journal::Kind::MpiSegment) journal::wake_agent(*journal);
}

void mark_as_rank() {
  waiting_pid = getpid();
}

void wait_for_last_block() {
  Journal* journal = joined();
  if (journal == nullptr) return;
  // The end of a step's task, or of a container's first process, can kill the agent.
  const int32_t pid = getpid();
  const bool is_founder =
      pid == journal->founder_pid && pid_namespace_of(pid) == journal->agent_pid_namespace;
  if (!is_founder && !(in_step && pid == waiting_pid)) return;
  const uint32_t ticket = journal->flushes_asked.fetch_add(1) + 1;
  journal::wake_agent(*journal);
  const uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + kLastBlockDeadlineNs;
  while (agent_may_answer(*journal) && clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
    const uint32_t done = journal->flushes_done.load();
    if (done >= ticket) return;
    journal::wait_for_change(journal->flushes_done, done, kLivenessCheckNs);
  }
}

}  // namespace perfwrap::shim
