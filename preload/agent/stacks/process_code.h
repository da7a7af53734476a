// Which file, or none, holds the code at each address of a process.
#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "preload/agent/memory_map.h"
#include "preload/agent/stacks/frames.h"
#include "preload/agent/stacks/unwind_table.h"

namespace perfwrap::agent {

struct CodeFile {
  int64_t module = 0;  // in the spool
  UnwindTable table;
};

// Opens each build of a file once, for all processes.
class CodeFiles {
 public:
  explicit CodeFiles(Frames& frames) : frames_(frames) {}
  std::shared_ptr<CodeFile> open(int pid, const Region& region);

 private:
  Frames& frames_;
  std::map<std::tuple<std::string, int64_t, int64_t>, std::shared_ptr<CodeFile>> files_;
};

struct CodePlace {
  const Region* region = nullptr;  // null if no code is known there
  CodeFile* file = nullptr;        // null for code that was generated in memory
  uint64_t offset = 0;             // in the file
};

class ProcessCode {
 public:
  ProcessCode(CodeFiles& files, MemoryMap map);

  // A forked child shares this with its parent until it loads more, so each passes its own pid.
  CodePlace find(int pid, uint64_t address);

 private:
  CodeFiles& files_;
  MemoryMap regions_;                              // the executable ones
  std::vector<std::shared_ptr<CodeFile>> opened_;  // by region, once needed
};

}  // namespace perfwrap::agent
