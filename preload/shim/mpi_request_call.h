// The arguments of a call that polls or waits for requests: what must be saved before MPI sees
// them, and what they say afterwards. All of it is inline, since a poll may take ten nanoseconds.
#pragma once

#include "preload/shim/mpi_completion.h"
#include "preload/shim/mpi_repeated_poll.h"

namespace perfwrap::shim {

template <mpi::Id Id>
class RequestCall {
  static constexpr mpi::Function kFunction = mpi::kFunctions[static_cast<size_t>(Id)];
  template <char Letter>
  static constexpr bool kHas = kFunction.has(Letter);
  static constexpr bool kHasOneStatus = !kHas<'k'> || kFunction.shape == mpi::Shape::CompleteAny;

 public:
  static constexpr bool kCompletes = kHas<'R'> && kHas<'s'>;
  static constexpr bool kCanRepeat = kCompletes && kHas<'k'> && kFunction.polls();
  static constexpr size_t kArity = __builtin_strlen(kFunction.letters);

  RequestCall() = default;
  explicit RequestCall(const RepeatedPoll& poll)
      : table_time_(poll.table_time), saved_(reinterpret_cast<Word>(&poll.handles)) {}

  // Before the call. False if it has too many requests.
  static bool remember(RepeatedPoll& poll, Word* words) {
    const int count = as_int(word<'k'>(words));
    if (count <= 0 || count > RepeatedPoll::kMostRequests || word<'R'>(words) == 0) return false;
    poll.table_time = RequestTable::now();
    for (size_t i = 0; i < kArity; ++i) poll.given[i] = poll.forwarded[i] = words[i];
    if (word<'s'>(words) == abi.status_ignore)
      word<'s'>(poll.forwarded.data()) = reinterpret_cast<Word>(&poll.statuses);
    poll.size = size_t{abi.handle_size} * count;
    memmove(&poll.handles, as_pointer<void>(word<'R'>(words)), poll.size);
    return true;
  }

  // If the table's time has moved, an equal handle may be another request.
  template <class... Words>
  [[gnu::always_inline]] static bool repeats(const RepeatedPoll& poll, Words... arguments) {
    size_t i = 0;
    return ((poll.given[i++] == arguments) && ...) && poll.table_time == RequestTable::now() &&
           poll.has_handles(word<'R'>(std::array{arguments...}.data()));
  }

  [[gnu::always_inline]] static void give_statuses(const RepeatedPoll& poll, Word* words) {
    word<'s'>(words) = word<'s'>(poll.forwarded.data());
  }

  // Before the call. Gives it somewhere to put the statuses, if the caller ignores them.
  [[gnu::always_inline]] void save([[maybe_unused]] Recorder* const& recorder,
                                   [[maybe_unused]] Word* words) {
    if constexpr (kCompletes) {
      table_time_ = RequestTable::now();
      const Word handles = word<'R'>(words);
      void* statuses = &status_;
      if constexpr (kHas<'k'>) {
        const size_t count = std::max(as_int(word<'k'>(words)), 0);
        auto* copy = static_cast<Word*>(
            recorder->scratch(count * (sizeof(Word) + (kHasOneStatus ? 0 : kMaxStatusSize))));
        saved_ = handles != 0 ? reinterpret_cast<Word>(copy) : 0;
        if (saved_ == 0) return;
        // The oldest version of memcpy, which the shim gets, uses no wide instructions.
        memmove(copy, as_pointer<void>(handles), count * abi.handle_size);
        if (!kHasOneStatus) statuses = copy + count;
      } else if (handles != 0) [[likely]] {
        saved_ = abi.handle_at(handles, 0);
      }
      if (word<'s'>(words) == abi.status_ignore)
        word<'s'>(words) = reinterpret_cast<Word>(statuses);
    }
  }

  // After a poll that succeeded. It may miss one that had only null requests.
  [[nodiscard, gnu::always_inline]] bool found_nothing(Word* words) const {
    if constexpr (kFunction.shape == mpi::Shape::CompleteSome) {
      return *as_pointer<int>(word<'o'>(words)) <= 0;
    } else if constexpr (kFunction.shape == mpi::Shape::CompleteAny) {
      return *as_pointer<int>(word<'f'>(words)) == 0 || *as_pointer<int>(word<'i'>(words)) < 0;
    } else if constexpr (kCompletes && !kHas<'k'>) {
      return *as_pointer<int>(word<'f'>(words)) == 0 || saved_ == abi.null_request;
    } else {
      return *as_pointer<int>(word<'f'>(words)) == 0;
    }
  }

  // After a call that found something, or failed.
  [[nodiscard]] Completion completion([[maybe_unused]] Word* words,
                                      [[maybe_unused]] bool succeeded) const {
    Completion call{};
    if constexpr (kCompletes) {
      if (word<'R'>(words) == 0 || saved_ == 0 || abi.family == Family::Unknown) return call;
      // A handle of four bytes is the low half of saved_.
      static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
      call = {reinterpret_cast<Word>(&saved_), word<'R'>(words), word<'s'>(words), 1, table_time_};
      if constexpr (kHas<'k'>) {
        call.handles_before = saved_;
        call.count = as_int(word<'k'>(words));
      }
      if (!succeeded) return call;
      call.completed = kHasOneStatus ? 1 : call.count;
      if constexpr (kHas<'o'>) call.completed = *as_pointer<int>(word<'o'>(words));
      if constexpr (kHas<'i'>) call.indices = as_pointer<int>(word<'i'>(words));
    }
    return call;
  }

 private:
  template <char Letter>
  static auto& word(auto* words) {
    constexpr int kPosition = kFunction.at(Letter);
    static_assert(kPosition >= 0);
    return words[kPosition];
  }

  uint64_t table_time_;
  Word saved_;  // the one handle, or a copy of the array
  std::array<uint64_t, kMaxStatusSize / 8> status_;
};

}  // namespace perfwrap::shim
