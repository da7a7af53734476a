#include "tests/bench/made_up_crowd.h"

#include <fmt/core.h>

#include <bit>
#include <map>
#include <utility>

#include "schemas/call_block.h"
#include "schemas/journal.h"
#include "tests/bench/made_up_spool.h"

namespace perfwrap {
namespace {

constexpr int64_t kTurnNs = kMillisecond, kLifeCpuNs = 400'000, kOwnCpuNsInTurn = 20'000;
constexpr int64_t kTurnsInRound = 100, kRoundsInBlock = 9, kThreadsAtOnce = 4;
constexpr int64_t kFirstPid = 1000, kPids = 32'768, kCallsInLife = 5, kCallNs = 2000;
constexpr int64_t kStreamsHandedOn = 4;

// A word without digits, as a hash or a file's name is.
std::string letters(int64_t number) {
  std::string word;
  for (++number; number > 0; number /= 26) word += static_cast<char>('a' + number % 26);
  return word;
}

class CrowdWriter {
 public:
  CrowdWriter(const MadeUpCrowd& crowd, const std::string& folder)
      : crowd_(crowd), out_(folder, std::string("node000") + spool::kExtension) {}

  using Turn = void (CrowdWriter::*)();

  // Returns the run's length.
  int64_t write(Turn take_turn, const std::string& program) {
    out_.add(spool::Node{.host = "node000",
                         .allowed_cpus = "0-3",
                         .local = 1,
                         .epoch_ns = made_up::kEpochNs,
                         .has_queue_times = 1});
    out_.add(spool::Process{1, kFirstPid, 1});
    out_.add(spool::Program{1, 0, "/bin/" + program, {program}, {}, 0, 1});
    out_.add(spool::Thread{1, 1, kFirstPid, 0, 0, program});
    out_.add(spool::Mask{1, 0, "0-3"});
    for (turn_ = 0; turn_ < crowd_.turns; ++turn_) {
      if (turn_ % kTurnsInRound == 0) add_round();
      if (turn_ % (kTurnsInRound * kRoundsInBlock) == 0) out_.flush();
      (this->*take_turn)();
    }
    const int64_t wall_ns = (crowd_.turns + kThreadsAtOnce + 1) * kTurnNs;
    out_.add(
        spool::ThreadSample{.thread = 1, .time_ns = wall_ns, .cpu_ns = turn_ * kOwnCpuNsInTurn});
    out_.add(spool::ProcessSample{1, wall_ns, -1, 1 << 20, -1, children_cpu_ns_});
    out_.add(spool::ThreadEnd{1, wall_ns, 1});
    out_.add(spool::Checkpoint{wall_ns, 0, 1});
    out_.flush();
    return wall_ns;
  }

  void command() { add_process(1, "/bin/true", std::to_string(turn_)); }

  void pipeline() { add_children_of(add_process(1, "", "", 2)); }

  void orphans() {
    children_cpu_ns_ += kLifeCpuNs;
    add_children_of(++processes_);
  }

  void link() {
    const int64_t waited_for_ns = children_cpu_ns_;
    add_process(processes_, "", "");
    children_cpu_ns_ = waited_for_ns;
  }

  void rank() {
    add_process(1, "/bin/solve", std::to_string(turn_));
    add_calls(++streams_, 1, threads_);
  }

  void thread() { add_thread(1, pid_of(threads_ + 1), kThreadsAtOnce); }

  void thread_with_stream() {
    add_thread(1, pid_of(threads_ + 1), kThreadsAtOnce, kCallsInLife * kCallNs);
    add_calls(++streams_, 1, threads_);
  }

  // Each half of the run has its own streams. One names its first thread, long after that has
  // ended.
  void thread_with_handed_stream() {
    add_thread(1, pid_of(threads_ + 1), kThreadsAtOnce, kCallsInLife * kCallNs);
    const int64_t half = crowd_.turns / 2;
    const int64_t first_turn = turn_ < half ? 0 : half;
    const int64_t turn = turn_ - first_turn;
    const int64_t first_thread = 2 + first_turn + turn % kStreamsHandedOn;
    add_calls(first_thread, turn / kStreamsHandedOn + 1,
              turn >= kRoundsInBlock * kTurnsInRound ? first_thread : 0);
  }

  void step() { add_marks("solve"); }

  void named_step() { add_marks(letters(turn_)); }

  void lines() {
    command();
    int64_t time_ns = now_ns();
    for (const char* mark : {"begin solve", "end solve", "step 2"}) {
      const std::string text = fmt::format("@{} {}", pid_of(processes_), mark);
      out_.add(
          spool::MarkLine{1, std::exchange(line_at_, line_at_ + std::ssize(text)), time_ns, text});
      time_ns = now_ns() + kLifeCpuNs;
    }
  }

 private:
  static int64_t pid_of(int64_t id) { return kFirstPid + 1 + id % kPids; }

  [[nodiscard]] int64_t now_ns() const {
    return turn_ * kTurnNs + static_cast<int64_t>(made_up::noise(turn_, 0) * kTurnNs / 10);
  }

  void add_round() {
    const int64_t time_ns = turn_ * kTurnNs;
    out_.add(spool::ThreadSample{.thread = 1,
                                 .time_ns = time_ns,
                                 .cpu_ns = turn_ * kOwnCpuNsInTurn,
                                 .last_cpu = 0,
                                 .state = spool::State::OnWorker});
    const int64_t idle_ms = turn_ * 85 / 100;
    out_.add(
        spool::CpuSample{time_ns, 0, {0, 1, 2, 3}, spool::Numbers(4, idle_ms), spool::Numbers(4)});
  }

  // It lives for most of so many turns.
  void add_thread(int64_t process, int64_t tid, int64_t turns, int64_t mpi_ns = 0) {
    const int64_t id = ++threads_;
    const int64_t end_ns = now_ns() + turns * kTurnNs - kTurnNs / 5;
    out_.add(spool::Thread{id, process, tid, now_ns(), process == 1 ? 1 : 0});
    out_.add(spool::Mask{id, now_ns(), "0-3"});
    out_.add(spool::ThreadSample{
        .thread = id, .time_ns = end_ns, .cpu_ns = kLifeCpuNs, .slices = 1, .mpi_ns = mpi_ns});
    out_.add(spool::ThreadIo{id, 100});
    out_.add(spool::ThreadEnd{id, end_ns, 1});
  }

  // Without `executable` it only forks.
  int64_t add_process(int64_t parent, const std::string& executable, const std::string& argument,
                      int64_t children = 0) {
    const int64_t id = ++processes_;
    out_.add(spool::Process{id, pid_of(id), pid_of(parent), now_ns(), parent});
    if (!executable.empty())
      out_.add(spool::Program{id, now_ns(), executable, {executable, argument}, {}, 0, 1});
    add_thread(id, pid_of(id), 1);
    out_.add(spool::ProcessExit{id, 0});
    out_.add(spool::ProcessSample{id, now_ns(), -1, 1 << 20, kLifeCpuNs, children * kLifeCpuNs});
    children_cpu_ns_ += kLifeCpuNs;
    return id;
  }

  void add_children_of(int64_t parent) {
    add_process(parent, "/bin/cat", letters(turn_));
    add_process(parent, "/work/" + letters(turn_), "");
  }

  // The stream's `use`th. Without `thread` the stream is not described yet.
  void add_calls(int64_t stream, int64_t use, int64_t thread) {
    if (thread != 0) out_.add(spool::MpiStream{stream, thread, 0, 1, "made up", 1});
    if (use == 1) out_.add(spool::MpiSite{stream, 1, "MPI_Send", "/bin/solve", 4096});
    out_.add(spool::MpiTotal{stream, 1, use * kCallsInLife, use * kCallsInLife * kCallNs,
                             use * kCallsInLife * 8});
    mpi::CallBlockWriter block;
    for (int64_t call = 1; call <= kCallsInLife; ++call) {
      block.add(std::array{mpi::Event::make(mpi::EventKind::Call, now_ns() + 2 * call * kCallNs,
                                            kCallNs, 1, 8, 1, mpi::kNoPeer, 0)});
    }
    spool::MpiCalls calls{stream, static_cast<int64_t>(block.origin()), 1'000'000, block.events(),
                          block.unfolded_calls()};
    calls.data = block.finish();
    out_.add(calls);
  }

  void add_marks(const std::string& phase) {
    using enum journal::MarkKind;
    out_.add(spool::Mark{1, now_ns(), static_cast<int64_t>(Begin), 0, phase});
    out_.add(spool::Mark{1, now_ns() + kLifeCpuNs, static_cast<int64_t>(End), 0, phase});
    out_.add(spool::Mark{1, now_ns() + kLifeCpuNs, static_cast<int64_t>(Step),
                         std::bit_cast<int64_t>(2.0)});
  }

  const MadeUpCrowd& crowd_;
  made_up::SpoolWriter out_;
  int64_t turn_ = 0, processes_ = 1, threads_ = 1, streams_ = 0;
  int64_t children_cpu_ns_ = 0, line_at_ = 0;
};

}  // namespace

bool MadeUpCrowd::write(const std::string& folder) const {
  const std::map<std::string, std::pair<CrowdWriter::Turn, std::string>> kinds = {
      {"processes", {&CrowdWriter::command, "sh"}},
      {"commands", {&CrowdWriter::pipeline, "sh"}},
      {"orphans", {&CrowdWriter::orphans, "sh"}},
      {"chain", {&CrowdWriter::link, "relay"}},
      {"ranks", {&CrowdWriter::rank, "sh"}},
      {"threads", {&CrowdWriter::thread, "serve"}},
      {"streams", {&CrowdWriter::thread_with_stream, "solve"}},
      {"handed", {&CrowdWriter::thread_with_handed_stream, "solve"}},
      {"marks", {&CrowdWriter::step, "train"}},
      {"names", {&CrowdWriter::named_step, "train"}},
      {"lines", {&CrowdWriter::lines, "sh"}}};
  const auto found = kinds.find(kind);
  if (found == kinds.end()) return false;
  const auto& [turn, program] = found->second;
  made_up::write_launch(folder, {program}, CrowdWriter(*this, folder).write(turn, program),
                        max_size_bytes);
  return true;
}

}  // namespace perfwrap
