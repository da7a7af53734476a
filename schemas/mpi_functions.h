// The table of wrapped MPI functions, shared by the shim and the agent. The rows are in
// mpi_functions.txt. Row numbers never reach a file: the spool stores names.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace perfwrap::mpi {

// What a function does with data, which decides the bytes it is credited with.
enum class Shape : uint8_t {
  Plain,  // no payload
  Init,
  StartSession,
  EndSession,
  Abort,
  Send,      // count x size, to a peer, a window or a file; also MPI_Get
  Receive,   // what the status says arrived, known at completion
  Exchange,  // a send and a receive in one call; credited with what it sent
  Fetch,     // what it gave, or with MPI_NO_OP what it got
  Start,
  CompleteAll,
  CompleteAny,
  CompleteSome,
  FreeRequest,
  FreeCommunicator,
  FreeType,
  // All from here on are collectives.
  Barrier,
  Rooted,         // count x size
  Reduce,         // count x size
  ReduceScatter,  // the whole input vector
  Gather,         // this rank's block
  Scatter,        // the root: all blocks; the others: their own
  AllToAll,       // all blocks sent
  NeighborGather,
  NeighborAllToAll,
};

enum class Id : uint16_t {
#define PW_FUNCTION(name, ...) name,
#include "mpi_functions.inc"
  Count
};

// It holds no pointers, which the loader would have to relocate in every new process.
struct Function {
  char name[40];
  Shape shape;
  char letters[15];

  // The position of the argument with this letter, or -1.
  [[nodiscard]] constexpr int at(char letter) const {
    for (int i = 0; letters[i] != 0; ++i) {
      if (letters[i] == letter) return i;
    }
    return -1;
  }
  [[nodiscard]] constexpr bool has(char letter) const { return at(letter) >= 0; }
  [[nodiscard]] constexpr bool collective() const { return shape >= Shape::Barrier; }
  // Whether it returns at once, and says if anything has come.
  [[nodiscard]] constexpr bool polls() const {
    return has('f') || std::string_view(name) == "MPI_Testsome";
  }
};

inline constexpr auto kFunctionCount = static_cast<uint32_t>(Id::Count);
inline constexpr std::array<Function, kFunctionCount> kFunctions = {{
#define PW_FUNCTION(name, shape, letters, ...) {"MPI_" #name, Shape::shape, letters},
#include "mpi_functions.inc"
}};

}  // namespace perfwrap::mpi
