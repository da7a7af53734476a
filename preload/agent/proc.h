// Reading and parsing the files under /proc that describe a task. None of them needs privileges.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "schemas/spool.h"

namespace perfwrap::agent {

// A small file that is read again and again. Keeping it open saves 8 µs a read, and ties it to the
// task that had the id when it was first read.
class ProcFile {
 public:
  ProcFile() = default;
  explicit ProcFile(std::string path) : path_(std::move(path)) {}

  // Empty if the file is gone. Valid until the next read of any ProcFile.
  std::string_view read();

 private:
  std::string path_;
  File file_;
};

struct SchedStat {
  int64_t cpu_ns = 0, queue_ns = 0, slices = 0;
};
std::optional<SchedStat> parse_schedstat(std::string_view text);

struct Stat {
  std::string name;
  char state = '?';
  int parent_pid = 0, threads = 0, last_cpu = -1;
  int64_t user_ns = 0, kernel_ns = 0, children_cpu_ns = 0;
  int64_t start_boot_ns = 0, memory_bytes = 0, major_faults = 0, minor_faults = 0;
  int exit_code = 0;  // of a zombie, as wait() gives it
};
std::optional<Stat> parse_stat(std::string_view text);
std::optional<Stat> read_stat(int pid);

std::optional<spool::ThreadIo> parse_io(std::string_view text);

// What a blocked thread asked the kernel for. Reading it takes the right to trace the thread.
struct SystemCall {
  int64_t number = 0;
  std::array<uint64_t, 2> arguments{};
};
std::optional<SystemCall> parse_system_call(std::string_view text);

// From the same file. Nothing if the thread runs again.
struct BlockedAt {
  uint64_t stack_pointer = 0, address = 0;
  bool in_system_call = false;  // `address` is then the last byte of its instruction
};
std::optional<BlockedAt> parse_blocked_at(std::string_view text);

// From a pressure file: for how long at least one task was held up, or -1.
int64_t parse_stall_ns(std::string_view pressure);

// The entries of a folder that are numbers, ascending.
std::vector<int> list_ids(const std::string& folder);
std::string proc_path(int pid, std::string_view file);
std::string task_path(int pid, int tid, std::string_view file);
// Of "cmdline" or "environ". None if it cannot be read.
Strings read_proc_strings(int pid, std::string_view file);

// The task's id in its own pid namespace.
int inner_id(const std::string& status_path);

int64_t clock_tick_ns();

}  // namespace perfwrap::agent
