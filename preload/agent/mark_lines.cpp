#include "preload/agent/mark_lines.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/file.h"
#include "privacy/harmless.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kLongestLine = 200, kMostWaitingLines = 16384;
// What was read this far back is given back to tmpfs. Another agent of the node may lag behind.
constexpr int64_t kKeptBytes = 1 << 20;

}  // namespace

class MarkLines::Reader {
 public:
  Reader(File file, int64_t inode) : file_(std::move(file)), line_{.file = inode} {}

  void read() {
    const int64_t now = now_ns();
    const std::lock_guard lock(mutex_);
    struct stat info {};
    if (fstat(file_.fd(), &info) != 0) return;
    if (info.st_size < offset_) {  // someone wrote with > instead of >>
      offset_ = freed_ = 0;
      line_ = {.file = -std::abs(line_.file) - 1};
    }
    std::array<char, 4096> buffer;
    while (offset_ < info.st_size) {
      const ssize_t size = pread(file_.fd(), buffer.data(), buffer.size(), offset_);
      if (size <= 0) break;
      for (ssize_t i = 0; i < size; ++i) take(buffer[i], now);
    }
    if (offset_ - freed_ > 2 * kKeptBytes) {
      freed_ = offset_ - kKeptBytes;
      fallocate(file_.fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, freed_);
    }
  }

  std::vector<spool::MarkLine> take_lines(bool last) {
    read();
    const std::lock_guard lock(mutex_);
    if (last) take('\n', now_ns());
    return std::exchange(lines_, {});
  }

  [[nodiscard]] int fd() const { return file_.fd(); }

  std::atomic<int64_t> dropped = 0;

 private:
  void take(char next, int64_t time_ns) {
    if (line_.text.empty()) line_.offset = offset_;
    ++offset_;
    if (next != '\n' && next != '\r') {
      if (next != 0 && line_.text.size() < kLongestLine) line_.text += next;
    } else if (!line_.text.empty()) {
      line_.time_ns = time_ns;
      if (lines_.size() < kMostWaitingLines) {
        lines_.push_back(line_);
      } else {
        ++dropped;
      }
      line_.text.clear();
    }
  }

  std::mutex mutex_;
  File file_;
  int64_t offset_ = 0, freed_ = 0;
  spool::MarkLine line_;
  std::vector<spool::MarkLine> lines_;
};

MarkLines::MarkLines(Output& output, std::string path) : output_(output), path_(std::move(path)) {
  struct stat info {};
  // Another agent may remove the file between our opening and locking it.
  for (int attempt = 0; attempt < 3 && !reader_; ++attempt) {
    File file(path_, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK);
    if (!file || fstat(file.fd(), &info) != 0 || info.st_uid != geteuid() || !S_ISREG(info.st_mode))
      return;
    fchmod(file.fd(), S_IRUSR | S_IWUSR);
    if (flock(file.fd(), LOCK_SH) != 0 || fstat(file.fd(), &info) != 0 || info.st_nlink == 0)
      continue;
    reader_ = std::make_shared<Reader>(std::move(file), info.st_ino);
  }
  if (!reader_) return;
  // Without inotify, lines get the time of the agent's next look.
  std::thread([reader = reader_, path = path_] {
    const File watch(inotify_init1(IN_CLOEXEC));
    if (!watch || inotify_add_watch(watch.fd(), path.c_str(), IN_MODIFY | IN_DONT_FOLLOW) < 0)
      return;
    std::array<char, 1024> events;
    do {
      reader->read();
    } while (TEMP_FAILURE_RETRY(::read(watch.fd(), events.data(), events.size())) > 0);
  }).detach();
}

void MarkLines::write(bool last) {
  const bool keep = output_.has_room();
  if (!reader_) return;
  for (spool::MarkLine& line : reader_->take_lines(last)) {
    line.text = harmless_mark_line(line.text);
    if (keep) output_.add(line);
    dropped_ += keep ? 0 : 1;
  }
  dropped_ += reader_->dropped.exchange(0);
}

void MarkLines::finish() {
  if (!reader_) return;
  const bool is_last = flock(reader_->fd(), LOCK_EX | LOCK_NB) == 0;
  if (is_last) unlink(path_.c_str());
  write(is_last);
  reader_.reset();
}

}  // namespace perfwrap::agent
