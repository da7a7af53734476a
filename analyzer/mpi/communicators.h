// Which communicators of different processes are one. Each process numbers its own, so they are
// joined by their members and, where those are equal, by the order in which they were made.
#pragma once

#include <set>

#include "analyzer/ingest/recording.h"
#include "base/wire.h"

namespace perfwrap::model {

struct Communicator {
  int id = kNone;                           // the same in all its processes
  const std::vector<int>* peers = nullptr;  // the process behind each rank, or kNone
  // Those that take part in a collective: the peers and, in an intercommunicator, its own group.
  const std::vector<int>* members = nullptr;
  int64_t handle = 0;

  [[nodiscard]] int peer(int64_t rank) const {
    return rank >= 0 && rank < count_of(*peers) ? (*peers)[rank] : kNone;
  }
};

class Communicators {
 public:
  explicit Communicators(const Recording& recording);
  // Those that put_those_of has written.
  Communicators(size_t processes, WireReader& in);
  Communicators(const Communicators&) = delete;
  Communicators& operator=(const Communicators&) = delete;
  ~Communicators() = default;

  // By the process's own number. Null if its members are unknown.
  [[nodiscard]] const Communicator* find(ProcessId process, int64_t comm) const;
  [[nodiscard]] const std::map<int64_t, Communicator>& of(ProcessId process) const {
    return by_process_[process];
  }
  // By id. Null where they are unknown.
  [[nodiscard]] const std::vector<const std::vector<int>*>& members() const { return members_; }
  // The last that had this handle.
  [[nodiscard]] const Communicator* with_handle(ProcessId process, int64_t handle) const;

  void put_those_of(const std::vector<ProcessId>& processes, std::string& out) const;

 private:
  const std::vector<int>* intern(std::vector<int> processes);
  [[nodiscard]] bool holds(const std::vector<int>* list, int process) const;
  const std::vector<int>* members_of(ProcessId process, const Communicator& comm);

  std::vector<std::map<int64_t, Communicator>> by_process_;
  std::vector<const std::vector<int>*> members_;
  std::set<std::vector<int>> lists_;
  std::map<const std::vector<int>*, std::vector<int>> sorted_;  // each of those
};

}  // namespace perfwrap::model
