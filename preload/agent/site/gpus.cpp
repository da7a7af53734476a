#include "preload/agent/site/gpus.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "base/clock.h"
#include "preload/agent/site/nvml.h"
#include "preload/agent/site/surroundings.h"
#include "schemas/spool_codec.h"

namespace perfwrap::agent {
namespace {

// A driver that is not kept loaded takes about a second for each GPU.
constexpr int64_t kNvmlPatienceNs = 10 * kSecond;

}  // namespace

Gpus::~Gpus() {
  // It is never waited for: it may be stuck in the driver.
  if (reader_ > 0) kill(reader_, SIGKILL);
}

void Gpus::start() {
  if (started_ns_ != 0) return;
  started_ns_ = now_ns();
  const char* folders = getenv("LD_LIBRARY_PATH");
  std::array<int, 2> ends{};
  if (!has_library("", kNvmlLibrary, folders != nullptr ? folders : "") ||
      socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return;
  File ours(ends[0]);
  const File theirs(ends[1]);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, theirs.fd(), STDOUT_FILENO);
  const std::array<const char*, 3> words = {"perfwrap-agent", kGpuReaderOption, nullptr};
  if (posix_spawn(&reader_, "/proc/self/exe", &actions, nullptr, const_cast<char**>(words.data()),
                  environ) == 0)
    socket_ = std::move(ours);
  posix_spawn_file_actions_destroy(&actions);
}

void Gpus::await() {
  start();
  pollfd news{socket_.fd(), POLLIN, 0};
  if (socket_) poll(&news, 1, kNvmlPatienceNs / kMillisecond);
}

void Gpus::write(const std::function<int64_t(int64_t)>& process_of, bool is_last) {
  if (!socket_) return;
  std::string message(1 << 17, 0);
  ssize_t size = 0;
  while ((size = recv(socket_.fd(), message.data(), message.size(), MSG_DONTWAIT)) > 0) {
    heard_ns_ = now_ns();
    spool::read_blocks({message.data(), static_cast<size_t>(size)}, [&](spool::Record&& record) {
      if (const auto* checkpoint = std::get_if<spool::Checkpoint>(&record)) {
        cpu_ns_ = checkpoint->agent_cpu_ns;
        return;
      }
      if (auto* sample = std::get_if<spool::GpuSample>(&record)) {
        has_samples_ = true;
        for (int64_t& each : sample->processes) each = process_of(each);
        const auto strangers = static_cast<int64_t>(std::erase(sample->processes, 0));
        if (sample->strangers >= 0) sample->strangers = strangers;
      }
      output_.add(record);
    });
  }
  const bool has_crashed = size == 0 && (heard_ns_ == 0 || has_samples_);
  const bool is_stuck = is_last && now_ns() - std::max(heard_ns_, started_ns_) >= kNvmlPatienceNs;
  if (has_crashed || is_stuck) {
    output_.add(
        spool::Obstacle{spool::kGpuGap, has_crashed ? "NVML crashed" : "NVML stopped answering"});
  } else if (is_last && heard_ns_ == 0) {
    output_.add(spool::Obstacle{spool::kGpuGap, "the job ended before NVML answered"});
  }
  if (size == 0) socket_ = File();
}

}  // namespace perfwrap::agent
