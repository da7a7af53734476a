#include "base/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

namespace perfwrap {

File::File(const std::string& path, int flags) : fd_(open(path.c_str(), flags | O_CLOEXEC, 0600)) {}

File::~File() {
  if (fd_ >= 0) ::close(fd_);
}

bool File::close() {
  return ::close(std::exchange(fd_, -1)) == 0;
}

bool File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd_, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    bytes.remove_prefix(written);
  }
  return true;
}

Mapping::Mapping(const File& file, bool writable) {
  struct stat info {};
  if (fstat(file.fd(), &info) != 0 || info.st_size == 0) return;
  const int protection = writable ? PROT_READ | PROT_WRITE : PROT_READ;
  void* data = mmap(nullptr, info.st_size, protection, MAP_SHARED, file.fd(), 0);
  if (data == MAP_FAILED) return;
  data_ = data;
  size_ = info.st_size;
}

Mapping::~Mapping() {
  if (data_ != nullptr) munmap(data_, size_);
}

std::optional<std::string> read_file(const std::string& path) {
  const File file(path, O_RDONLY);
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 8192> buffer;
  for (;;) {
    const ssize_t size = read(file.fd(), buffer.data(), buffer.size());
    if (size == 0) return text;
    if (size < 0 && errno != EINTR) return std::nullopt;
    if (size > 0) text.append(buffer.data(), size);
  }
}

Strings list_folder(const std::string& path) {
  Strings names;
  const auto close_folder = [](DIR* open) { closedir(open); };
  const std::unique_ptr<DIR, decltype(close_folder)> folder(opendir(path.c_str()), close_folder);
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return size > 0 ? std::string(target.data(), size) : std::string();
}

bool path_exists(const std::string& path) {
  return access(path.c_str(), F_OK) == 0;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace perfwrap
