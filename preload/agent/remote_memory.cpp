#include "preload/agent/remote_memory.h"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "base/file.h"

namespace perfwrap::agent {
namespace {

void* as_pointer(uint64_t address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): not ours
}

}  // namespace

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

void RemoteMemory::prefetch(const std::vector<uint64_t>& pieces) {
  const size_t count = std::min(pieces.size(), kPieces);
  std::array<iovec, kPieces> there{};
  size_t runs = 0;
  for (size_t i = 0; i < count; ++i) {
    if (i == 0 || pieces[i] != pieces[i - 1] + kPieceBytes)
      there[runs++].iov_base = as_pointer(pieces[i]);
    there[runs - 1].iov_len += kPieceBytes;
  }
  const iovec here{pieces_.data(), count * kPieceBytes};
  const ssize_t got = count > 0 ? process_vm_readv(pid_, &here, 1, there.data(), runs, 0) : 0;
  next_piece_ = std::max<ssize_t>(got, 0) / kPieceBytes;
  std::copy_n(pieces.begin(), next_piece_, starts_.begin());
}

std::vector<uint64_t> RemoteMemory::used_pieces() const {
  std::vector<uint64_t> pieces;
  pieces.reserve(kPieces);
  for (size_t i = 0; i < kPieces; ++i) {
    if (is_used_[i]) pieces.push_back(starts_[i]);
  }
  std::ranges::sort(pieces);
  return pieces;
}

void RemoteMemory::copy(uint64_t address, char* to, size_t size) {
  while (size > 0 && !failed()) {
    const uint64_t start = address - address % kPieceBytes;
    size_t piece = std::ranges::find(starts_, start) - starts_.begin();
    if (piece == kPieces || start == 0) {
      piece = next_piece_++ % kPieces;
      const iovec here{pieces_[piece].data(), kPieceBytes};
      const iovec there{as_pointer(start), kPieceBytes};
      if (const ssize_t got = process_vm_readv(pid_, &here, 1, &there, 1, 0); got != kPieceBytes) {
        error_ = got < 0 ? errno : EFAULT;
        return;
      }
      starts_[piece] = start;
    }
    is_used_[piece] = true;
    const size_t part = std::min<size_t>(size, start + kPieceBytes - address);
    memcpy(to, &pieces_[piece][address - start], part);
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
