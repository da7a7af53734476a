// How many bytes a successful MPI call gave, from its arguments. Everything about the function is
// known at compile time, so each wrapper keeps only the few instructions that apply to it.
#pragma once

#include "preload/shim/mpi_recorder.h"

namespace perfwrap::shim {

template <mpi::Id Id, bool Large>
class Arguments {
 public:
  static constexpr mpi::Function kFunction = mpi::kFunctions[static_cast<size_t>(Id)];
  static constexpr mpi::Shape kShape = kFunction.shape;

  Arguments(Recorder& recorder, Word* words) : recorder_(recorder), words_(words) {}

  template <char Letter>
  static constexpr bool kHas = kFunction.has(Letter);

  template <char Letter>
  [[nodiscard]] Word& word() const {
    static_assert(kHas<Letter>);
    constexpr int kPosition = kFunction.at(Letter);
    return words_[kPosition];
  }

  [[nodiscard, gnu::always_inline]] Payload payload() const {
    Payload payload;
    if constexpr (kHas<'p'>) payload.peer = abi.peer(as_int(word<'p'>()));
    if constexpr (kHas<'g'>) payload.tag = as_int(word<'g'>());
    if constexpr (kHas<'c'>) {
      Communicator& comm = recorder_.communicator(word<'c'>());
      payload.comm = comm.id;
      if constexpr (kFunction.collective()) {
        payload.tag = comm.collectives;
        comm.collectives = (comm.collectives + 1) & INT32_MAX;
        payload.bytes = collective_bytes(comm);
      }
    }
    if constexpr (kShape == mpi::Shape::Send || kShape == mpi::Shape::Exchange) {
      if (!kHas<'p'> || payload.peer != mpi::kNoPeer) payload.bytes = sent();
    } else if constexpr (kShape == mpi::Shape::Fetch) {
      if (payload.peer != mpi::kNoPeer) {
        payload.bytes = abi.handle(word<'q'>()) == abi.no_op ? block<'m', 'u'>() : sent();
      }
    }
    return payload;
  }

 private:
  // A count of zero may come with a null datatype.
  [[nodiscard, gnu::always_inline]] uint64_t bytes(int64_t count, Word type) const {
    return count > 0 ? count * recorder_.type_size(type) : 0;
  }

  static int64_t count_at(Word array, int index) {
    return Large ? as_pointer<int64_t>(array)[index] : as_pointer<int>(array)[index];
  }

  template <char Count, char Type>
  [[nodiscard, gnu::always_inline]] uint64_t block() const {
    return bytes(Large ? static_cast<int64_t>(word<Count>()) : as_int(word<Count>()), word<Type>());
  }

  [[nodiscard, gnu::always_inline]] uint64_t sent() const {
    if constexpr (kHas<'n'>) {
      return block<'n', 't'>();
    } else if constexpr (kHas<'a'>) {
      return bytes(as_int(word<'a'>()) * static_cast<int64_t>(word<'l'>()), word<'t'>());
    } else {
      return bytes(1, word<'t'>());
    }
  }

  // The blocks for `peers` ranks, in whichever of its three forms the function takes them.
  template <char Count, char Type, char Counts, char Types>
  [[nodiscard]] uint64_t blocks(int peers) const {
    if constexpr (kHas<Count>) {
      return peers > 0 ? peers * block<Count, Type>() : 0;
    } else {
      uint64_t total = 0;
      for (int i = 0; i < peers; ++i) {
        if constexpr (kHas<Types>) {
          total += bytes(count_at(word<Counts>(), i), abi.handle_at(word<Types>(), i));
        } else {
          total += bytes(count_at(word<Counts>(), i), word<Type>());
        }
      }
      return total;
    }
  }

  [[nodiscard]] uint64_t sent_blocks(int peers) const { return blocks<'n', 't', 'N', 'T'>(peers); }

  [[nodiscard, gnu::always_inline]] uint64_t collective_bytes(const Communicator& comm) const {
    using enum mpi::Shape;
    [[maybe_unused]] bool is_root = false;
    if constexpr (kHas<'p'>) {
      const int root = as_int(word<'p'>());
      if (root == abi.proc_null) return 0;  // a bystander in the root's group
      is_root = root == (comm.inter ? abi.root : comm.rank);
    }
    if constexpr (kShape == Rooted || kShape == Reduce) {
      return sent();
    } else if constexpr (kShape == NeighborGather) {
      return comm.destinations > 0 ? sent() : 0;
    } else if constexpr (kShape == ReduceScatter) {
      return sent_blocks(comm.size);
    } else if constexpr (kShape == NeighborAllToAll) {
      return sent_blocks(comm.destinations);
    } else if constexpr (kShape == Scatter) {
      return is_root ? sent_blocks(comm.peers) : block<'m', 'u'>();
    } else if constexpr (kShape == AllToAll) {
      return word<'b'>() == abi.in_place ? blocks<'m', 'u', 'M', 'U'>(comm.peers)
                                         : sent_blocks(comm.peers);
    } else if constexpr (kShape == Gather) {
      if (comm.inter && is_root) return blocks<'m', 'u', 'M', 'U'>(comm.peers);  // only receives
      if (word<'b'>() != abi.in_place) return sent();
      if constexpr (kHas<'m'>) {
        return block<'m', 'u'>();
      } else {
        return bytes(count_at(word<'M'>(), comm.rank), word<'u'>());
      }
    } else {
      return 0;
    }
  }

  Recorder& recorder_;
  Word* words_;
};

}  // namespace perfwrap::shim
