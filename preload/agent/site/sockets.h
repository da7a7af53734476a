// The bytes on the job's own TCP connections, from the kernel's socket diagnostics. It needs no
// privileges, and sees the agent's network namespace only.
#pragma once

#include <map>
#include <set>

#include "base/clock.h"
#include "preload/agent/output.h"

namespace perfwrap::agent {

// An IPv4 address that is carried in an IPv6 one is written as itself.
std::string address_text(int family, const void* bytes);

class Sockets {
 public:
  explicit Sockets(Output& output) : output_(output) {}

  // `link` is one of the process's descriptors under /proc. A socket belongs to its first holder.
  void consider(int64_t process, const std::string& link, uint64_t inode);
  void write(int64_t time_ns, bool is_last);
  [[nodiscard]] int64_t unfollowed() const { return std::ssize(unfollowed_); }

 private:
  struct Followed {
    spool::TcpSocket record;
    int64_t written_bytes = 0, written_peer = 0;
    bool is_listed = false;
  };
  void read_totals(int64_t time_ns);

  Output& output_;
  std::map<uint64_t, Followed> sockets_;  // by inode
  int64_t start_ns_ = now_ns(), due_ns_ = 0;
  std::set<uint64_t> unfollowed_;
  bool is_refused_ = false;
};

}  // namespace perfwrap::agent
