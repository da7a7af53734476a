// Bounds how many processes and threads one spool file leaves in memory, while it is being read.
//
// The first lives to end stay as they are. After those, lives of one kind and parent that followed
// each other share a row, so there are about as many rows as lived at once. When a process goes
// into a row, its threads and children go into the rows below that one.
#pragma once

#include <deque>
#include <set>
#include <tuple>

#include "analyzer/ingest/append_life.h"

namespace perfwrap::ingest {

class ShortLives {
 public:
  ShortLives(SpoolFile& file, const Reading& reading) : file_(file), reading_(reading) {}

  // Hears of each record before the file gets it, and may change whom it names. False if it is
  // about a life that has been folded, and so must be left out.
  bool admit(spool::Record& record);
  // After the last record.
  void finish();

 private:
  // Ids are mostly folded in order, so a few ranges hold millions.
  class IdSet {
   public:
    void add(int64_t id);
    [[nodiscard]] bool contains(int64_t id) const;

   private:
    std::map<int64_t, int64_t> ranges_;  // first to last
  };
  // One place of a pool: lives that followed each other.
  struct Slot {
    int64_t end_ns = 0;
    int64_t row = 0;  // 0 if the next life starts one
  };
  struct Kind {
    std::pair<int64_t, int64_t> rank;  // and the world's size
    std::string file;
    size_t shape = 0;  // 0 is any
    bool operator<(const Kind& other) const {
      return std::tie(rank, file, shape) < std::tie(other.rank, other.file, other.shape);
    }
  };
  // A process's threads, or its children. A life is settled once no more records of it can come.
  struct Siblings {
    std::map<int64_t, int64_t> unsettled;  // their starts, by id
    std::vector<int64_t> settled;          // that still have a row of their own
    std::map<Kind, std::vector<Slot>> slots;
  };
  struct Family {
    Siblings threads, children;
    int64_t main = 0;  // the thread, which is not among threads.settled
    std::vector<int64_t> sockets;
    std::optional<Lifetime> lifetime;  // once it is settled
  };
  struct Life {
    int64_t id = 0;
    Lifetime when;
    Kind kind;
    bool is_row = false, was_killed = false;
  };
  struct Ended {
    int64_t thread = 0, round = 0;
  };

  bool admit_stream(spool::MpiStream& stream);
  bool admit_calls(int64_t stream);
  void note(const spool::Process& process);
  void note(const spool::Thread& thread);
  void note(const spool::ThreadEnd& end);

  void settle(size_t count);
  void settle_thread(int64_t id, std::vector<int64_t>& ended_processes);
  void settle_process(int64_t id);
  void place_thread(int64_t id, Family& family);
  void place_process(int64_t id);
  // The row to add the life to, or 0 if it keeps its own.
  int64_t find_row(Siblings& siblings, const Life& life);
  std::vector<Slot>& slots_for(Siblings& siblings, Kind kind);
  [[nodiscard]] bool stands_out(const Life& life);
  [[nodiscard]] Kind kind_of_process(int64_t id, const Family& family) const;

  void fold_thread(int64_t row, int64_t id);
  void fold_process(int64_t row, int64_t id);
  void fold_streams_of(const Family& family);
  void fold_stream(int64_t id, Lifetime when, bool keeps_members);
  void set_thread(int64_t stream, int64_t thread);

  [[nodiscard]] bool keeps_all() const { return whole_lives_ <= reading_.whole_lives; }
  [[nodiscard]] size_t most_kinds() const;
  [[nodiscard]] int64_t parent_of(int64_t process) const;
  [[nodiscard]] static std::vector<int64_t> threads_of(const Family& family);
  [[nodiscard]] std::vector<int64_t> streams_of(int64_t thread) const;

  SpoolFile& file_;
  const Reading& reading_;
  std::map<int64_t, Family> families_;  // by process; 0 has those without a parent
  std::deque<Ended> ended_;
  std::deque<int64_t> unplaced_;  // processes
  IdSet folded_threads_, folded_processes_, folded_streams_;
  std::set<std::pair<int64_t, int64_t>> streams_;  // thread and stream
  std::map<int64_t, int64_t> stream_rows_;         // by thread
  std::map<int64_t, Lifetime> idle_streams_;       // whose threads have been folded
  // Of the threads last folded: those with time in MPI, which a crowd of others must not displace,
  // and the rest, whose calls may have been too short for the clock.
  std::map<int64_t, int64_t> rows_of_callers_, rows_of_others_;
  bool reuses_streams_ = false;
  size_t whole_lives_ = 0, kinds_ = 0, killed_ = 0;
};

}  // namespace perfwrap::ingest
