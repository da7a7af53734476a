#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace perfwrap {

// An open descriptor, closed on exec.
class File {
 public:
  File() = default;
  // A file that this creates is private to its owner. On failure errno says why.
  File(const std::string& path, int flags);
  explicit File(int fd) : fd_(fd) {}
  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~File();

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] bool write(std::string_view bytes) const;
  // For a writer that needs to know whether it worked.
  [[nodiscard]] bool close();

 private:
  int fd_ = -1;
};

// A whole file mapped into memory. Empty if that failed.
class Mapping {
 public:
  Mapping() = default;
  Mapping(const File& file, bool writable);
  Mapping(Mapping&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Mapping();

  [[nodiscard]] void* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] std::string_view bytes() const { return {static_cast<char*>(data_), size_}; }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

std::optional<std::string> read_file(const std::string& path);
// The names in a folder, sorted, without "." and "..". None if it cannot be read.
Strings list_folder(const std::string& path);
// Where a symbolic link points; empty if it is none.
std::string read_link(const std::string& path);
bool path_exists(const std::string& path);
std::string host_name();

}  // namespace perfwrap
