// Joins the frames and stacks of all agents, so that one place in the code has one index.
#pragma once

#include <tuple>

#include "analyzer/ingest/merge.h"

namespace perfwrap::ingest {

class FrameTable {
 public:
  explicit FrameTable(Recording& recording) : recording_(recording) {}

  // What refers to something in a lost block is left out.
  struct Ids {
    Indices frames, stacks;
  };
  Ids add(const SpoolFile& file);

 private:
  Recording& recording_;
  std::map<std::tuple<std::string, int64_t, int64_t>, int> modules_;
  std::map<std::tuple<int, int64_t, std::string, std::string>, int> frames_;
  std::map<std::pair<int, int>, int> stacks_;
  std::vector<int> depths_;  // by stack
};

}  // namespace perfwrap::ingest
