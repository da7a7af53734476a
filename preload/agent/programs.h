// Stores what the job's processes run. The spool gets the harmless words, and the RUN folder's
// private file the others, from a thread of its own: the disk may stall.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "preload/agent/agent.h"
#include "preload/agent/output.h"
#include "privacy/private_file.h"

namespace perfwrap::agent {

class Programs {
 public:
  Programs(Output& output, const Options& options);

  // A Program, or the RankTable that one names.
  void add(spool::Record record);
  // As the agent ends. Waits briefly for the words that are still unwritten.
  void finish();

 private:
  // Shared with the writer, which is never joined.
  struct Queue {
    std::mutex mutex;
    std::condition_variable changed;
    HiddenWords quotable, others;
    bool is_writing = false, is_ending = false;
  };
  static void write_words(const std::string& folder, int64_t most_bytes,
                          const std::shared_ptr<Queue>& queue);
  void enqueue(HiddenWords words, bool is_quotable);

  Output& output_;
  std::string run_folder_;
  Placeholders placeholders_;
  int64_t most_bytes_, bytes_ = 0;
  std::set<std::string> known_;   // placeholders whose words were handed to the writer
  std::shared_ptr<Queue> queue_;  // null until there is a word to write
};

}  // namespace perfwrap::agent
