// Hardware counters, attached from outside to each thread that proves busy: through PAPI, or where
// that does not know the processor, through the kernel alone.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/file.h"
#include "base/text.h"
#include "preload/agent/output.h"

namespace perfwrap::agent {

// Why `list`, as given to --counters, cannot be used. Nothing if it can, or if this machine cannot
// tell: a login node without counters says nothing about the compute nodes.
std::optional<std::string> check_counter_names(const std::string& list);

class Counters {
 public:
  // An empty list stands for cycles, instructions and cache misses, and "none" for no counters.
  Counters(Output& output, std::string list) : output_(output), list_(std::move(list)) {}
  Counters(const Counters&) = delete;
  Counters& operator=(const Counters&) = delete;
  ~Counters();

  // Starts counting for the thread, once it has used enough CPU time to be worth it.
  void consider(int64_t thread, int tid, int64_t cpu_ns);
  void sample(int64_t thread, int64_t time_ns, int64_t cpu_ns);
  // Takes a last sample. The counts outlive the thread.
  void close(int64_t thread, int64_t time_ns, int64_t cpu_ns);

  [[nodiscard]] int64_t uncounted_threads() const { return uncounted_threads_; }

 private:
  struct Attachment {
    int event_set = -1;       // PAPI's
    std::vector<File> files;  // or else the kernel's, one for each event
    int64_t first_cpu_ns = 0, last_cpu_ns = 0;

    [[nodiscard]] bool counts() const { return event_set >= 0 || !files.empty(); }
  };

  Output& output_;
  std::string list_;
  std::optional<Strings> events_;  // chosen at the first busy thread
  std::map<int64_t, Attachment> attachments_;
  int64_t uncounted_threads_ = 0;
  bool uses_papi_ = true;
};

}  // namespace perfwrap::agent
