#include "preload/shim/session.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>

#include "catalog/settings.h"
#include "preload/shim/agent_start.h"
#include "preload/shim/memory.h"
#include "preload/shim/seccomp.h"
#include "preload/shim/system.h"
#include "preload/shim/wait_recorder.h"
#include "schemas/environment.h"

namespace perfwrap::shim {
namespace {

using journal::Journal;

// Long enough for an agent that is still starting on a loaded node; the usual wait is milliseconds.
constexpr uint64_t kLastBlockDeadlineNs = 5'000'000'000;
constexpr int64_t kLivenessCheckNs = 50'000'000;
// With a pause that doubles from 0.2 ms, these take 0.2 s.
constexpr int kJoinAttempts = 10;
// A reading usually takes a tenth of a millisecond. Where the agent is slow, it may add this much.
constexpr uint64_t kLifePerWait = 100, kShortestWaitNs = 200'000, kLongestWaitNs = 20'000'000;

std::atomic<bool> tried_to_join;
std::atomic<Journal*> the_journal;
constinit journal::Path the_path;
uint64_t pid_namespace;
int32_t joined_pid;
bool agent_reads_memory;
std::atomic<int32_t> waiting_pid;
bool in_step;
std::array<char, 512> executable;

Journal* open_journal(const File& file) {
  struct stat info {};
  if (system_call(SYS_fstat, file.fd(), &info) != 0 || info.st_uid != system_call(SYS_geteuid) ||
      info.st_size != sizeof(Journal))
    return nullptr;
  return static_cast<Journal*>(map_file(file.fd(), sizeof(Journal)));
}

// The file gets its name only once it is whole. Of the tasks that race here, one wins the link.
// Whether the run is still recorded is for the agent to find out: the RUN folder may be on a file
// server that does not answer.
Journal* create_journal(const char* path) {
  FixedText<200> draft;
  draft << path << ".draft" << static_cast<uint64_t>(joined_pid);
  void* memory = create_shared_file(draft.c_str(), sizeof(Journal));
  if (memory == nullptr) return nullptr;
  const bool won = system_call(SYS_linkat, AT_FDCWD, draft.c_str(), AT_FDCWD, path, 0) == 0;
  system_call(SYS_unlinkat, AT_FDCWD, draft.c_str(), 0);
  if (!won) {
    unmap(memory, sizeof(Journal));
    return open_journal(File(path, O_RDWR));
  }
  auto* journal = static_cast<Journal*>(memory);
  journal->agent_pid_namespace = pid_namespace;
  journal->founder_pid = joined_pid;
  start_agent(path, *journal);
  return journal;
}

Journal* find_journal(uint64_t launchers_journal) {
  {
    const File file(the_path.c_str(), O_RDWR);
    if (!file.is_missing()) return open_journal(file);
  }
  // The launcher's own is gone because the command has ended.
  if (journal::identity_of(the_path) == launchers_journal) return nullptr;
  // No agent could run in a container that was lent the journal.
  if (getenv(kJournalVariable) != nullptr) return nullptr;
  return create_journal(the_path.c_str());
}

// Those whose size is above `least` and at most `most`. Returns how many did not fit.
uint32_t add_settings(journal::ExecEvent& exec, size_t least, size_t most) {
  uint32_t dropped = 0;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const size_t size = strlen(*entry) + 1;
    if (size <= least || size > most || !is_recorded_setting({*entry, size - 1})) continue;
    if (size > exec.settings.size() - exec.settings_size) {
      ++dropped;
      continue;
    }
    memcpy(&exec.settings[exec.settings_size], *entry, size);
    exec.settings_size += size;
  }
  return dropped;
}

// If not all fit, a long list of masks or nodes must not displace a rank's number.
uint32_t add_settings(journal::ExecEvent& exec) {
  constexpr size_t kShort = 64, kLong = 256;
  if (add_settings(exec, 0, SIZE_MAX) == 0) return 0;
  exec.settings_size = 0;
  uint32_t dropped = add_settings(exec, 0, kShort);
  dropped += add_settings(exec, kShort, kLong);
  return dropped + add_settings(exec, kLong, SIZE_MAX);
}

void describe_program(journal::ExecEvent& exec) {
  if (system_call(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", executable.data(),
                  executable.size() - 1) > 0)
    copy_text(exec.executable, executable.data());
  const File command("/proc/self/cmdline", O_RDONLY);
  const long length =
      system_call(SYS_read, command.fd(), exec.arguments.data(), exec.arguments.size());
  exec.arguments_size = length > 0 ? length : 0;
  exec.arguments_cut = exec.arguments_size == exec.arguments.size() ? 1 : 0;
  const journal::Locking locking = journal::locking_of(0);
  exec.lockable_bytes = locking.bytes;
  exec.has_ipc_lock = locking.has_capability ? 1 : 0;
  exec.event = make_event(journal::Kind::Exec);
  exec.event.handle = pthread_self();
  exec.event.totals.cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  read_own_mask(exec.event.mask);
}

template <class Pool, class Slot>
void post_to(Journal& journal, Pool& pool, const Slot& slot) {
  if (pool.post(slot) % (Pool::kSize / 4) == 0) journal::wake_agent(journal);
}

void back_off(int attempt) {
  const timespec pause{0, 200'000L << attempt};
  system_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, nullptr);
}

Journal* connect(uint64_t launchers_journal) {
  const char* waits = getenv(kWaitsVariable);
  // The loader has used this much of the stack already, so it costs no page fault.
  journal::ExecEvent exec{};
  describe_program(exec);
  const uint32_t dropped = add_settings(exec);
  for (int attempt = 0; attempt < kJoinAttempts; ++attempt) {
    Journal* journal = find_journal(launchers_journal);
    if (journal == nullptr) return nullptr;
    const bool notes = waits != nullptr && *waits != 0;
    exec.event.wait_slot = notes ? claim_wait_slot(journal->waits) : 0;
    if ((journal->joins & journal::kClosed) == 0) post_to(*journal, journal->execs, exec);
    if ((journal->joins.fetch_add(1) & journal::kClosed) == 0) {
      if (dropped > 0) journal->settings_dropped += dropped;
      start_noting_waits(exec.event.wait_slot);
      if (notes) use_wait_log(journal->waits);
      return journal;
    }
    // That agent is ending and is about to remove the file.
    unmap(journal, sizeof(Journal));
    back_off(attempt);
  }
  return nullptr;
}

// In a container nobody may reap an agent that could not load its libraries. A zombie has no
// executable.
bool is_alive(int32_t pid) {
  char letter = 0;
  const auto link = FixedText<48>() << "/proc/" << static_cast<uint64_t>(pid) << "/exe";
  return system_call(SYS_readlinkat, AT_FDCWD, link.c_str(), &letter, 1) != -ENOENT;
}

bool is_beside_agent(const Journal& journal, int32_t pid) {
  return journal.agent_pid_namespace == pid_namespace_of(pid);
}

bool agent_may_answer(const Journal& journal) {
  const int32_t agent = journal.agent_pid.load();
  // From another pid namespace the agent cannot be seen.
  return agent == 0 || (agent > 0 && (!is_beside_agent(journal, own_pid()) || is_alive(agent)));
}

}  // namespace

Journal* join() {
  if (tried_to_join.load(std::memory_order_relaxed) || tried_to_join.exchange(true)) {
    return joined();
  }
  const char* id = getenv(kIdVariable);
  const char* origin = getenv(kOriginVariable);
  if (getenv(kRunVariable) == nullptr || id == nullptr || strchr(id, '/') != nullptr)
    return nullptr;
  if (origin == nullptr) origin = "";
  const uint64_t launchers_journal = next_number(origin);
  if (has_installed_filter() || !starts_unconfined(static_cast<int64_t>(next_number(origin))))
    return nullptr;
  const char* lent = getenv(kJournalVariable);
  the_path = lent != nullptr ? journal::Path() << lent : journal::path_for(id);
  pid_namespace = journal::own_pid_namespace();
  joined_pid = own_pid();
  in_step = journal::is_of_step(the_path);
  const char* stacks = getenv(kStacksVariable);
  agent_reads_memory = stacks != nullptr && reads_memory(stacks);
  const char* task = getenv("SLURM_TASK_PID");
  if (task != nullptr) waiting_pid = static_cast<int32_t>(next_number(task));
  // A container's first program stands in for the task, whose own program has no shim.
  if (const char* runtime = lent != nullptr ? getenv(kRuntimeVariable) : nullptr) {
    const auto parent = static_cast<uint64_t>(system_call(SYS_getppid));
    if (parent <= 1 || parent == next_number(runtime)) waiting_pid = joined_pid;
  }
  the_journal = connect(launchers_journal);
  let_agent_read_memory();
  return joined();
}

Journal* joined() {
  return the_journal.load(std::memory_order_acquire);
}

const char* journal_path() {
  return the_path.c_str();
}

const char* executable_path() {
  return executable.data();
}

bool runs(const char* name) {
  const char* rest = after(base_name(executable.data()), name);
  return rest != nullptr && *rest == 0;
}

uint64_t pid_namespace_of(int32_t own_pid) {
  // A child may have been born into a new namespace.
  return own_pid == joined_pid ? pid_namespace : journal::own_pid_namespace();
}

void let_agent_read_memory(bool is_newborn) {
  Journal* journal = joined();
  if (journal == nullptr || !agent_reads_memory) return;
  if (journal->agent_pid == 0 && !is_readable("/proc/sys/kernel/yama")) return;
  // The task that won the race for the journal may still be starting the agent.
  for (int attempt = 0; attempt < kJoinAttempts && journal->agent_pid == 0; ++attempt)
    back_off(attempt);
  const int32_t pid = own_pid();
  if (!is_beside_agent(*journal, pid)) return;
  if (is_newborn) journal->tracer_chosen.erase(pid);
  journal::name_agent_as_tracer(*journal, pid);
}

void note_own_tracer() {
  Journal* journal = join();
  const Permit permit(Permit::kGrantInDoubt);
  if (journal != nullptr && permit) journal->tracer_chosen.insert(own_pid());
}

journal::Event make_event(journal::Kind kind) {
  journal::Event event{};
  event.kind = kind;
  event.pid = own_pid();
  event.parent_pid = static_cast<int32_t>(system_call(SYS_getppid));
  event.tid = own_tid();
  event.pid_namespace = pid_namespace_of(event.pid);
  event.time_ns = clock_ns(CLOCK_MONOTONIC);
  return event;
}

void read_own_mask(journal::Mask& mask) {
  system_call(SYS_sched_getaffinity, 0, sizeof(mask), mask.data());
}

void post(const journal::Event& event) {
  Journal* journal = joined();
  if (journal == nullptr) return;
  post_to(*journal, journal->events, event);
  // A ring fills faster than an idle agent looks.
  if (event.kind == journal::Kind::MpiSegment) journal::wake_agent(*journal);
}

void post_for_reading(journal::Event& event, uint64_t born_ns) {
  Journal& journal = *joined();
  const uint64_t patience_ns = std::min((event.time_ns - born_ns) / kLifePerWait, kLongestWaitNs);
  const bool waits = patience_ns >= kShortestWaitNs && (journal.joins & journal::kClosed) == 0 &&
                     journal.readings_asked < journal.readings_allowed;
  event.needs_reading = 1;
  post(event);
  if (!waits) return;
  const uint32_t ticket = journal.readings_asked.fetch_add(1) + 1;
  journal::wake_agent(journal);
  for (uint32_t done = 0; (done = journal.readings_done) < ticket;) {
    const auto left_ns =
        static_cast<int64_t>(event.time_ns + patience_ns - clock_ns(CLOCK_MONOTONIC));
    if (left_ns <= 0) break;
    journal::wait_for_change(journal.readings_done, done, left_ns);
  }
}

void mark_as_rank() {
  waiting_pid = own_pid();
}

bool may_wait_for_last_block() {
  const Journal* journal = joined();
  return journal != nullptr &&
         (journal->founder_pid == joined_pid || (in_step && waiting_pid == joined_pid));
}

void wait_for_last_block() {
  Journal* journal = joined();
  if (journal == nullptr) return;
  // The end of a step's task, or of a container's first process, can kill the agent.
  const int32_t pid = own_pid();
  const bool is_founder = pid == journal->founder_pid && is_beside_agent(*journal, pid);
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
