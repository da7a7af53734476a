#include "preload/shim/next.h"

namespace perfwrap::shim {
namespace {

#if defined(__x86_64__)
constexpr const char* kOldestVersion = "GLIBC_2.2.5";
#else
constexpr const char* kOldestVersion =
    "GLIBC_2.17";  // the first for AArch64 and little-endian POWER
#endif

}  // namespace

LookUp* next_dlsym() {
  static std::atomic<LookUp*> next;
  if (next.load(std::memory_order_relaxed) == nullptr) [[unlikely]] {
    auto* glibcs = reinterpret_cast<LookUp*>(dlvsym(RTLD_NEXT, "dlsym", kOldestVersion));
    next = reinterpret_cast<LookUp*>(glibcs(RTLD_NEXT, "dlsym"));
  }
  return next.load(std::memory_order_relaxed);
}

void* find_next(const char* name, const char* version) {
  const KeepErrno keep;
  void* symbol = look_up(RTLD_NEXT, name);
  void* exact = version != nullptr ? dlvsym(RTLD_NEXT, name, version) : nullptr;
  // dlvsym passes over a later preload's own wrapper, which has no version.
  return exact != nullptr && module_at(exact).base == module_at(symbol).base ? exact : symbol;
}

}  // namespace perfwrap::shim
