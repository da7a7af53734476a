#include "preload/agent/remote_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/file.h"

namespace perfwrap::agent {

std::string why_reading_is_forbidden(int error) {
  if (error == 0 || error == ESRCH || error == EFAULT) return "";
  const auto yama = parse_integer(read_file("/proc/sys/kernel/yama/ptrace_scope").value_or(""));
  if (error == EPERM && yama > 1) {
    return "kernel.yama.ptrace_scope is " + std::to_string(*yama) +
           "; an administrator can set it to 1";
  }
  if (error == EPERM && yama == 1) {
    return "Yama forbids reading a process that did not load perfwrap, or that names another "
           "debugger; an administrator can set kernel.yama.ptrace_scope to 0";
  }
  return "process_vm_readv is forbidden here; a container needs the capability SYS_PTRACE";
}

void RemoteMemory::copy(uint64_t address, char* to, size_t size) {
  while (size > 0 && !failed()) {
    const uint64_t start = address - address % kPieceBytes;
    auto* piece = std::ranges::find(pieces_, start, &Piece::address);
    if (piece == pieces_.end()) {
      piece = &pieces_[next_piece_++ % pieces_.size()];
      const iovec here{piece->data.data(), kPieceBytes};
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's
      const iovec there{reinterpret_cast<void*>(start), kPieceBytes};
      if (const ssize_t got = process_vm_readv(pid_, &here, 1, &there, 1, 0); got != kPieceBytes) {
        error_ = got < 0 ? errno : EFAULT;
        return;
      }
      piece->address = start;
    }
    const size_t part = std::min<size_t>(size, start + kPieceBytes - address);
    memcpy(to, &piece->data[address - start], part);
    address += part;
    to += part;
    size -= part;
  }
}

std::string RemoteMemory::bytes(uint64_t address, size_t size) {
  std::string result(size, 0);
  copy(address, result.data(), size);
  return result;
}

std::string RemoteMemory::text(uint64_t address, size_t most) {
  std::string result;
  for (char next = 0; result.size() < most && (next = read<char>(address++)) != 0;) result += next;
  return result;
}

}  // namespace perfwrap::agent
