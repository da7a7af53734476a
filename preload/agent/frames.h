// Gives frames and stacks their ids, and writes each to the spool once.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "preload/agent/memory_map.h"
#include "preload/agent/output.h"

namespace perfwrap::agent {

// Each returns 0 once the tables are full.
class Frames {
 public:
  explicit Frames(Output& output) : output_(output) {}

  int64_t python(const std::string& function, const std::string& file, int first_line, int line);
  int64_t native(const Region& region, uint64_t address);
  int64_t stack(int64_t caller, int64_t frame);

  [[nodiscard]] int64_t refused() const { return refused_; }

 private:
  int64_t module(const Region& region);
  bool has_room();

  Output& output_;
  std::map<std::tuple<int, std::string, std::string>, int64_t> python_;
  std::map<std::pair<std::string, bool>, int64_t> modules_;
  std::unordered_map<uint64_t, int64_t> native_, stacks_;
  int64_t last_frame_ = 0, refused_ = 0;
};

}  // namespace perfwrap::agent
