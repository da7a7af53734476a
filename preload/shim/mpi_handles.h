// What the shim knows of datatypes and communicators. Each thread caches it, and since handles are
// reused, freeing any handle empties every cache.
//
// Ask only about arguments that are significant on this rank, and only after the call has
// succeeded: an invalid handle would abort the job.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "preload/shim/mpi_library.h"

namespace perfwrap::shim {

class Recorder;

struct Communicator {
  Word handle;
  uint32_t id;  // in this process, from 1; never reused
  int rank, size;
  int peers;  // size, or that of the remote group
  bool inter;
  int sources, destinations;  // neighbours in its topology
  int32_t collectives;        // so far; MPI requires that they are issued in order
};

extern std::atomic<uint64_t> handle_generation;

inline void forget_types() {
  handle_generation.fetch_add(1, std::memory_order_release);
}
void forget_communicator(Word handle);

// Asks the library, bypassing every cache. The id is left 0.
Communicator describe_communicator(Word handle);

// A session has started, or with 0 one has ended. A program that has one needs no MPI_Init.
void note_session(Word session);

// Learns this process's place among all that were started together, if MPI can tell it yet.
void describe_world(Recorder& recorder);

class HandleCache {
 public:
  uint64_t type_size(Word handle) {
    auto& entry = types_[slot(handle)];
    if (!entry.holds(handle)) [[unlikely]] {
      load_type(entry, handle);
    }
    return entry.value;
  }

  Communicator& communicator(Word handle, Recorder& recorder) {
    auto& entry = communicators_[slot(handle)];
    if (!entry.holds(handle)) [[unlikely]] {
      return load_communicator(entry, handle, recorder);
    }
    return *entry.value;
  }

 private:
  template <class Value>
  struct alignas(32) Entry {
    Word handle;
    uint64_t generation;
    Value value;
    [[nodiscard]] bool holds(Word wanted) const {
      return ((handle ^ wanted) |
              (generation ^ handle_generation.load(std::memory_order_acquire))) == 0;
    }
  };

  static uint32_t slot(Word handle) { return hash_bits(handle, 6); }
  [[gnu::cold]] static void load_type(Entry<uint64_t>& entry, Word handle);
  [[gnu::cold]] Communicator& load_communicator(Entry<Communicator*>& entry, Word handle,
                                                Recorder& recorder);

  std::array<Entry<uint64_t>, 64> types_;
  std::array<Entry<Communicator*>, 64> communicators_;
  Communicator unlisted_;  // stands in when the process's list is full
};

}  // namespace perfwrap::shim
