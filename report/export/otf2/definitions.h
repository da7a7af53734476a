// What an OTF2 archive's events refer to. It is gathered while they are written, and written last.
#pragma once

#include <otf2/otf2.h>

#include "report/export/trace.h"

namespace perfwrap::render::otf2 {

// Throws Error unless a call of the library has succeeded.
void check(OTF2_ErrorCode code);

// Numbers keys in the order in which they are first seen.
template <class Key>
class Numbering {
 public:
  uint32_t operator()(const Key& key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, keys_.size());
    if (is_new) keys_.push_back(key);
    return entry->second;
  }
  [[nodiscard]] const std::vector<Key>& keys() const { return keys_; }

 private:
  std::map<Key, uint32_t> numbers_;
  std::vector<Key> keys_;
};

struct Region {
  std::string name;
  OTF2_RegionRole role = OTF2_REGION_ROLE_CODE;
  OTF2_Paradigm paradigm = OTF2_PARADIGM_USER;
  auto operator<=>(const Region&) const = default;
};

struct Communicator {
  OTF2_CommRef id = 0;
  int64_t size = 0, own_rank = 0;
};

class Definitions {
 public:
  static constexpr OTF2_AttributeRef kFoldedCalls = 0;

  explicit Definitions(const db::Trace& trace);

  // Those that the trace shows: in an MPI job the ranks, in order. Each is a group of locations,
  // numbered by its place here, and its first location has that number too.
  [[nodiscard]] const std::vector<int64_t>& processes() const { return processes_; }
  [[nodiscard]] bool has_ranks() const { return has_ranks_; }
  // By the process's own number. Null for one between two groups, or with unrecorded members.
  [[nodiscard]] const Communicator* communicator(int64_t process, int64_t comm) const;

  OTF2_RegionRef region(const Region& region) { return regions_(region); }
  OTF2_MetricRef metric(const std::string& name, const std::string& unit) {
    return metrics_({name, unit});
  }
  void add_location(OTF2_LocationRef id, uint32_t group, const std::string& name, uint64_t events,
                    int64_t end_ns);

  void write(OTF2_GlobalDefWriter* writer);

 private:
  struct Location {
    OTF2_LocationRef id;
    uint32_t group;
    std::string name;
    uint64_t events;
  };

  void read_communicators();
  OTF2_StringRef string(const std::string& text);
  void write_locations();
  void write_communicators();
  void write_metrics();

  const db::Trace& trace_;
  std::vector<int64_t> processes_;
  bool has_ranks_ = false;
  size_t first_world_size_ = 0;
  int64_t end_ns_ = 0;
  std::vector<Location> locations_;
  Numbering<Region> regions_;
  Numbering<std::pair<std::string, std::string>> metrics_;
  Numbering<std::vector<uint64_t>> groups_;
  std::vector<uint32_t> group_of_;  // by communicator
  std::map<std::pair<int64_t, int64_t>, Communicator> communicators_;
  std::map<std::string, OTF2_StringRef> strings_;
  OTF2_GlobalDefWriter* writer_ = nullptr;
};

}  // namespace perfwrap::render::otf2
