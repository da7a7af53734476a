#include "preload/launch/local_agent.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <cstring>
#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "preload/launch/child.h"
#include "preload/rendezvous.h"
#include "schemas/environment.h"

namespace perfwrap::launch {
namespace {

constexpr const char* kAgent = "perfwrap-agent";
// Far more than a last sample and write take, unless the storage has stalled.
constexpr int64_t kAgentEndDeadlineNs = 20 * kSecond;

// The agent must not get the terminal's signals.
void detach(int output_fd) {
  setsid();
  release_files(output_fd);
}

// Without the id, a shim that an outer perfwrap has preloaded does nothing in the agent.
Strings agent_environment(Environment environment) {
  environment.unset(kIdVariable);
  return environment.entries();
}

}  // namespace

std::string installed_path(const std::string& name) {
  const auto bin = std::filesystem::path(read_link("/proc/self/exe")).parent_path();
  return (bin / PERFWRAP_BIN_TO_PRIVATE / name).lexically_normal();
}

std::string installed_file(const std::string& name) {
  std::string path = installed_path(name);
  if (!path_exists(path)) throw Error("perfwrap's installation lacks " + printable(path));
  return path;
}

void check_counters(const std::string& list) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const File reading(ends[0]);
  File writing(ends[1]);
  const Started agent =
      start({installed_file(kAgent), "--check-counters", list},
            agent_environment(Environment::current()), [&] { detach(writing.fd()); });
  writing = File();
  if (agent.pid < 0) return;
  std::array<char, 1024> answer{};
  const ssize_t size = read(reading.fd(), answer.data(), answer.size());
  waitpid(agent.pid, nullptr, 0);
  if (size > 0) throw Error(std::string(trim({answer.data(), static_cast<size_t>(size)})));
}

LocalAgent::LocalAgent(const std::string& run_id, const Environment& environment, int attached_pid)
    : journal_path_(journal::path_for(run_id.c_str()).c_str()) {
  const std::string program = installed_file(kAgent);
  if (const int error = map_new_journal(journal_path_)) {
    give_up(error, journal::directory());
    return;
  }
  if (const int error =
          start_agent(environment, {std::to_string(getpid()), std::to_string(attached_pid)}))
    give_up(error, program);
}

// The journal gets its name only once it is whole. Of the tasks that race here, one wins the link.
LocalAgent::LocalAgent(const std::string& run_id, const Environment& environment, Shared)
    : journal_path_(journal::path_for(run_id.c_str()).c_str()), is_shared_(true) {
  const std::string program = installed_file(kAgent);
  const std::string draft = journal_path_ + ".draft" + std::to_string(getpid());
  const int error = path_exists(journal_path_) ? EEXIST : map_new_journal(draft);
  const bool has_won = error == 0 && link(draft.c_str(), journal_path_.c_str()) == 0;
  unlink(draft.c_str());
  if (has_won) {
    if (const int failure = start_agent(environment, {})) give_up(failure, program);
    return;
  }
  const File file(journal_path_, O_RDWR | O_NOFOLLOW);
  struct stat info {};
  const bool is_ours = file && fstat(file.fd(), &info) == 0 && info.st_uid == geteuid() &&
                       info.st_size == sizeof(journal::Journal);
  mapping_ = is_ours ? Mapping(file, true) : Mapping();
  if (journal() == nullptr && error != 0 && error != EEXIST) give_up(error, journal::directory());
  for (const int64_t end_ns = now_ns() + kSecond; journal() != nullptr && now_ns() < end_ns;) {
    if ((pid_ = journal()->agent_pid) != 0) break;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

int LocalAgent::map_new_journal(const std::string& path) {
  const File file(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW);
  if (const int error = file ? posix_fallocate(file.fd(), 0, sizeof(journal::Journal)) : errno)
    return error;
  mapping_ = Mapping(file, true);
  return journal() != nullptr ? 0 : errno;
}

int LocalAgent::start_agent(const Environment& environment, const Strings& more_words) {
  Strings command = {installed_path(kAgent), journal_path_};
  command.insert(command.end(), more_words.begin(), more_words.end());
  const Started agent = start(command, agent_environment(environment), [] { detach(-1); });
  pid_ = agent.pid;
  journal()->agent_pid_namespace = journal::own_pid_namespace();
  journal()->agent_pid = pid_;
  return agent.error;
}

void LocalAgent::give_up(int error, const std::string& culprit) {
  problem_ = "this node is not recorded: " + printable(culprit) + ": " + strerror(error);
}

// Another task's child can only be asked for by its pid.
bool LocalAgent::has_ended() const {
  siginfo_t ended{};
  if (waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) == 0) return ended.si_pid != 0;
  return !is_shared_ || kill(pid_, 0) != 0;
}

LocalAgent::~LocalAgent() {
  if (is_shared_) return;
  if (pid_ > 0) {
    journal()->command_ended = 1;
    journal::wake_agent(*journal());
    if (!wait_with_deadline(pid_, is_awaited_ ? kAgentEndDeadlineNs : 0)) kill(pid_, SIGKILL);
  }
  // Whatever a killed agent left behind.
  const std::string own(base_name(journal_path_));
  const std::string marks = own.substr(0, own.rfind('.') + 1) + journal::kMarksScope;
  for (const std::string& name : list_folder(journal::directory())) {
    if (name == own || name.starts_with(own + ".") || name == marks) {
      unlink((std::string(journal::directory()) + "/" + name).c_str());
    }
  }
}

void LocalAgent::await_sample() const {
  if (pid_ <= 0) return;
  const uint32_t ticket = journal()->flushes_asked.fetch_add(1) + 1;
  journal::wake_agent(*journal());
  const int64_t deadline_ns = now_ns() + kAgentEndDeadlineNs;
  for (uint32_t done = 0; (done = journal()->flushes_done) < ticket && now_ns() < deadline_ns;) {
    if (has_ended()) return;
    journal::wait_for_change(journal()->flushes_done, done, kSecond / 10);
  }
}

void LocalAgent::announce_command(bool lets_agent_read) const {
  if (journal() == nullptr) return;
  journal::Event event{};
  event.kind = journal::Kind::Fork;
  event.pid = event.tid = getpid();
  event.parent_pid = getppid();
  event.pid_namespace = journal::own_pid_namespace();
  event.time_ns = now_ns();
  syscall(SYS_sched_getaffinity, 0, sizeof(event.mask), event.mask.data());
  journal()->events.post(event);
  journal()->joins.fetch_add(1);
  if (lets_agent_read) journal::name_agent_as_tracer(*journal(), event.pid);
}

}  // namespace perfwrap::launch
