// Collects the job's marks, from calls and from lines of text. Those that make no sense are
// counted, and the first is quoted.
#pragma once

#include <set>

#include "analyzer/ingest/mark_folder.h"
#include "analyzer/ingest/merge.h"

namespace perfwrap::ingest {

class MarkReader {
 public:
  explicit MarkReader(Recording& recording) : recording_(recording) {}

  // Takes the file's logs of marks.
  void add(SpoolFile& file, const Merged& merged);
  // Once all files are in. Gives the recording about `most_rows` steps and as many spans, at most.
  void finish(size_t most_rows);

 private:
  struct Log {
    RecordLog records;
    int64_t offset_ns = 0;
  };
  // What one pass over all marks finds beside them.
  struct Tally {
    std::map<std::string, int> names;
    int64_t bad_calls = 0, bad_lines = 0;
    std::string first_bad_line;
    bool was_overwritten = false;
  };

  void replay(MarkFolder& folder);
  void replay_calls(MarkFolder& folder, int thread, const Log& log);
  void replay_lines(MarkFolder& folder, int node, const std::vector<Log>& logs);
  // False if it makes no sense.
  bool keep(MarkFolder& folder, const MarkFolder::Writer& writer, MarkFolder::Mark mark,
            const std::string& name);
  [[nodiscard]] std::optional<MarkFolder::Writer> writer_with(int node, int64_t pid,
                                                              int64_t time_ns) const;
  void add_gaps() const;

  Recording& recording_;
  std::map<int, Log> calls_;                               // by thread
  std::map<int, std::vector<Log>> lines_;                  // by node, one for each agent
  std::multimap<std::pair<int, int64_t>, int> processes_;  // by node and pid
  std::set<int> folded_nodes_;
  Tally tally_;
};

}  // namespace perfwrap::ingest
