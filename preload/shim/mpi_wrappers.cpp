// The exported MPI functions, generated from schemas/mpi_functions.txt.
//
// Both MPI_ and PMPI_ names are wrapped, because Fortran bindings call the latter; only the
// outermost wrapper of a call records. Each forwards to the next symbol of its own name, so that
// other PMPI tools keep working. The Fortran wrappers record nothing: they only tell the C wrapper
// who really called.
#include <atomic>
#include <string_view>
#include <utility>

#include "preload/shim/guarded.h"
#include "preload/shim/mpi_narrowing.h"
#include "preload/shim/mpi_payload.h"
#include "preload/shim/mpi_request_call.h"
#include "preload/shim/mpi_targets.h"
#include "preload/shim/mpi_threads.h"
#include "preload/shim/session.h"
#include "preload/shim/wait_recorder.h"

namespace perfwrap::shim {
namespace {

using mpi::Id;
using mpi::Shape;

// What a caller gets who found our symbol in a process that has no MPI.
constexpr int kNoLibrary = 15;

template <size_t... Index>
[[gnu::always_inline]] inline int invoke(void* symbol, [[maybe_unused]] const Word* words,
                                         std::index_sequence<Index...> /*positions*/) {
  return reinterpret_cast<int (*)(decltype(Word{Index})...)>(symbol)(words[Index]...);
}

// Where the function that this is inlined into keeps its return address, which stays as it is for
// as long as the call lasts.
[[gnu::always_inline]] inline const uintptr_t* return_address_slot() {
#if defined(__aarch64__)
  return static_cast<const uintptr_t*>(__builtin_frame_address(0)) + 1;
#else
  return static_cast<const uintptr_t*>(__builtin_dwarf_cfa()) - 1;
#endif
}

bool outer_call_is_live([[maybe_unused]] const ThreadState& state) {
#if defined(__x86_64__) || defined(__aarch64__)
  return *state.outer_frame == state.outer_word;
#else
  return true;
#endif
}

// One recorded call: what happens before MPI sees it, and after.
template <Id Function, bool Large>
class Call {
  using Args = Arguments<Function, Large>;
  static constexpr Shape kShape = Args::kShape;
  template <char Letter>
  static constexpr bool kHas = Args::template kHas<Letter>;
  using Requests = RequestCall<Function>;

 public:
  static constexpr bool kPolls = Args::kFunction.polls();
  // Calls that can be over in nanoseconds get a copy of their own in the wrapper that C programs
  // use.
  static constexpr bool kCanBeShort = !Large && kHas<'g'> && !kHas<'P'>;

  // A poll from the same place as the last, while those are only counted. Null for any other.
  [[gnu::always_inline]] static mpi::Site* untimed_site(const void* caller) {
    const ThreadState& state = thread_state;
    const auto [last_caller, site] = state.last_polls[kPollIndex];
    return last_caller == caller && state.outer_frame == nullptr && is_untimed(*site) ? site
                                                                                      : nullptr;
  }

  [[gnu::always_inline]] static int run_untimed(mpi::Site& site, Word* words, void* symbol) {
    ThreadState& state = thread_state;
    enter_frame(state, return_address_slot());
    Requests saved;
    saved.save(state.recorder, words);
    const int result = forward(symbol, words);
    if (result != 0 || !saved.found_nothing(words)) [[unlikely]] {
      return end_untimed(site, words, saved, result);
    }
    site.calls.add(1);
    state.outer_frame = nullptr;
    return 0;
  }

  [[gnu::always_inline]] static int run_repeated(Word* words, void* symbol) {
    ThreadState& state = thread_state;
    RepeatedPoll& poll = state.repeated;
    // As enter_frame does, less the store that is the same each time.
    state.outer_frame = return_address_slot();
    if (state.outer_word != *state.outer_frame) [[unlikely]] {
      state.outer_word = *state.outer_frame;
    }
    Requests::give_statuses(poll, words);
    const int result = forward(symbol, words);
    if (result != 0 || !Requests(poll).found_nothing(poll.forwarded.data())) [[unlikely]] {
      return end_repeated(result);
    }
    poll.site->calls.add(1);
    state.outer_frame = nullptr;
    return 0;
  }

  [[gnu::noinline]] static int run(Word* words, void* symbol, const void* caller) {
    return run_inline(words, symbol, caller);
  }

  [[gnu::always_inline]] static int run_inline(Word* words, void* symbol, const void* caller) {
    if constexpr (kShape == Shape::FreeType) {
      forget_types();
      return forward(symbol, words);
    }
    if constexpr (kShape == Shape::FreeCommunicator) {
      if (abi.family != Family::Unknown && words[0] != 0) {
        forget_communicator(abi.handle_at(words[0], 0));
      }
    }
    ThreadState& state = thread_state;
    const uintptr_t* frame = return_address_slot();
    if (frame < state.outer_frame && outer_call_is_live(state)) [[unlikely]] {
      return forward(symbol, words);
    }
    Recorder* recorder = state.recorder;
    if (recorder == nullptr) [[unlikely]] {
      recorder = start_recorder();
      if (recorder == nullptr) return forward(symbol, words);
    }
    if (state.fortran_caller != nullptr) caller = state.fortran_caller;
    Call call(*recorder, words, Recorder::site_key(Function, caller));
    if constexpr (kPolls) {
      mpi::Site& site = recorder->header().sites[call.site_];
      state.last_polls[kPollIndex] = {caller, &site};
      if (is_untimed(site)) return run_untimed(site, words, symbol);
    }
    enter_frame(state, frame);
    const int result = call.record(symbol);
    state.outer_frame = nullptr;
    return result;
  }

  [[gnu::always_inline]] static int forward(void* symbol, const Word* words) {
    constexpr size_t kArity = __builtin_strlen(Args::kFunction.letters);
    return invoke(symbol, words, std::make_index_sequence<kArity>());
  }

  static bool is_untimed(const mpi::Site& site) { return site.calls.own() < site.untimed_until; }

 private:
  static constexpr char kNewRequest = kHas<'P'> ? 'P' : 'r';
  static constexpr size_t kPollIndex = kPolls ? polls_before(Function) : 0;

  [[gnu::always_inline]] static void enter_frame(ThreadState& state, const uintptr_t* frame) {
    state.outer_frame = frame;
    state.outer_word = *state.outer_frame;
  }

  [[gnu::noinline]] static int end_untimed(mpi::Site& site, Word* words, const Requests& saved,
                                           int result) {
    Call call(*thread_state.recorder, words, site.key);
    call.stop_ = mpi::read_ticks();
    const Completion completion = saved.completion(words, result == 0);
    call.start_ = call.recorder_.begin_late(call.site_, call.stop_, completion.bytes());
    call.end_with(completion, result);
    thread_state.outer_frame = nullptr;
    return result;
  }

  [[gnu::noinline]] static int end_repeated(int result) {
    RepeatedPoll& poll = thread_state.repeated;
    return end_untimed(*poll.site, poll.forwarded.data(), Requests(poll), result);
  }

  [[gnu::always_inline]] Call(Recorder& recorder, Word* words, uint64_t key)
      : recorder_(recorder),
        args_(recorder, words),
        words_(words),
        key_(key),
        site_(recorder.site(key)) {}

  [[gnu::always_inline]] int timed(void* symbol) {
    if constexpr (kHas<'c'>) {
      uint64_t target = word<'c'>() << 32;
      if constexpr (kHas<'p'>) target |= static_cast<uint32_t>(word<'p'>());
      recorder_.header().current_target.set(target);
    }
    start_ = recorder_.begin(site_, kPolls);
    if constexpr (kShape == Shape::Abort) guarded([] { wait_for_last_block(); });
    const int result = forward(symbol, words_);
    stop_ = mpi::read_ticks();
    return result;
  }

  [[gnu::always_inline]] int record(void* symbol) {
    if constexpr (kPolls || Requests::kCompletes) return record_with_requests(symbol);
    int result = 0;
    Payload payload;
    if (abi.family == Family::Unknown) [[unlikely]] {
      result = timed(symbol);
    } else {
      [[maybe_unused]] std::array<uint64_t, kMaxStatusSize / 8> status;
      if constexpr (kHas<'s'>) {
        if (word<'s'>() == abi.status_ignore) word<'s'>() = reinterpret_cast<Word>(&status);
      } else if constexpr (kShape == Shape::FreeRequest) {
        if (word<'R'>() != 0) forget_request(recorder_, abi.handle_at(word<'R'>(), 0));
      }
      result = timed(symbol);
      if (result == 0) [[likely]] {
        payload = args_.payload();
        follow_up(payload);
      }
    }
    recorder_.end(site_, start_, stop_, payload);
    return result;
  }

  [[gnu::always_inline]] void follow_up([[maybe_unused]] Payload& payload) {
    constexpr bool kReceives = kShape == Shape::Receive;
    if constexpr (kHas<'r'> || kHas<'P'>)
      requests->note_reuse(abi.handle_at(word<kNewRequest>(), 0));
    if constexpr (kHas<'s'>) {
      received(payload);
    } else if constexpr (kHas<'P'> || (kHas<'r'> && kReceives)) {
      // All receives from MPI_PROC_NULL may share one handle, and they bring nothing.
      if (!kReceives || !kHas<'p'> || payload.peer != mpi::kNoPeer) {
        const int32_t peer = kHas<'g'> || is_file_call() ? payload.peer : mpi::kAnyPeer;
        track_request(recorder_, abi.handle_at(word<kNewRequest>(), 0),
                      {key_, payload.bytes, nullptr, payload.comm, peer, payload.tag, kReceives,
                       !kHas<'P'>, send_can_wait(payload)});
      }
      payload.bytes = 0;
    } else if constexpr (kHas<'r'> && kHas<'c'>) {
      if (Args::kFunction.collective() || send_can_wait(payload)) [[unlikely]] {
        track_request(recorder_, abi.handle_at(word<'r'>(), 0),
                      {key_, payload.bytes, nullptr, payload.comm, payload.peer, payload.tag, false,
                       true, true});
      }
    } else if constexpr (kShape == Shape::Start) {
      payload.bytes = start_requests(recorder_, word<'R'>(), request_count(), key_);
    } else if constexpr (kShape == Shape::Init) {
      describe_world(recorder_);
    } else if constexpr (kShape == Shape::StartSession) {
      note_session(abi.handle_at(words_[2], 0));
      describe_world(recorder_);
    } else if constexpr (kShape == Shape::EndSession) {
      note_session(0);
    } else if constexpr (kHas<'w'>) {
      const Word created = abi.handle_at(word<'w'>(), 0);
      if (created != abi.null_communicator) recorder_.communicator(created);
    }
  }

  [[gnu::always_inline]] void received(Payload& payload) {
    const Status status = abi.status_at(word<'s'>(), 0);
    recorder_.header().sites[site_].received_bytes.add(status.bytes);
    const Payload got{status.bytes, payload.comm, status.source, status.tag};
    if constexpr (kShape == Shape::Exchange) {
      recorder_.message(mpi::EventKind::Received, site_, got);
    } else if constexpr (is_file_call()) {
      payload.bytes = status.bytes;
    } else {
      payload = got;
    }
  }

  [[gnu::always_inline]] int record_with_requests(void* symbol) {
    Requests saved;
    saved.save(&recorder_, words_);
    const int result = timed(symbol);
    if constexpr (kPolls) {
      if (result == 0 && saved.found_nothing(words_)) {
        recorder_.end_poll(site_, start_, stop_, payload_if_known(), true);
        note_miss();
        return 0;
      }
      recorder_.close_polls();
    }
    end_with(saved.completion(words_, result == 0), result);
    return result;
  }

  [[gnu::always_inline]] void end_with(const Completion& completion, int result) {
    if (result == 0) completion.record(recorder_);
    if (result != 0) completion.forget_gone(recorder_);
    if constexpr (kPolls) {
      recorder_.end_poll(site_, start_, stop_, result == 0 ? payload_if_known() : Payload{}, false);
    } else {
      recorder_.end(site_, start_, stop_, {});
    }
  }

  Payload payload_if_known() { return abi.family != Family::Unknown ? args_.payload() : Payload{}; }

  static bool send_can_wait(const Payload& payload) {
    if constexpr (kShape != Shape::Send || !kHas<'g'>) return false;
    return payload.peer >= 0 && (Function == Id::Issend || Function == Id::Ssend_init ||
                                 payload.bytes >= mpi::kLeastAwaitedBytes);
  }

  static constexpr bool is_file_call() {
    return std::string_view(Args::kFunction.name).starts_with("MPI_File_");
  }

  [[nodiscard]] int request_count() const {
    if constexpr (kHas<'k'>) return as_int(word<'k'>());
    return 1;
  }

  template <char Letter>
  [[nodiscard]] Word& word() const {
    return args_.template word<Letter>();
  }

  Recorder& recorder_;
  Args args_;
  Word* words_;
  uint64_t key_;
  uint32_t site_;
  uint64_t start_ = 0, stop_ = 0;
};

template <Id Function, bool Large, bool Inline>
[[gnu::always_inline]] inline int call(Target target, Word* words, const void* caller) {
  using Recorded = Call<Function, Large>;
  if (!target.recorded) [[unlikely]] {
    return Recorded::forward(target.symbol, words);
  }
  if constexpr (Recorded::kPolls) {
    if (mpi::Site* site = Recorded::untimed_site(caller)) [[likely]] {
      if constexpr (RequestCall<Function>::kCanRepeat) {
        if (RepeatedPoll& poll = thread_state.repeated;
            RequestCall<Function>::remember(poll, words)) {
          poll.caller = caller;
          poll.symbol = target.symbol;
          poll.site = site;
          return Recorded::run_repeated(words, target.symbol);
        }
      }
      return Recorded::run_untimed(*site, words, target.symbol);
    }
  } else if constexpr (Inline && Recorded::kCanBeShort) {
    return Recorded::run_inline(words, target.symbol, caller);
  }
  return Recorded::run(words, target.symbol, caller);
}

template <Id Function>
int call_small_twin(Word* words, const void* caller) {
  static TargetCache cache;
  const Target target = cache.find(mpi::kFunctions[static_cast<size_t>(Function)].name, caller);
  return target.symbol != nullptr ? call<Function, false, false>(target, words, caller)
                                  : kNoLibrary;
}

template <Id Function, bool Large, bool Profiling, class... Words>
[[gnu::always_inline]] inline int find_and_call(TargetCache& cache, const char* name,
                                                const void* caller, Words... arguments) {
  const Target target = cache.find(name, caller);
  std::array<Word, sizeof...(Words) + 1> words;
  [[maybe_unused]] size_t i = 0;
  ((words[i++] = arguments), ...);
  if (target.symbol != nullptr) [[likely]] {
    return call<Function, Large, !Profiling>(target, words.data(), caller);
  }
  if constexpr (Large) {
    return call_narrowed(mpi::kFunctions[static_cast<size_t>(Function)], words.data(),
                         call_small_twin<Function>, caller);
  }
  return kNoLibrary;
}

// Apart, so that a repeated poll has no registers to save for it.
template <Id Function, class... Words>
[[gnu::noinline]] int poll_anew(Words... arguments, const void* caller, TargetCache& cache,
                                const char* name) {
  return find_and_call<Function, false, false>(cache, name, caller, arguments...);
}

template <Id Function, bool Large, bool Profiling, class... Words>
[[gnu::always_inline]] inline int enter(TargetCache& cache, const char* name, const void* caller,
                                        Words... arguments) {
  if constexpr (RequestCall<Function>::kCanRepeat) {
    using Recorded = Call<Function, Large>;
    const RepeatedPoll& poll = thread_state.repeated;
    if (poll.caller == caller && poll.symbol == cache.known() &&
        thread_state.outer_frame == nullptr && Recorded::is_untimed(*poll.site) &&
        RequestCall<Function>::repeats(poll, arguments...)) [[likely]] {
      return Recorded::run_repeated(std::array{arguments...}.data(), poll.symbol);
    }
    return poll_anew<Function, Words...>(arguments..., caller, cache, name);
  } else {
    return find_and_call<Function, Large, Profiling>(cache, name, caller, arguments...);
  }
}

template <class... Words>
[[gnu::noinline]] void enter_fortran(TargetCache& cache, const char* name, const void* caller,
                                     Words... arguments) {
  void* symbol = cache.find(name, caller).symbol;
  if (symbol == nullptr) return;
  const void* outer = thread_state.fortran_caller;
  if (outer == nullptr) thread_state.fortran_caller = caller;
  reinterpret_cast<void (*)(Words...)>(symbol)(arguments...);
  thread_state.fortran_caller = outer;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PW_REST(...) __VA_OPT__(, ) __VA_ARGS__
#define PW_C_WRAPPER(symbol, name, large, parameters, arguments)        \
  PW_EXPORT int symbol parameters {                                     \
    static TargetCache cache;                                           \
    return enter<Id::name, large, #symbol[0] == 'P'>(                   \
        cache, #symbol, __builtin_return_address(0) PW_REST arguments); \
  }
#define PW_FORTRAN_WRAPPER(symbol, parameters, arguments)                         \
  PW_EXPORT void symbol parameters {                                              \
    static TargetCache cache;                                                     \
    enter_fortran(cache, #symbol, __builtin_return_address(0) PW_REST arguments); \
  }

#define PW_FUNCTION(name, shape, letters, parameters, arguments) \
  PW_C_WRAPPER(MPI_##name, name, false, parameters, arguments)   \
  PW_C_WRAPPER(PMPI_##name, name, false, parameters, arguments)
#define PW_LARGE(name, parameters, arguments)                     \
  PW_C_WRAPPER(MPI_##name##_c, name, true, parameters, arguments) \
  PW_C_WRAPPER(PMPI_##name##_c, name, true, parameters, arguments)
#define PW_FORTRAN(name, parameters, arguments)                \
  PW_FORTRAN_WRAPPER(mpi_##name##_, parameters, arguments)     \
  PW_FORTRAN_WRAPPER(mpi_##name##_f08_, parameters, arguments) \
  PW_FORTRAN_WRAPPER(mpi_##name##_f08ts_, parameters, arguments)
#include "mpi_functions.inc"
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace perfwrap::shim
