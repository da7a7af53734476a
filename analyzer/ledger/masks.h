// A thread's CPU mask over time, and who is behind it.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

// Null if no mask was ever seen.
const CpuSet* mask_at(const Thread& thread, int64_t time_ns);

// The mask that the thread had for longest.
const CpuSet* usual_mask(const Thread& thread);

struct MaskOrigin {
  enum class Kind : uint8_t {
    Call,    // the shim saw `entry` being set
    Unseen,  // it changed by a raw system call, or from outside the job
    Given,   // the thread's oldest ancestor in the job was started with it
  };
  Kind kind = Kind::Given;
  ThreadId thread;  // that first had it: the one asked about, or an ancestor
  const MaskEntry* entry = nullptr;
};

// Follows the mask that the thread had at this time back to where it was first set.
MaskOrigin origin_of_mask(const Recording& recording, ThreadId thread, int64_t time_ns);

}  // namespace perfwrap::model
