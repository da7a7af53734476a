#include "preload/agent/stacks/perf_map.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "base/file.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kMostMapEntries = 100'000, kLongestMapLine = 1024;
constexpr int64_t kMostBytesAtOnce = 8 << 20;

std::optional<uint64_t> take_number(std::string_view& line) {
  if (line.starts_with("0x")) line.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), value, 16);
  line.remove_prefix(end - line.data());
  if (error != std::errc() || !line.starts_with(' ')) return std::nullopt;
  line.remove_prefix(1);
  return value;
}

}  // namespace

void PerfMap::read(const std::string& path, int64_t born_epoch_s) {
  const File file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  struct stat info {};
  if (!file || fstat(file.fd(), &info) != 0 || !S_ISREG(info.st_mode) || info.st_uid != geteuid() ||
      info.st_mtime < born_epoch_s)
    return;
  if (info.st_size < read_bytes_) *this = {};  // Java writes it anew each time
  std::string text(std::min(info.st_size - read_bytes_, kMostBytesAtOnce), 0);
  text.resize(std::max<ssize_t>(pread(file.fd(), text.data(), text.size(), read_bytes_), 0));
  const auto used = static_cast<int64_t>(parse(text));
  read_bytes_ += used == 0 && std::ssize(text) == kMostBytesAtOnce ? kMostBytesAtOnce : used;
}

size_t PerfMap::parse(std::string_view text) {
  size_t used = 0;
  for (size_t end = 0; (end = text.find('\n', used)) != std::string_view::npos; used = end + 1) {
    std::string_view line = text.substr(used, std::min(end - used, kLongestMapLine));
    const auto start = take_number(line);
    const auto size = start ? take_number(line) : std::nullopt;
    if (!size || *size == 0 || *start + *size < *start) continue;
    // New code takes the place of code that was thrown away.
    auto first = entries_.lower_bound(*start);
    if (find(*start) != nullptr) first = std::prev(entries_.upper_bound(*start));
    entries_.erase(first, entries_.lower_bound(*start + *size));
    if (entries_.size() < kMostMapEntries)
      entries_[*start] = {*size, catalog::generated_function(trim(line))};
  }
  return used;
}

const catalog::GeneratedFunction* PerfMap::find(uint64_t address) const {
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin()) return nullptr;
  const auto& [start, entry] = *std::prev(after);
  return address - start < entry.size ? &entry.function : nullptr;
}

}  // namespace perfwrap::agent
