// Where and how a job ran, in words: what a comparison sets side by side, and what support asks
// for.
#pragma once

#include <vector>

#include "base/text.h"
#include "report/db/database.h"

namespace perfwrap::db {

enum class Topic : uint8_t { Job, Request, Nodes, Placement, Limits, Versions };

struct Fact {
  Topic topic = Topic::Job;
  std::string name, value;
  bool bears_on_speed = true;  // a job's id or start time differs between any two runs
  std::optional<std::string> without_paths;  // what --redact leaves of a value that holds some
};

// The same names in the same order for every run.
std::vector<Fact> read_setup(const Database& database);

}  // namespace perfwrap::db
