// The file in tmpfs to which MATLAB and shell scripts append their marks, a line each. It is a
// plain file, because a FIFO would block the job or kill it once the agent is gone. Lines carry no
// time, so a thread waits for each write and notes when it came.
#pragma once

#include <memory>
#include <string>

#include "preload/agent/output.h"

namespace perfwrap::agent {

class MarkLines {
 public:
  MarkLines(Output& output, std::string path);
  MarkLines(const MarkLines&) = delete;
  MarkLines& operator=(const MarkLines&) = delete;

  // Hands the lines so far to the output, or only counts them if that is full. The last line needs
  // no line end.
  void write(bool last = false);
  // The node's last agent removes the file.
  void finish();

  [[nodiscard]] int64_t dropped() const { return dropped_; }

 private:
  class Reader;

  Output& output_;
  std::string path_;
  int64_t dropped_ = 0;
  std::shared_ptr<Reader> reader_;  // shared with the thread, which is never joined
};

}  // namespace perfwrap::agent
