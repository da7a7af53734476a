#include "preload/shim/mpi_narrowing.h"

#include <cstdlib>

#include "preload/shim/mpi_completion.h"
#include "preload/shim/mpi_threads.h"

namespace perfwrap::shim {
namespace {

constexpr int kErrorCount = 2;  // MPI_ERR_COUNT in both ABIs

bool fits(int64_t value) {
  return value == static_cast<int>(value);
}

struct Lengths {
  int sending, receiving;
};

// How many entries of each side's arrays MPI will read on this rank.
Lengths array_lengths(const mpi::Function& function, const Word* words) {
  using enum mpi::Shape;
  const Communicator comm = describe_communicator(abi.handle(words[function.at('c')]));
  if (function.shape == ReduceScatter) return {comm.size, 0};
  if (function.shape == NeighborGather || function.shape == NeighborAllToAll) {
    return {comm.destinations, comm.sources};
  }
  if (function.has('p') && as_int(words[function.at('p')]) != (comm.inter ? abi.root : comm.rank)) {
    return {0, 0};
  }
  const bool in_place = function.has('b') && words[function.at('b')] == abi.in_place;
  return {in_place ? 0 : comm.peers, comm.peers};
}

// MPI may read the arrays until the request is gone. Where that cannot be followed they stay
// allocated.
void free_with_request(Word handle, void* arrays) {
  if (thread_state.recorder == nullptr) return;
  const uint32_t slot = requests->find(handle);
  if (slot != RequestTable::kNone && (*requests)[slot].arrays == nullptr) {
    (*requests)[slot].arrays = arrays;
    return;
  }
  Request request{};
  request.arrays = arrays;
  requests->add(handle, request);
}

}  // namespace

int call_narrowed(const mpi::Function& function, Word* words, CallWithWords call,
                  const void* caller) {
  for (const char letter : {'n', 'm'}) {
    if (function.has(letter) && !fits(static_cast<int64_t>(words[function.at(letter)]))) {
      return kErrorCount;
    }
  }
  if (!function.has('N') && !function.has('M')) return call(words, caller);
  if (!load_library() || abi.family == Family::Unknown) return kErrorCount;

  const Lengths lengths = array_lengths(function, words);
  auto* arrays =
      static_cast<int*>(calloc(2 * (lengths.sending + lengths.receiving) + 1, sizeof(int)));
  if (arrays == nullptr) return kErrorCount;
  int* next = arrays;
  bool all_fit = true;
  for (const char letter : {'N', 'D', 'M', 'E'}) {
    if (!function.has(letter)) continue;
    Word& word = words[function.at(letter)];
    const auto* wide = as_pointer<int64_t>(word);
    word = reinterpret_cast<Word>(next);
    for (int i = 0; i < (letter == 'N' || letter == 'D' ? lengths.sending : lengths.receiving);
         ++i) {
      all_fit = all_fit && fits(wide[i]);
      *next++ = static_cast<int>(wide[i]);
    }
  }
  const int result = all_fit ? call(words, caller) : kErrorCount;
  const int request = function.has('r') ? function.at('r') : function.at('P');
  if (result == 0 && request >= 0) {
    free_with_request(abi.handle_at(words[request], 0), arrays);
  } else {
    free(arrays);
  }
  return result;
}

}  // namespace perfwrap::shim
