#include "preload/agent/site/sockets.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <sys/xattr.h>

#include <cstring>
#include <functional>

#include "base/file.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kMostSockets = 4096;
// Launchers and ranks greet each other with less.
constexpr int64_t kLeastTcpBytes = 32 << 10;

using VisitConnection = std::function<void(const inet_diag_msg&, const tcp_info&)>;

void read_reply(const nlmsghdr& header, const VisitConnection& visit) {
  constexpr size_t kNeededBytes = offsetof(tcp_info, tcpi_bytes_received) + sizeof(uint64_t);
  if (header.nlmsg_len < NLMSG_LENGTH(sizeof(inet_diag_msg))) return;
  const auto* message = static_cast<const inet_diag_msg*>(NLMSG_DATA(&header));
  size_t left = header.nlmsg_len - NLMSG_LENGTH(sizeof(inet_diag_msg));
  for (const auto* part = reinterpret_cast<const rtattr*>(message + 1); RTA_OK(part, left);
       part = RTA_NEXT(part, left)) {
    if (part->rta_type != INET_DIAG_INFO || RTA_PAYLOAD(part) < kNeededBytes) continue;
    tcp_info info{};
    memcpy(&info, RTA_DATA(part), std::min<size_t>(RTA_PAYLOAD(part), sizeof(info)));
    visit(*message, info);
  }
}

// Returns whether the kernel answered.
bool each_connection(uint8_t family, const VisitConnection& visit) {
  constexpr uint32_t kEstablished = 1 << 1, kCloseWait = 1 << 8;
  const File link(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
            {family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), 0, kEstablished | kCloseWait, {}}};
  if (!link || send(link.fd(), &request, sizeof(request), 0) < 0) return false;
  alignas(nlmsghdr) static std::array<char, 32768> buffer;
  // The kernel makes each part of its answer within the call that asks for it.
  for (ssize_t size = 0;
       (size = recv(link.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;) {
    for (const auto* header = reinterpret_cast<nlmsghdr*>(buffer.data()); NLMSG_OK(header, size);
         header = NLMSG_NEXT(header, size)) {
      if (header->nlmsg_type == NLMSG_ERROR) return false;
      if (header->nlmsg_type == NLMSG_DONE)
        return *static_cast<const int*>(NLMSG_DATA(header)) == 0;
      read_reply(*header, visit);
    }
  }
  return false;
}

}  // namespace

std::string address_text(int family, const void* bytes) {
  const auto* wide = static_cast<const in6_addr*>(bytes);
  if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(wide))
    return address_text(AF_INET, &wide->s6_addr32[3]);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, bytes, text.data(), text.size());
  return text.data();
}

void Sockets::consider(int64_t process, const std::string& link, uint64_t inode) {
  if (is_refused_ || sockets_.contains(inode)) return;
  std::array<char, 32> protocol{};
  if (getxattr(link.c_str(), "system.sockprotoname", protocol.data(), protocol.size() - 1) <= 0 ||
      !std::string_view(protocol.data()).starts_with("TCP"))
    return;
  if (sockets_.size() >= kMostSockets) {
    constexpr size_t kMostCounted = 50'000;
    if (unfollowed_.size() < kMostCounted) unfollowed_.insert(inode);
    return;
  }
  sockets_[inode].record = {.id = static_cast<int64_t>(inode), .process = process};
}

void Sockets::read_totals(int64_t time_ns) {
  using End = std::pair<std::string, uint16_t>;
  std::map<std::pair<End, End>, spool::TcpSocket*> by_ends;
  const VisitConnection note = [&](const inet_diag_msg& message, const tcp_info& info) {
    const auto found = sockets_.find(message.idiag_inode);
    if (found == sockets_.end()) return;
    found->second.is_listed = true;
    spool::TcpSocket& record = found->second.record;
    record.address = address_text(message.idiag_family, message.id.idiag_src);
    record.peer_address = address_text(message.idiag_family, message.id.idiag_dst);
    record.time_ns = time_ns;
    record.sent_bytes = as_signed(info.tcpi_bytes_acked);
    record.received_bytes = as_signed(info.tcpi_bytes_received);
    by_ends[{{record.address, message.id.idiag_sport},
             {record.peer_address, message.id.idiag_dport}}] = &record;
  };
  is_refused_ = !each_connection(AF_INET, note);
  if (is_refused_)
    output_.add(spool::Obstacle{
        spool::kTcpGap, "the kernel has no tcp_diag module, or a container forbids asking it"});
  each_connection(AF_INET6, note);
  for (const auto& [ends, record] : by_ends) {
    const auto other = by_ends.find({ends.second, ends.first});
    if (other != by_ends.end()) record->peer_process = other->second->process;
  }
}

void Sockets::write(int64_t time_ns, bool is_last) {
  // The kernel walks its whole table of connections, which takes a millisecond on a large node.
  constexpr int64_t kBudgetDivisor = 2000;
  if (sockets_.empty() || (time_ns < due_ns_ && !is_last)) return;
  const int64_t cpu_before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
  read_totals(time_ns);
  for (auto at = sockets_.begin(); at != sockets_.end();) {
    Followed& each = at->second;
    const bool is_over = !std::exchange(each.is_listed, false) || is_last;
    const int64_t bytes = each.record.sent_bytes + each.record.received_bytes;
    const bool has_news = bytes > each.written_bytes + (is_over ? 0 : each.written_bytes / 4) ||
                          each.record.peer_process != each.written_peer;
    if (bytes >= kLeastTcpBytes && has_news) {
      output_.add(each.record);
      each.written_bytes = bytes;
      each.written_peer = each.record.peer_process;
    }
    at = is_over ? sockets_.erase(at) : std::next(at);
  }
  const int64_t cost_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
  due_ns_ = time_ns + std::min(kBudgetDivisor * cost_ns, (time_ns - start_ns_) / 4);
}

}  // namespace perfwrap::agent
