#pragma once

#include <dlfcn.h>

#include "preload/shim/system.h"

namespace perfwrap::shim {

// The definition that a wrapper stands in front of. All are looked up as the shim loads: dlsym
// takes the loader's lock, which a library's constructor may hold while it waits for the calling
// thread.
template <class Function>
struct Next {
  const char* name;
  // Old glibc's dlsym returns a symbol's oldest version, which for the affinity calls has other
  // arguments.
  const char* version = nullptr;
  std::atomic<Function*> function = nullptr;

  Function* get() {
    if (function.load(std::memory_order_relaxed) == nullptr) {
      const KeepErrno keep;
      void* symbol = version != nullptr ? dlvsym(RTLD_NEXT, name, version) : nullptr;
      function = reinterpret_cast<Function*>(symbol != nullptr ? symbol : dlsym(RTLD_NEXT, name));
    }
    return function;
  }
};

}  // namespace perfwrap::shim
