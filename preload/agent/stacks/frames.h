// Gives modules, frames and stacks their ids, and writes each to the spool once.
#pragma once

#include <map>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>

#include "catalog/symbols.h"
#include "preload/agent/output.h"

namespace perfwrap::agent {

// Frames and stacks are 0 once the tables are full.
class Frames {
 public:
  explicit Frames(Output& output) : output_(output) {}

  int64_t module(const std::string& path, int64_t bytes = 0, int64_t modified_s = 0);
  int64_t python(spool::Frame frame);
  int64_t native(int64_t module, uint64_t offset);
  // Its line, function and file. Null unless it is a frame of Python outside the libraries.
  using PythonPlace = std::tuple<int64_t, std::string, std::string>;
  [[nodiscard]] const PythonPlace* users_python(int64_t frame) const;
  // One of the names in brackets that schemas/spool.h lists.
  int64_t marker(const char* name) { return native(module(name), 0); }
  // A new frame for code in no file. Its name may be known only later.
  int64_t generated();
  void name_generated(int64_t frame, const catalog::GeneratedFunction& function);
  // From the outermost in. Where new stacks come without end, as in deep recursion, the middle of
  // one is cut out.
  int64_t stack(std::span<const int64_t> frames);
  int64_t stack(int64_t caller, int64_t frame);

  [[nodiscard]] int64_t refused() const { return refused_; }

 private:
  [[nodiscard]] size_t entries() const;
  bool has_room();

  Output& output_;
  std::map<PythonPlace, int64_t> python_;
  std::unordered_map<int64_t, const PythonPlace*> users_python_;
  std::map<std::tuple<std::string, int64_t, int64_t>, int64_t> modules_;
  std::unordered_map<uint64_t, int64_t> native_, stacks_;
  int64_t last_frame_ = 0, refused_ = 0, spent_ = 0;
};

}  // namespace perfwrap::agent
