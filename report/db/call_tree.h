// The call tree of some threads over some time, by function, from the table path_times.
#pragma once

#include <functional>
#include <limits>

#include "report/db/database.h"

namespace perfwrap::db {

struct TreeFunction {
  std::string name, file, module;  // the name is short, and never empty
  bool is_own = false, is_marker = false;

  // "sim.c:12", or the name of its library.
  [[nodiscard]] std::string place(int64_t line) const;
};

// The view call_paths. A path's caller comes before it, whatever the file says.
struct StoredPaths {
  struct Path {
    int caller = kNone, function = 0;
    int64_t line = 0;
  };
  std::vector<TreeFunction> functions;
  std::vector<Path> paths;
};
StoredPaths read_paths(const Database& database);

enum class TreeTime : uint8_t { Cpu, Blocked, Wall };

struct TreeChoice {
  TreeTime time = TreeTime::Cpu;
  // The name of the group that a thread is in, or nothing for one that is left out.
  std::function<std::optional<std::string>(int thread)> group_of;
  double from_s = 0, to_s = std::numeric_limits<double>::max();
  int first_thread = 0, last_thread = std::numeric_limits<int>::max();
};

struct PathShare {
  int thread = 0, path = 0;
  double seconds = 0, samples = 0;
};
// Visits the chosen rows by thread, and in the order of time. Of a row that reaches out of the
// range, a share counts. It does not ask for groups.
void each_path_time(const Database& database, const StoredPaths& paths, const TreeChoice& choice,
                    const std::function<void(const PathShare&)>& visit);

struct CallTree {
  struct Node {
    int function = 0, depth = 0;
    int64_t line = 0;                 // at which it had most of this time
    double start_s = 0, seconds = 0;  // the start only sets it beside its siblings
    bool operator==(const Node& other) const = default;
  };

  std::vector<TreeFunction> functions;
  std::vector<Node> nodes;  // each before its children, and siblings from the longest down
  double total_s = 0;
  int64_t samples = 0;
  int depths = 0;
};

enum class TreeOrder : uint8_t {
  // As a flame graph has it. Groups come first if there are several, and a library's functions that
  // only pass a call on are left out.
  FromCallers,
  // The functions in which the time was spent come first, and below each are its callers.
  FromInnermost,
};

// Without the nodes that have less than a ten-thousandth of the time.
CallTree read_call_tree(const Database& database, const TreeChoice& choice,
                        TreeOrder order = TreeOrder::FromCallers);

}  // namespace perfwrap::db
