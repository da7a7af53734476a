// Finding the definitions that the wrappers stand in front of.
#pragma once

#include <dlfcn.h>

#include "preload/shim/system.h"

namespace perfwrap::shim {

using LookUp = void*(void* handle, const char* name);
// glibc's dlsym, or that of a later preload. The name alone would lead to the shim's wrapper.
LookUp* next_dlsym();

// dlsym takes its caller from the return address, which a tail call would replace.
inline void* look_up(void* handle, const char* name) {
  void* volatile symbol = next_dlsym()(handle, name);
  return symbol;
}

// `version` is for functions of which glibc has several, since an old dlsym returns the oldest.
void* find_next(const char* name, const char* version);

// All are looked up as the shim loads: dlsym takes the loader's lock, which a library's constructor
// may hold while it waits for the calling thread.
template <class Function>
struct Next {
  const char* name;
  const char* version = nullptr;
  std::atomic<Function*> function = nullptr;

  Function* get() {
    if (function.load(std::memory_order_relaxed) == nullptr) [[unlikely]] {
      function = reinterpret_cast<Function*>(find_next(name, version));
    }
    return function.load(std::memory_order_relaxed);
  }
};

}  // namespace perfwrap::shim
