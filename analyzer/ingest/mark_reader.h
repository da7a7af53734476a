// Collects the job's marks, from calls and from lines of text. Those that make no sense are
// counted, and the first is quoted.
#pragma once

#include <tuple>

#include "analyzer/ingest/merge.h"

namespace perfwrap::ingest {

struct MarkText {
  journal::MarkKind kind = journal::MarkKind::Step;
  double amount = 0;
  std::string name;
  std::optional<int64_t> pid;
};

// "[@PID] step [AMOUNT]", "... work AMOUNT", "... begin NAME" or "... end NAME".
std::optional<MarkText> parse_mark_line(std::string_view line);

class MarkReader {
 public:
  explicit MarkReader(Recording& recording) : recording_(recording) {}

  void add(const SpoolFile& file, const Merged& merged);
  // Once all files are in.
  void finish();

 private:
  // False if it makes no sense.
  bool keep(Mark mark, const std::string& name);
  [[nodiscard]] int process_with(int node, int64_t pid, int64_t time_ns) const;

  Recording& recording_;
  std::map<std::tuple<int, int64_t, int64_t>, spool::MarkLine> lines_;  // by node, file and offset
  std::map<std::string, int> names_;
  int64_t bad_calls_ = 0;
};

}  // namespace perfwrap::ingest
