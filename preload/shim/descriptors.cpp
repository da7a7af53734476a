// Also wraps the calls that make and close descriptors, which outdate the answers.
#include "preload/shim/descriptors.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <cstdio>

#include "preload/shim/guarded.h"
#include "preload/shim/next.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

// glibc opens and closes descriptors without passing any wrapper, so an answer expires. That for a
// file outlasts close() for a few calls: a program that opens file after file asks rarely.
constexpr int32_t kUsesOfAnswer = 1024, kUsesAfterClose = 16;

void remember(int fd, uint64_t channel, int32_t uses) {
  Known& entry = known_of(fd);
  entry.channel.store(channel, std::memory_order_relaxed);
  entry.fd.store(fd, std::memory_order_relaxed);
  entry.uses_left.store(uses, std::memory_order_relaxed);
}

int forget(int fd) {
  if (fd >= 0 && known_of(fd).uses_left != 0) known_of(fd).uses_left = 0;
  return fd;
}

void note_closing(int fd) {
  Known& entry = known_of(fd);
  if (entry.channel != 0) {
    remember(fd, 0, 0);
  } else if (entry.uses_left > kUsesAfterClose) {
    entry.uses_left = kUsesAfterClose;
  }
}

// The lowest bit tells the two directions apart.
uint64_t socket_channel(Medium medium, uint64_t connection, bool side) {
  return waits::make_channel(medium, connection << 1 | (side ? 1 : 0));
}

union Address {
  sockaddr_in v4;
  sockaddr_in6 v6;
  sockaddr_un local;
};

// One end may see an IPv4 address where the other sees it inside an IPv6 one.
uint64_t end_of(const Address& address) {
  const bool is_v4 = address.v4.sin_family == AF_INET;
  const uint32_t host = is_v4 ? address.v4.sin_addr.s_addr : address.v6.sin6_addr.s6_addr32[3];
  return uint64_t{host} << 16 | address.v4.sin_port;
}

std::atomic<uint64_t>& pair_of(waits::Log& log, uint32_t inode) {
  return log.socket_pairs[inode % log.socket_pairs.size()];
}

uint64_t describe_socket(waits::Log& log, int fd, uint32_t inode) {
  Address own{};
  Address peer{};
  socklen_t own_size = sizeof(own);
  socklen_t peer_size = sizeof(peer);
  if (system_call(SYS_getsockname, fd, &own, &own_size) != 0 ||
      system_call(SYS_getpeername, fd, &peer, &peer_size) != 0)
    return 0;
  if (own.v4.sin_family == AF_INET || own.v4.sin_family == AF_INET6) {
    const std::array ends{std::min(end_of(own), end_of(peer)), std::max(end_of(own), end_of(peer))};
    return socket_channel(ends[0] >> 16 == ends[1] >> 16 ? Medium::LocalSocket : Medium::Tcp,
                          hash_of(1, ends.data(), sizeof(ends)), end_of(own) == ends[0]);
  }
  if (own.local.sun_family != AF_UNIX) return 0;
  if (const uint64_t pair = pair_of(log, inode); pair >> 32 == inode) {
    const auto other = static_cast<uint32_t>(pair);
    return socket_channel(Medium::LocalSocket, std::min(inode, other), inode < other);
  }
  // Both ends know the server's name and the client's pid.
  const bool is_server = own_size > sizeof(sa_family_t);
  ucred client{.pid = own_pid()};
  socklen_t size = sizeof(client);
  if (is_server) system_call(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &client, &size);
  const size_t name_size = std::min<size_t>(is_server ? own_size : peer_size, sizeof(Address));
  return socket_channel(Medium::LocalSocket,
                        hash_of(client.pid, is_server ? &own : &peer, name_size), is_server);
}

// fstat would make a network file system write a file's pages back.
bool can_seek(int fd) {
  const Permit permit;
  return !permit || system_call(SYS_lseek, fd, 0, SEEK_CUR) != -ESPIPE;
}

constinit Next<int(int)> next_close{"close"}, next_dup{"dup"};
constinit Next<int(int, int)> next_dup2{"dup2"}, next_eventfd{"eventfd"};
constinit Next<int(int, int, int)> next_dup3{"dup3"}, next_socket{"socket"};
constinit Next<int(int*)> next_pipe{"pipe"};
constinit Next<int(int*, int)> next_pipe2{"pipe2"};
constinit Next<int(int, int, int, int*)> next_socketpair{"socketpair"};
constinit Next<int(int, sockaddr*, socklen_t*)> next_accept{"accept"};
constinit Next<int(int, sockaddr*, socklen_t*, int)> next_accept4{"accept4"};
constinit Next<FILE*(const char*, const char*)> next_popen{"popen"};
constinit Next<int(FILE*)> next_fclose{"fclose"}, next_pclose{"pclose"};

int forget_both(int result, const int* ends) {
  if (result == 0) {
    forget(ends[0]);
    forget(ends[1]);
  }
  return result;
}

// To the analysis, a connection is like a descriptor that has become ready.
template <class Accept>
int timed_accept(Accept accept) {
  if (!notes_waits()) return forget(accept());
  const TimedCall call;
  const int fd = accept();
  if (fd >= 0) call.end(Call::Poll);
  return forget(fd);
}

}  // namespace

void forget_descriptor(int fd) {
  forget(fd);
}

void describe_descriptor(int fd) {
  remember(fd, 0, kUsesOfAnswer);
  if (can_seek(fd)) return;
  guarded([fd] {
    struct stat info {};
    waits::Log* log = wait_log();
    if (log == nullptr || system_call(SYS_fstat, fd, &info) != 0) return;
    if (S_ISFIFO(info.st_mode))
      known_of(fd).channel = waits::make_channel(Medium::Pipe, info.st_ino ^ info.st_dev << 40);
    if (S_ISSOCK(info.st_mode)) known_of(fd).channel = describe_socket(*log, fd, info.st_ino);
  });
}

PW_EXPORT int close(int fd) {
  note_closing(fd);
  return next_close.get()(fd);
}

// A stream in memory has no descriptor, and forgetting the wrong one only costs a question.
PW_EXPORT int fclose(FILE* stream) {
  if (stream->_fileno >= 0) note_closing(stream->_fileno);
  return next_fclose.get()(stream);
}

PW_EXPORT int dup(int fd) noexcept {
  return forget(next_dup.get()(fd));
}

PW_EXPORT int dup2(int fd, int copy) noexcept {
  return forget(next_dup2.get()(fd, copy));
}

PW_EXPORT int dup3(int fd, int copy, int flags) noexcept {
  return forget(next_dup3.get()(fd, copy, flags));
}

PW_EXPORT int pipe(int ends[2]) noexcept {  // NOLINT(modernize-avoid-c-arrays)
  return forget_both(next_pipe.get()(ends), ends);
}

PW_EXPORT int pipe2(int ends[2], int flags) noexcept {  // NOLINT(modernize-avoid-c-arrays)
  return forget_both(next_pipe2.get()(ends, flags), ends);
}

PW_EXPORT FILE* popen(const char* command, const char* mode) {
  FILE* stream = next_popen.get()(command, mode);
  if (stream != nullptr) forget(stream->_fileno);
  return stream;
}

PW_EXPORT int pclose(FILE* stream) {
  note_closing(stream->_fileno);
  if (!notes_waits()) return next_pclose.get()(stream);
  // Only glibc knows which child it waits for.
  const TimedCall call;
  const int status = next_pclose.get()(stream);
  call.end(Call::Reap);
  return status;
}

PW_EXPORT int socket(int family, int type, int protocol) noexcept {
  return forget(next_socket.get()(family, type, protocol));
}

// NOLINTNEXTLINE(modernize-avoid-c-arrays)
PW_EXPORT int socketpair(int family, int type, int protocol, int ends[2]) noexcept {
  const int result = forget_both(next_socketpair.get()(family, type, protocol, ends), ends);
  if (result != 0 || wait_log() == nullptr) return result;
  guarded([ends] {
    struct stat first {};
    struct stat second {};
    waits::Log* log = wait_log();
    if (log == nullptr || system_call(SYS_fstat, ends[0], &first) != 0 ||
        system_call(SYS_fstat, ends[1], &second) != 0)
      return;
    pair_of(*log, first.st_ino) = first.st_ino << 32 | static_cast<uint32_t>(second.st_ino);
    pair_of(*log, second.st_ino) = second.st_ino << 32 | static_cast<uint32_t>(first.st_ino);
  });
  return result;
}

// The kernel gives all of them one inode, so each is told by when it was made.
PW_EXPORT int eventfd(int value, int flags) noexcept {
  const int fd = next_eventfd.get()(value, flags);
  if (fd >= 0 && wait_log() != nullptr)
    remember(fd, waits::make_channel(Medium::Event, mpi::read_ticks()), INT32_MAX);
  return fd;
}

PW_EXPORT int accept(int fd, sockaddr* address, socklen_t* size) {
  return timed_accept([=] { return next_accept.get()(fd, address, size); });
}

PW_EXPORT int accept4(int fd, sockaddr* address, socklen_t* size, int flags) {
  return timed_accept([=] { return next_accept4.get()(fd, address, size, flags); });
}

}  // namespace perfwrap::shim
