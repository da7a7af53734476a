// Reads another process's memory without stopping it. Nothing in there can be trusted: it changes
// while it is read, and a pointer may lead anywhere.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace perfwrap::agent {

// A read's errno in words, with the remedy. Empty if the process has ended, or has no such address.
std::string why_reading_is_forbidden(int error);

class RemoteMemory {
 public:
  // Keeps the last few pages that it read, so make a new one for each look.
  explicit RemoteMemory(int pid) : pid_(pid) {}

  // Reads in one call what an earlier look has used, which is cheaper and nearer to one moment.
  void prefetch(const std::vector<uint64_t>& pieces);
  [[nodiscard]] std::vector<uint64_t> used_pieces() const;

  // 0 if it cannot be read, and failed() is then set.
  template <class T>
  T read(uint64_t address) {
    T value{};
    copy(address, reinterpret_cast<char*>(&value), sizeof(value));
    return value;
  }
  uint64_t pointer(uint64_t address) { return read<uint64_t>(address); }
  std::string bytes(uint64_t address, size_t size);
  // Up to its NUL, or `most` bytes.
  std::string text(uint64_t address, size_t most);

  [[nodiscard]] bool failed() const { return error_ != 0; }
  [[nodiscard]] int error() const { return error_; }

 private:
  // A part of a page costs half as much as all of it, and holds several of CPython's frames.
  static constexpr size_t kPieceBytes = 1024;
  static constexpr size_t kPieces = 16;

  void copy(uint64_t address, char* to, size_t size);

  int pid_;
  int error_ = 0;
  std::array<uint64_t, kPieces> starts_{};  // nothing is mapped at 0
  std::array<bool, kPieces> is_used_{};
  size_t next_piece_ = 0;
  std::array<std::array<char, kPieceBytes>, kPieces> pieces_;
};

}  // namespace perfwrap::agent
