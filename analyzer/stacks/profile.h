// Time by function. It goes to the innermost of the user's own functions, with the libraries that
// it calls. Where a stack has none, it goes to the innermost function.
#pragma once

#include "analyzer/stacks/path_times.h"

namespace perfwrap::model {

struct FunctionTime {
  FrameId frame;      // the function's busiest line
  std::string entry;  // the library's function below which most of the time is, if there is one
  double seconds = 0;
  int64_t samples = 0;
};

// Sums the times of paths by function.
class FunctionTimes {
 public:
  explicit FunctionTimes(const Measurements& model) : model_(model) {}

  void add(PathId id, double seconds, int samples);
  // From the longest down.
  [[nodiscard]] std::vector<FunctionTime> sorted() const;

 private:
  struct Sum {
    Weights lines;                                      // by frame
    std::map<int, std::pair<FrameId, double>> entries;  // by function
    FunctionTime total;
  };
  const Measurements& model_;
  std::map<int, Sum> sums_;
};

// The name by which programs call the library's function, or else that of its file.
std::string entry_name(const Recording& recording, FrameId frame);

struct ProfileRow : FunctionTime {
  ThreadId thread;
};

struct BusiestFunction : FunctionTime {
  bool is_blocked = false;
  double share = 0;  // of the workers' time
};

struct Profile {
  // CPU time outside MPI calls, which the shim has exactly.
  std::vector<ProfileRow> rows;
  // Where the workers spent most of their time: up to three functions.
  std::vector<BusiestFunction> busiest;
  // Of all threads, in each path and in what it calls.
  ById<PathId, double> path_s;
  // CPU time with native stacks, and of that with cut ones, by the frame at which they stop.
  double unwound_s = 0;
  Weights cut_s;
  // CPU time without a stack, of workers that ended before they were sampled.
  double too_brief_s = 0;
};

Profile make_profile(const Measurements& model);

}  // namespace perfwrap::model
