// The MPI library that this process has loaded: where its functions are, and how to read its
// handles, statuses and constants. Nothing here communicates.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "preload/shim/system.h"
#include "schemas/mpi_segment.h"

namespace perfwrap::shim {

// Every MPI argument is an integer or a pointer. The upper half of an int's word is garbage.
using Word = uintptr_t;

inline int as_int(Word word) {
  return static_cast<int>(word);
}

template <class T>
T* as_pointer(Word word) {
  return reinterpret_cast<T*>(word);  // NOLINT(performance-no-int-to-ptr)
}

inline constexpr size_t kMaxStatusSize = 24;

struct Status {
  int32_t source, tag;
  uint64_t bytes;
  bool cancelled;
};

enum class Family : uint8_t { Unknown, OpenMpi, Mpich };

struct Abi {
  Family family;
  Word handle_mask;
  uint32_t handle_size, status_size;
  Word in_place, status_ignore;
  int any_source, proc_null, root, cartesian, graph;
  Word world, null_communicator, no_op, null_request;

  [[nodiscard]] Word handle(Word argument) const { return argument & handle_mask; }

  [[nodiscard]] Word handle_at(Word array, size_t index) const {
    return handle_size == sizeof(Word) ? as_pointer<Word>(array)[index]
                                       : as_pointer<uint32_t>(array)[index];
  }

  [[nodiscard]] int32_t peer(int rank) const {
    if (rank >= 0) return rank;
    return rank == any_source ? mpi::kAnyPeer : mpi::kNoPeer;
  }

  [[nodiscard]] Status status_at(Word array, size_t index) const {
    std::array<uint32_t, kMaxStatusSize / 4> field{};
    const char* status = as_pointer<char>(array) + index * status_size;
    if (family == Family::OpenMpi) {  // source, tag, error, cancelled, 64-bit count
      memcpy(field.data(), status, 24);
      return {peer(as_int(field[0])), as_int(field[1]), field[4] | uint64_t{field[5]} << 32,
              field[3] != 0};
    }
    memcpy(field.data(), status, 20);  // low count, high count and cancelled, source, tag, error
    return {peer(as_int(field[2])), as_int(field[3]), field[0] | uint64_t{field[1] >> 1} << 32,
            (field[1] & 1) != 0};
  }
};

// Valid once load_library() has returned true.
extern Abi abi;

// Identifies the library. False if there is none with a profiling interface, as with serial stubs.
bool load_library();
const char* library_version();

bool is_shims(const void* symbol);
// A definition in this loaded module or those it needs, or null. On success the module stays
// loaded, so that the pointer can be cached.
void* symbol_in(const char* path, const char* name);
// The next global definition, else the first in any module, or null.
void* next_symbol(const char* name);

// Calls one of the library's local queries by name. Returns whether it succeeded.
bool query_words(const char* name, void*& cache, Word a, Word b, Word c, Word d, Word e);

template <size_t Size>
struct QueryName {
  std::array<char, Size> text{};
  constexpr QueryName(const char (&name)[Size]) {
    for (size_t i = 0; i < Size; ++i) text[i] = name[i];
  }
};

template <QueryName Name, class... Arguments>
bool query(Arguments... arguments) {
  static void* cache;
  const std::array<Word, 5> words = {(Word)arguments...};
  return query_words(Name.text.data(), cache, words[0], words[1], words[2], words[3], words[4]);
}

}  // namespace perfwrap::shim
