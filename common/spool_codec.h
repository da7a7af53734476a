// Turns records into the blocks that schemas/spool.h describes, and back.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "schemas/spool.h"

namespace perfwrap::spool {

enum class Packing : uint16_t { None, Zstd };

void append_record(std::string& payload, const Record& record);
std::string make_block(std::string_view payload, Packing packing);

struct Damage {
  int64_t places = 0, bytes = 0;
};

// Visits the records of every sound block, and skips whatever lies between such blocks.
// Throws Error for a block of a newer version.
Damage read_blocks(std::string_view bytes, const std::function<void(Record&&)>& visit);

}  // namespace perfwrap::spool
