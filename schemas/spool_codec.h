// Turns records into the blocks that schemas/spool.h describes, and back.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "schemas/spool.h"

namespace perfwrap::spool {

enum class Packing : uint16_t { None, Zstd, Spare };

void append_record(std::string& payload, const Record& record);
std::string make_block(std::string_view payload, Packing packing);

// Gathers records, and makes the blocks that hold them.
class BlockWriter {
 public:
  void add(const Record& record);
  [[nodiscard]] size_t size() const { return records_.size() + packed_.size(); }
  // All that was added since the last time.
  std::string take();

 private:
  std::string records_, spares_;
  std::string packed_;  // records that are compressed already
};

struct Damage {
  int64_t places = 0, bytes = 0;
  int64_t last_bytes = 0;  // of those, the ones after the last sound block
};

// Visits the records of every sound block, and skips whatever lies between such blocks. `passed`
// hears how many bytes are done. Throws Error for a block of a newer version, and for bytes that
// would take far more work than any recorder's of their size.
Damage read_blocks(std::string_view bytes, const std::function<void(Record&&)>& visit,
                   const std::function<void(size_t)>& passed = nullptr);
// Returns whether they were all sound.
bool read_records(std::string_view payload, const std::function<void(Record&&)>& visit);

}  // namespace perfwrap::spool
