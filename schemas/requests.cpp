#include "schemas/requests.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace perfwrap::requests {
namespace {

constexpr size_t kBeatBytes = 20, kMostBytes = 16 << 20;
constexpr std::string_view kEnd = "end";

bool write_at(const File& file, std::string_view text, off_t offset) {
  // Other nodes see it only once it has reached the file server.
  return pwrite(file.fd(), text.data(), text.size(), offset) == std::ssize(text) &&
         fdatasync(file.fd()) == 0;
}

std::optional<Order> parse_order(std::string_view text) {
  const std::vector<std::string_view> lines = lines_of(text);
  const auto head = lines.empty() ? lines : split(lines[0], ' ');
  if (head.size() != 3) return std::nullopt;
  const auto state = parse_integer(head[1]).value_or(-1);
  if (state < 0 || state > static_cast<int>(State::Kept)) return std::nullopt;
  Order order{parse_integer(head[0]).value_or(0), static_cast<State>(state),
              parse_integer(head[2]).value_or(0)};
  for (const std::string_view line : std::span(lines).subspan(1)) {
    if (line == kEnd) return order;
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() != 3) break;
    order.changes.push_back(
        {std::string(words[0]), CpuSet::parse(words[1]), CpuSet::parse(words[2])});
  }
  return std::nullopt;
}

}  // namespace

File open(const std::string& run_folder, int flags) {
  File file(run_folder + "/" + kFile, flags | O_NOFOLLOW | O_NONBLOCK);
  struct stat info {};
  if (!file || fstat(file.fd(), &info) != 0) return {};
  if (S_ISREG(info.st_mode) && info.st_uid == geteuid() && info.st_nlink == 1 &&
      (info.st_mode & (S_IWGRP | S_IWOTH)) == 0)
    return file;
  file = {};
  errno = EPERM;
  return {};
}

Requests read(const File& file) {
  std::string text(std::clamp<off_t>(lseek(file.fd(), 0, SEEK_END), 0, kMostBytes), '\0');
  text.resize(std::max<ssize_t>(pread(file.fd(), text.data(), text.size(), 0), 0));
  if (text.size() < kBeatBytes) return {};
  return {parse_integer(trim(text.substr(0, kBeatBytes))).value_or(0),
          parse_order(std::string_view(text).substr(kBeatBytes))};
}

bool write_beat(const File& file) {
  std::string line = std::to_string(now_ns(CLOCK_REALTIME));
  line.resize(kBeatBytes - 1, ' ');
  return write_at(file, line + "\n", 0);
}

bool write(const File& file, const Order& order) {
  std::string text = std::to_string(order.number) + " " +
                     std::to_string(static_cast<int>(order.state)) + " " +
                     std::to_string(order.beat) + "\n";
  for (const MaskChange& each : order.changes)
    text += each.host + " " + each.from.text() + " " + each.to.text() + "\n";
  return write_at(file, text.append(kEnd) + "\n", kBeatBytes);
}

}  // namespace perfwrap::requests
