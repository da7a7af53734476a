// The names that an earlier report found for places in native code. They were read nearer to the
// run, so they outrank what a binary says now, and they outlive it.
#pragma once

#include <tuple>

#include "analyzer/ingest/recording.h"

namespace perfwrap::ingest {

// A file as it was in the run. Reports of release 1.0 do not store its size and time.
struct ModuleVersion {
  static constexpr int64_t kAny = -1;
  std::string path;
  int64_t bytes = kAny, modified_s = kAny;
  bool operator<(const ModuleVersion& other) const {
    return std::tie(path, bytes, modified_s) < std::tie(other.path, other.bytes, other.modified_s);
  }
};

struct KnownName {
  SourcePlace place;
  bool follows_pause = false, is_parallel_region = false;
  std::vector<SourcePlace> inlined;  // from the outermost in
};

class Binaries;

struct KnownNames {
  using ByOffset = std::map<int64_t, KnownName>;
  std::map<ModuleVersion, ByOffset> frames, call_sites;
  std::shared_ptr<Binaries> binaries{};  // to keep them open from one recording to the next
};

}  // namespace perfwrap::ingest
