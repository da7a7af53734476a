#include "preload/launch/attach.h"

#include <cstring>

#include "base/clock.h"
#include "base/error.h"
#include "preload/launch/local_agent.h"
#include "preload/launch/recording.h"
#include "preload/launch/signal_relay.h"

namespace perfwrap::launch {
namespace {

std::string process_file(int pid, const char* name) {
  return "/proc/" + std::to_string(pid) + "/" + name;
}

bool has_ended(int pid) {
  const std::string status = read_file(process_file(pid, "status")).value_or("");
  // A main thread that has ended is a zombie for as long as the others run.
  return line_value(status, "State:").value_or("Z").starts_with('Z') &&
         line_number(status, "Threads:").value_or(1) <= 1;
}

spool::Launch describe_running(int pid) {
  const std::string name = "process " + std::to_string(pid);
  if (has_ended(pid))
    throw Error("there is no " + name + " on " + host_name() +
                "; attach on the node where the job runs");
  const std::string status = read_file(process_file(pid, "status")).value_or("");
  if (const int64_t owner = line_number(status, "Tgid:").value_or(pid); owner != pid)
    throw Error(std::to_string(pid) + " is a thread; attach to its process, " +
                std::to_string(owner));
  const Strings command = split_at_nuls(read_file(process_file(pid, "cmdline")).value_or(""));
  if (command.empty()) throw Error(name + " runs no program: it is the kernel's, or is ending");
  const auto environment = read_file(process_file(pid, "environ"));
  if (!environment) throw Error(name + " is not yours to look at: " + strerror(errno));
  return describe_command(command, read_link(process_file(pid, "cwd")), split_at_nuls(*environment),
                          pid);
}

}  // namespace

std::string attach(const Request& request, int pid, const std::function<void()>& watch) {
  spool::Launch launch = describe_running(pid);
  const SignalRelay signals;
  RunFolder folder(request.run_folder);
  const std::string run_id = random_id();
  launch = folder.keep_private(std::move(launch), run_id);
  std::optional<LocalAgent> agent(std::in_place, run_id,
                                  recording_environment(request, folder, run_id), pid);
  if (!agent->problem().empty()) throw Error(agent->problem());
  agent->await_sample();
  const int64_t start_ns = now_ns();
  launch.start_epoch_ns = now_ns(CLOCK_REALTIME);
  if (!folder.write(launch)) folder.throw_unwritable(errno);
  watch();
  if (const int error = folder.end({now_ns() - start_ns})) folder.throw_unwritable(error);
  agent.reset();
  folder.keep();
  return folder.name();
}

void wait_out(int pid, double seconds) {
  sigset_t stops;
  sigemptyset(&stops);
  for (const int signal : kInterruptions) sigaddset(&stops, signal);
  const int64_t end_ns = now_ns() + static_cast<int64_t>(seconds * 1e9);
  for (int64_t left_ns = 0; (left_ns = end_ns - now_ns()) > 0 && !has_ended(pid);) {
    const timespec pause{0, std::min(left_ns, 50 * kMillisecond)};
    if (sigtimedwait(&stops, nullptr, &pause) > 0) return;
  }
}

}  // namespace perfwrap::launch
