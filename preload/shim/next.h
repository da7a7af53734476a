// Finding the definitions that the wrappers stand in front of.
#pragma once

#include <dlfcn.h>

#include "preload/shim/system.h"

namespace perfwrap::shim {

// The current version of `name` in the first library after the shim that has it, or null. It looks
// no further than glibc, so only at libraries that were loaded at the start and stay.
//
// It reads their symbol tables itself, and so works wherever a wrapper may be called first. dlsym
// would not: it takes the lock that dlopen holds while a constructor waits for the calling thread,
// may allocate inside an allocator's lock, and frees the message that dlerror has given the job.
// Async-signal-safe, and uses no thread-local data.
void* find_next(const char* name);
// For dlopen and its kin, which glibc before 2.34 keeps in a library of their own. Linking to that
// would cost each process 50 µs, so it is loaded here if the program has not done so.
void* find_in_libdl(const char* name);

// Looked up at the first call, so a process pays only for the functions that it uses.
template <class Function, void* (*Find)(const char*) = find_next>
struct Next {
  const char* name;
  std::atomic<Function*> function = nullptr;

  Function* get() {
    Function* found = function.load(std::memory_order_relaxed);
    if (found == nullptr) [[unlikely]] {
      found = reinterpret_cast<Function*>(Find(name));
      function.store(found, std::memory_order_relaxed);
    }
    return found;
  }

  // Unlike get(), this lets a wrapper that ends in it do without a stack frame.
  template <class... Arguments>
  [[gnu::always_inline]] auto jump(Arguments... arguments) {
    Function* found = function.load(std::memory_order_relaxed);
    return found != nullptr ? found(arguments...) : call_first<Arguments...>(arguments...);
  }

  template <class... Arguments>
  [[gnu::noinline, gnu::cold]] auto call_first(Arguments... arguments) {
    return get()(arguments...);
  }
};

// Whether the next definition of `name` is glibc's. A library of the job may use the same name for
// a function with other arguments, which a wrapper must then leave unread.
class NextIsGlibcs {
 public:
  explicit constexpr NextIsGlibcs(const char* name) : name_(name) {}
  bool get() {
    if (answer_.load(std::memory_order_relaxed) == kUnknown) find();
    return answer_.load(std::memory_order_relaxed) == kYes;
  }

 private:
  enum Answer : uint8_t { kUnknown, kNo, kYes };
  void find();

  const char* name_;
  std::atomic<Answer> answer_ = kUnknown;
};

// glibc's, or that of a later preload. The name dlsym alone would lead to the shim's wrapper.
inline constinit Next<void*(void*, const char*), find_in_libdl> next_dlsym{"dlsym"};
inline constinit Next<void*(const char*, int), find_in_libdl> next_dlopen{"dlopen"};
inline constinit Next<int(void*), find_in_libdl> next_dlclose{"dlclose"};
inline constinit Next<char*(), find_in_libdl> next_dlerror{"dlerror"};

// dlsym takes its caller from the return address, which a tail call would replace.
inline void* look_up(void* handle, const char* name) {
  void* volatile symbol = next_dlsym.get()(handle, name);
  return symbol;
}

}  // namespace perfwrap::shim
