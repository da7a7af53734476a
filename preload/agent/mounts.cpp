#include "preload/agent/mounts.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/clock.h"
#include "preload/agent/remote_memory.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kLongestPath = 1024, kMostFilesListed = 64, kMostGuesses = 4096;

bool is_any(int64_t number, std::initializer_list<int64_t> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}

std::string open_file(int pid, uint64_t descriptor) {
  const auto fd = static_cast<int32_t>(descriptor);
  return read_link(proc_path(pid, fd == AT_FDCWD ? "cwd" : "fd/" + std::to_string(fd)));
}

std::string named_file(int pid, uint64_t folder, uint64_t address) {
  const std::string name = RemoteMemory(pid).text(address, kLongestPath);
  return name.starts_with('/') ? name : open_file(pid, folder) + "/" + name;
}

// Empty for a call that names no file, such as a page fault.
std::string file_of(int pid, const SystemCall& call) {
  if (is_any(call.number, {SYS_read, SYS_write, SYS_pread64, SYS_pwrite64, SYS_readv, SYS_writev,
                           SYS_preadv, SYS_pwritev, SYS_fsync, SYS_fdatasync, SYS_ftruncate,
                           SYS_fallocate, SYS_fstat, SYS_getdents64, SYS_lseek, SYS_sendfile})) {
    return open_file(pid, call.arguments[0]);
  }
  if (is_any(call.number, {SYS_openat, SYS_newfstatat, SYS_unlinkat, SYS_mkdirat, SYS_renameat,
                           SYS_faccessat, SYS_readlinkat})) {
    return named_file(pid, call.arguments[0], call.arguments[1]);
  }
#ifdef SYS_open
  if (is_any(call.number,
             {SYS_open, SYS_stat, SYS_lstat, SYS_unlink, SYS_mkdir, SYS_rename, SYS_access})) {
    return named_file(pid, AT_FDCWD, call.arguments[0]);
  }
#endif
  return "";
}

bool is_storage(const spool::Mount* mount) {
  constexpr std::array<std::string_view, 7> kInMemory = {"tmpfs", "devtmpfs", "devpts", "proc",
                                                         "sysfs", "cgroup",   "cgroup2"};
  return mount != nullptr && std::ranges::find(kInMemory, mount->type) == kInMemory.end();
}

}  // namespace

std::string mountinfo_path(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 3 < text.size()) {
      plain +=
          static_cast<char>((text[i + 1] & 3) << 6 | (text[i + 2] & 7) << 3 | (text[i + 3] & 7));
      i += 3;
    } else {
      plain += text[i];
    }
  }
  return plain;
}

std::vector<spool::Mount> parse_mounts(std::string_view mountinfo) {
  std::vector<spool::Mount> mounts;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 5 || fields.end() - dash < 3) continue;
    mounts.push_back({0, mountinfo_path(fields[4]), std::string(dash[1]), mountinfo_path(dash[2])});
  }
  return mounts;
}

const spool::Mount* mount_of(const std::vector<spool::Mount>& mounts, std::string_view path) {
  const spool::Mount* best = nullptr;
  for (const spool::Mount& mount : mounts) {
    const std::string& point = mount.point;
    const bool holds = path.starts_with(point) &&
                       (point == "/" || path.size() == point.size() || path[point.size()] == '/');
    // A later mount on the same point hides the earlier.
    if (holds && (best == nullptr || point.size() >= best->point.size())) best = &mount;
  }
  return best;
}

const std::vector<spool::Mount>& Mounts::mounts_of(int pid) {
  const auto [entry, is_new] = by_namespace_.try_emplace(read_link(proc_path(pid, "ns/mnt")));
  if (is_new) entry->second = parse_mounts(read_file(proc_path(pid, "mountinfo")).value_or(""));
  return entry->second;
}

int64_t Mounts::id_of(int pid, const std::string& file, bool exact) {
  const spool::Mount* mount = mount_of(mounts_of(pid), file);
  if (!is_storage(mount)) return 0;
  const auto [entry, is_new] = ids_.try_emplace({mount->point, exact}, ids_.size() + 1);
  if (is_new) {
    output_.add(
        spool::Mount{entry->second, mount->point, mount->type, mount->source, file, exact ? 1 : 0});
  }
  return entry->second;
}

// The file that the process opened last, as far as descriptors tell; else its working folder.
int64_t Mounts::guess(int pid) {
  if (guesses_.size() > kMostGuesses) guesses_.clear();
  Guess& last = guesses_[pid];
  const int64_t now = now_ns();
  if (last.time_ns != 0 && now - last.time_ns < kSecond) return last.mount;
  last = {0, now};
  const std::vector<int> fds = list_ids(proc_path(pid, "fd"));
  for (size_t i = 0; i < std::min(fds.size(), kMostFilesListed) && last.mount == 0; ++i) {
    const int fd = fds[fds.size() - 1 - i];
    if (fd > 2) last.mount = id_of(pid, open_file(pid, fd), false);
  }
  if (last.mount == 0) last.mount = id_of(pid, open_file(pid, AT_FDCWD), false);
  return last.mount;
}

const spool::Mount* Mounts::under_working_folder(int pid) {
  return mount_of(mounts_of(pid), open_file(pid, AT_FDCWD));
}

int64_t Mounts::awaited_by(Thread& thread) {
  const auto call = thread.system_call();
  const std::string file = call ? file_of(thread.pid(), *call) : "";
  return file.starts_with('/') ? id_of(thread.pid(), file, true) : guess(thread.pid());
}

}  // namespace perfwrap::agent
