#include "preload/launch/signal_relay.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <span>

#include "base/clock.h"

namespace perfwrap::launch {
namespace {

// Slurm signals a step's processes one by one.
constexpr int64_t kDoubtNs = 50 * kMillisecond;
// Nothing tells a parent that its child has left the process group.
constexpr int64_t kTerminalCheckNs = 100 * kMillisecond;

constexpr std::array kStops = {SIGTSTP, SIGTTIN, SIGTTOU};

bool is_among(int signal, std::span<const int> list) {
  return std::ranges::find(list, signal) != list.end();
}

// The kernel drops a pending stop signal when SIGCONT is sent, and the other way round. It does so
// in the sentinels too, which can then no longer say that they had it.
bool cancels(int later, int earlier) {
  return later == SIGCONT ? is_among(earlier, kStops)
                          : earlier == SIGCONT && is_among(later, kStops);
}

bool is_cancelled(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return std::ranges::any_of(std::array{SIGCONT, SIGTSTP, SIGTTIN, SIGTTOU}, [&](int later) {
    return cancels(later, signal) && sigismember(&pending, later) == 1;
  });
}

// As perfwrap was started. They stay changed after a recording, and a sweep makes several.
struct Dispositions {
  struct sigaction on_child, on_file_size;
  sigset_t mask;
};

const Dispositions& first_dispositions() {
  static const Dispositions first = [] {
    Dispositions found{};
    sigaction(SIGCHLD, nullptr, &found.on_child);
    sigaction(SIGXFSZ, nullptr, &found.on_file_size);
    sigprocmask(SIG_BLOCK, nullptr, &found.mask);
    return found;
  }();
  return first;
}

// Reaps every child that has ended but this one. Returns how this one ended; si_pid is 0 if it has
// not.
siginfo_t reap_others(pid_t child) {
  for (;;) {
    siginfo_t ended{};
    if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0) ended.si_pid = child;
    if (ended.si_pid == 0 || ended.si_pid == child) return ended;
    waitpid(ended.si_pid, nullptr, 0);
  }
}

// Does to the command what would have happened to it in perfwrap's place.
class StandIn {
 public:
  StandIn(pid_t child, Sentinels& sentinels) : child_(child), sentinels_(sentinels) {
    if (is_leader_) terminal_ = File("/dev/tty", O_RDWR | O_NOCTTY | O_NONBLOCK);
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() {
    if (terminal_ && tcgetpgrp(terminal_.fd()) == child_) tcsetpgrp(terminal_.fd(), getpgrp());
  }

  void receive(const siginfo_t& info) {
    const Sentinel::Signal signal = Sentinel::Signal::of(info);
    // The kernel sends SIGPIPE and SIGXFSZ in the name of the process that caused them.
    if (signal.sender == getpid() || (info.si_signo == SIGCHLD && info.si_code > 0)) return;
    if (is_among(info.si_signo, kStops) || info.si_signo == SIGCONT)
      is_asked_to_stop_ = info.si_signo != SIGCONT;
    std::erase_if(in_doubt_,
                  [&](const Received& each) { return cancels(info.si_signo, each.info.si_signo); });
    // The terminal's signals go to the whole group, which is known even if no sentinel could start.
    const bool is_terminals =
        info.si_code == SI_KERNEL &&
        is_among(info.si_signo, std::array{SIGINT, SIGQUIT, SIGTSTP, SIGWINCH});
    const bool group_got = sentinels_.in_group.also_got(signal) || is_terminals;
    const bool is_settled = group_got && getpgid(child_) == getpgrp();
    if (!is_settled) return in_doubt_.push_back({info, group_got, now_ns() + kDoubtNs});
    sentinels_.apart.also_got(signal);
  }

  // Returns how long there is nothing to do.
  int64_t act() {
    for (; !in_doubt_.empty() && in_doubt_.front().due_ns <= now_ns(); in_doubt_.pop_front())
      pass_on(in_doubt_.front());
    hand_over_terminal();
    if (in_doubt_.empty()) stop_with_child();
    if (!in_doubt_.empty()) return std::max<int64_t>(in_doubt_.front().due_ns - now_ns(), 0);
    return terminal_ ? kTerminalCheckNs : 3600 * kSecond;
  }

 private:
  struct Received {
    siginfo_t info;
    bool group_got;
    int64_t due_ns;
  };

  void pass_on(const Received& received) {
    const siginfo_t& info = received.info;
    const Sentinel::Signal signal = Sentinel::Signal::of(info);
    const bool group_got = received.group_got || sentinels_.in_group.also_got(signal);
    const bool all_got = sentinels_.apart.also_got(signal);
    if (all_got || (group_got && getpgid(child_) == getpgrp()) || is_cancelled(info.si_signo))
      return;
    if (group_got) {
      // As the leader, the command could not have left the group. Otherwise it would have missed
      // this.
      if (is_leader_) killpg(getpgid(child_), info.si_signo);
      return;
    }
    const pid_t target = signal.sender == child_ ? getppid() : child_;
    if (target <= 0) return;  // the first process of a container has no parent there
    if (info.si_code == SI_QUEUE) sigqueue(target, info.si_signo, info.si_value);
    if (info.si_code != SI_QUEUE) kill(target, info.si_signo);
  }

  // A command such as timeout makes a group of its own, which as the leader it would not have got.
  // Reading the terminal from there stops it.
  void hand_over_terminal() {
    if (!terminal_ || getpgid(child_) != child_ || tcgetpgrp(terminal_.fd()) != getpgrp()) return;
    if (tcsetpgrp(terminal_.fd(), child_) == 0) killpg(child_, SIGCONT);
  }

  // A SIGSTOP for the command alone will be followed by a SIGCONT for it alone, so perfwrap runs
  // on.
  void stop_with_child() {
    siginfo_t stopped{};
    sigset_t pending;
    if (waitid(P_PID, child_, &stopped, WSTOPPED | WNOHANG | WNOWAIT) != 0 || stopped.si_pid == 0 ||
        (!is_asked_to_stop_ && !is_among(stopped.si_status, kStops)))
      return;
    if (sigpending(&pending) != 0 || sigismember(&pending, SIGCONT) == 1) return;
    waitid(P_PID, child_, &stopped, WSTOPPED | WNOHANG);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, stopped.si_status);
    raise(stopped.si_status);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    sigprocmask(SIG_BLOCK, &only, nullptr);
  }

  pid_t child_;
  Sentinels& sentinels_;
  bool is_leader_ = getpgrp() == getpid(), is_asked_to_stop_ = false;
  File terminal_;
  std::deque<Received> in_doubt_;
};

}  // namespace

bool is_ignored(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

SignalRelay::SignalRelay() {
  first_dispositions();
  sigfillset(&held_);
  for (const int signal : kStops) sigdelset(&held_, signal);
  sigprocmask(SIG_BLOCK, &held_, &mask_before_);
  // With SIGCHLD ignored the command's status would be thrown away.
  struct sigaction action {};
  sigaction(SIGCHLD, &action, nullptr);
  action.sa_handler = SIG_IGN;
  sigaction(SIGXFSZ, &action, nullptr);
}

// Signals that came after the command ended were meant for it, and must not replace its status.
SignalRelay::~SignalRelay() {
  const timespec no_wait{};
  while (sigtimedwait(&held_, nullptr, &no_wait) > 0) {
  }
  sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

void SignalRelay::restore() {
  sigaction(SIGCHLD, &first_dispositions().on_child, nullptr);
  sigaction(SIGXFSZ, &first_dispositions().on_file_size, nullptr);
  sigprocmask(SIG_SETMASK, &first_dispositions().mask, nullptr);
}

siginfo_t SignalRelay::wait_for(pid_t child, Sentinels& sentinels) {
  // The command may catch or ignore even these, and perfwrap stops only when it does.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  siginfo_t ended{};
  for (StandIn stand_in(child, sentinels); (ended = reap_others(child)).si_pid == 0;) {
    const int64_t idle_ns = stand_in.act();
    const timespec timeout{idle_ns / kSecond, idle_ns % kSecond};
    siginfo_t received{};
    if (sigtimedwait(&all, &received, &timeout) < 0) continue;
    sigaddset(&received_, received.si_signo);
    stand_in.receive(received);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return ended;
}

bool SignalRelay::outlive(pid_t helper) {
  siginfo_t ended{};
  while ((ended = reap_others(helper)).si_pid == 0) {
    if (const int signal = sigwaitinfo(&held_, nullptr); signal > 0) sigaddset(&received_, signal);
    if (interruption() != 0) kill(helper, SIGKILL);
  }
  waitpid(helper, nullptr, 0);
  return ended.si_code == CLD_EXITED;
}

int SignalRelay::interruption() const {
  sigset_t pending;
  sigpending(&pending);
  for (const int signal : kInterruptions) {
    if (!is_ignored(signal) &&
        (sigismember(&received_, signal) == 1 || sigismember(&pending, signal) == 1))
      return signal;
  }
  return 0;
}

}  // namespace perfwrap::launch
