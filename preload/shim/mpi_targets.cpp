#include "preload/shim/mpi_targets.h"

#include "preload/shim/next.h"

namespace perfwrap::shim {
namespace {

// Entries are never removed: the modules that they point into are kept loaded.
struct Entry {
  std::atomic<const void*> caller;
  std::atomic<const TargetCache*> wrapper;  // set last
  Target target;
};
constexpr uint32_t kBits = 11, kMaxProbes = 16;
constinit std::array<Entry, 1U << kBits> entries{};

Entry& entry_at(const void* caller, uint32_t probe) {
  return entries[(hash_bits(reinterpret_cast<uintptr_t>(caller), kBits) + probe) % entries.size()];
}

Target local_target(const char* name, const void* caller) {
  const char* module = module_at(caller).path;
  void* own = module != nullptr && *module != 0 ? symbol_in(module, name) : nullptr;
  if (own == nullptr) return {next_symbol(name), true};
  void* profiling = symbol_in(module, "PMPI_Init");
  return {own, profiling != nullptr && profiling == next_symbol("PMPI_Init")};
}

}  // namespace

Target TargetCache::find_for_caller(const char* name, const void* caller) {
  for (uint32_t probe = 0; probe < kMaxProbes; ++probe) {
    const Entry& entry = entry_at(caller, probe);
    if (entry.wrapper.load(std::memory_order_acquire) == this && entry.caller == caller)
      return entry.target;
  }
  const KeepErrno keep;
  if (void* symbol = look_up(RTLD_NEXT, name)) {
    global_.store(reinterpret_cast<uintptr_t>(symbol), std::memory_order_relaxed);
    return {symbol, true};
  }
  const Target target = local_target(name, caller);
  // Absence is remembered too, once there is a library that could have had the function.
  const bool lasting = target.symbol != nullptr || next_symbol("PMPI_Init") != nullptr;
  next_dlerror.get()();
  for (uint32_t probe = 0; lasting && probe < kMaxProbes; ++probe) {
    Entry& entry = entry_at(caller, probe);
    const void* nobody = nullptr;
    if (!entry.caller.compare_exchange_strong(nobody, caller)) continue;
    entry.target = target;
    entry.wrapper.store(this, std::memory_order_release);
    break;
  }
  return target;
}

}  // namespace perfwrap::shim
