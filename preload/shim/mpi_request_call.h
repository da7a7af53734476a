// The arguments of a call that polls or waits for requests: what must be saved before MPI sees
// them, and what they say afterwards. All of it is inline, since a poll may take ten nanoseconds.
#pragma once

#include "preload/shim/mpi_completion.h"

namespace perfwrap::shim {

template <mpi::Id Id>
class RequestCall {
  static constexpr mpi::Function kFunction = mpi::kFunctions[static_cast<size_t>(Id)];
  template <char Letter>
  static constexpr bool kHas = kFunction.has(Letter);
  static constexpr bool kHasOneStatus = !kHas<'k'> || kFunction.shape == mpi::Shape::CompleteAny;
  static constexpr uint32_t kFewRequests = 4;

 public:
  static constexpr bool kCompletes = kHas<'R'> && kHas<'s'>;

  // Whether save<true> can do, which calls no function.
  [[gnu::always_inline]] static bool is_small([[maybe_unused]] Word* words) {
    if constexpr (kCompletes && kHas<'k'>) {
      return static_cast<uint32_t>(word<'k'>(words)) - 1 < kFewRequests && word<'R'>(words) != 0;
    }
    return true;
  }

  // Before the call. Gives it somewhere to put the statuses, if the caller ignores them.
  template <bool IsSmall = false>
  [[gnu::always_inline]] void save([[maybe_unused]] Recorder* const& recorder,
                                   [[maybe_unused]] Word* words) {
    if constexpr (kCompletes) {
      table_time_ = RequestTable::now();
      const Word handles = word<'R'>(words);
      void* statuses = &statuses_;
      if constexpr (kHas<'k'> && IsSmall) {
        copy_few(as_pointer<char>(handles),
                 static_cast<uint32_t>(word<'k'>(words)) * abi.handle_size);
        saved_ = reinterpret_cast<Word>(&few_handles_);
      } else if constexpr (kHas<'k'>) {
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
  static Word& word(Word* words) {
    constexpr int kPosition = kFunction.at(Letter);
    static_assert(kPosition >= 0);
    return words[kPosition];
  }

  // Any size from one to two parts.
  template <size_t Part>
  [[gnu::always_inline]] void copy_ends(const char* from, size_t size) {
    memcpy(few_handles_.data(), from, Part);
    memcpy(few_handles_.data() + size - Part, from + size - Part, Part);
  }

  [[gnu::always_inline]] void copy_few(const char* from, size_t size) {
    if (size > 16) return copy_ends<16>(from, size);
    if (size >= 8) return copy_ends<8>(from, size);
    if (size != 0) memcpy(few_handles_.data(), from, 4);
  }

  uint64_t table_time_;
  Word saved_;  // the one handle, or a copy of the array
  alignas(Word) std::array<char, kFewRequests * sizeof(Word)> few_handles_;
  std::array<uint64_t, (kHasOneStatus ? 1 : kFewRequests) * kMaxStatusSize / 8> statuses_;
};

}  // namespace perfwrap::shim
