#include "preload/agent/proc.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/clock.h"

namespace perfwrap::agent {
namespace {

// Descriptors above this are not kept, so that a job with many threads leaves some for other uses.
int highest_kept_fd() {
  constexpr rlim_t kReserve = 128;
  static const int highest = [] {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1 << 20) * 3 / 4) - int{kReserve};
  }();
  return highest;
}

// Fields that are not numbers, or too large, stay 0.
template <size_t Count>
size_t parse_fields(std::string_view text, std::array<int64_t, Count>& fields) {
  size_t count = 0;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at < end && count < Count; ++count) {
    at = std::from_chars(at, end, fields[count]).ptr;
    while (at < end && *at++ != ' ') {
    }
  }
  return count;
}

}  // namespace

std::string_view ProcFile::read() {
  static std::vector<char> buffer(4096);
  if (!file_) file_ = File(path_, O_RDONLY);
  ssize_t size = 0;
  while ((size = pread(file_.fd(), buffer.data(), buffer.size(), 0)) ==
         static_cast<ssize_t>(buffer.size())) {
    buffer.resize(2 * buffer.size());
  }
  if (file_.fd() > highest_kept_fd()) file_ = File();
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<SchedStat> parse_schedstat(std::string_view text) {
  std::array<int64_t, 3> field{};
  if (parse_fields(text, field) < field.size()) return std::nullopt;
  return SchedStat{field[0], field[1], field[2]};
}

std::optional<Stat> parse_stat(std::string_view text) {
  // The name may itself hold spaces and parentheses.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open == std::string_view::npos || close == std::string_view::npos || close < open ||
      close + 2 >= text.size()) {
    return std::nullopt;
  }
  constexpr size_t kLeastFields = 37;
  std::array<int64_t, 50> fields{};
  if (parse_fields(text.substr(close + 2), fields) < kLeastFields) return std::nullopt;
  const auto field = [&](size_t number) { return fields[number - 3]; };  // as proc(5) counts
  static const int64_t page_bytes = sysconf(_SC_PAGESIZE);
  return Stat{.name = std::string(text.substr(open + 1, close - open - 1)),
              .state = text[close + 2],
              .parent_pid = static_cast<int>(field(4)),
              .threads = static_cast<int>(field(20)),
              .last_cpu = static_cast<int>(field(39)),
              .user_ns = field(14) * clock_tick_ns(),
              .kernel_ns = field(15) * clock_tick_ns(),
              .children_cpu_ns = (field(16) + field(17)) * clock_tick_ns(),
              .start_boot_ns = field(22) * clock_tick_ns(),
              .memory_bytes = field(24) * page_bytes,
              .major_faults = field(12),
              .minor_faults = field(10),
              .exit_code = static_cast<int>(field(52))};
}

std::optional<Stat> read_stat(int pid) {
  return parse_stat(ProcFile(proc_path(pid, "stat")).read());
}

std::optional<spool::ThreadIo> parse_io(std::string_view text) {
  const auto read = line_number(text, "rchar:");
  if (!read) return std::nullopt;
  return spool::ThreadIo{0,
                         *read,
                         line_number(text, "wchar:").value_or(0),
                         line_number(text, "read_bytes:").value_or(0),
                         line_number(text, "write_bytes:").value_or(0),
                         line_number(text, "syscw:").value_or(0)};
}

namespace {

uint64_t after_0x(std::string_view word) {
  word.remove_prefix(word.find('x') + 1);
  uint64_t value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value, 16);
  return value;
}

}  // namespace

std::optional<BlockedAt> parse_blocked_at(std::string_view text) {
  const auto words = split(text, ' ');
  if (words.size() < 3) return std::nullopt;
  // After a system call, the address is that of the next instruction.
  const bool in_system_call = words.size() > 3;
  return BlockedAt{after_0x(words[words.size() - 2]),
                   after_0x(words.back()) - (in_system_call ? 1 : 0), in_system_call};
}

std::optional<SystemCall> parse_system_call(std::string_view text) {
  const auto words = split(text, ' ');
  const auto number = words.size() > 3 ? parse_integer(words[0]) : std::nullopt;
  if (!number) return std::nullopt;  // it runs again, or is in a page fault
  SystemCall call{*number};
  for (size_t i = 0; i < call.arguments.size(); ++i) call.arguments[i] = after_0x(words[i + 1]);
  return call;
}

// The first line is "some avg10=... total=µs".
int64_t parse_stall_ns(std::string_view pressure) {
  const std::string_view line = pressure.substr(0, pressure.find('\n'));
  const auto total_us = parse_integer(line.substr(line.rfind('=') + 1));
  return total_us ? *total_us * 1000 : -1;
}

std::vector<int> list_ids(const std::string& folder) {
  std::vector<int> ids;
  for (const std::string& name : list_folder(folder)) {
    if (const auto id = parse_integer(name)) ids.push_back(static_cast<int>(*id));
  }
  std::ranges::sort(ids);
  return ids;
}

std::string proc_path(int pid, std::string_view file) {
  return "/proc/" + std::to_string(pid) + "/" + std::string(file);
}

std::string task_path(int pid, int tid, std::string_view file) {
  return proc_path(pid, "task/" + std::to_string(tid) + "/" + std::string(file));
}

Strings read_proc_strings(int pid, std::string_view file) {
  return split_at_nuls(read_file(proc_path(pid, file)).value_or(""));
}

int inner_id(const std::string& status_path) {
  const std::string status = read_file(status_path).value_or("");
  const std::string_view ids = line_value(status, "NSpid:").value_or("");
  return static_cast<int>(parse_integer(ids.substr(ids.rfind('\t') + 1)).value_or(0));
}

int64_t clock_tick_ns() {
  static const int64_t tick_ns = kSecond / sysconf(_SC_CLK_TCK);
  return tick_ns;
}

}  // namespace perfwrap::agent
