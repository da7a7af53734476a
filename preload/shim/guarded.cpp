#include "preload/shim/guarded.h"

#include <csignal>

#include "preload/shim/system.h"

namespace perfwrap::shim {
namespace {

// Its top is next to the flag, so that a use touches one page.
struct alignas(4096) Stack {
  std::array<char, 16384 - 16> bytes;
  uint64_t signals_before;
  std::atomic<bool> is_taken;
};
constinit std::array<Stack, 4> stacks{};

#if defined(__x86_64__) || defined(__aarch64__)
extern "C" [[gnu::visibility("hidden")]] void perfwrap_call_on_stack(const void* context,
                                                                     void (*work)(const void*),
                                                                     void* top);
asm(R"(
  .pushsection .text
  .type perfwrap_call_on_stack, %function
perfwrap_call_on_stack:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
)"
#else
    R"(
  stp x29, x30, [sp, -16]!
  mov x29, sp
  .cfi_def_cfa x29, 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
)"
#endif
    R"(
  ret
  .cfi_endproc
  .size perfwrap_call_on_stack, . - perfwrap_call_on_stack
  .popsection
)");
#else
void perfwrap_call_on_stack(const void* context, void (*work)(const void*), void* /*top*/) {
  work(context);
}
#endif

}  // namespace

void run_guarded(void (*work)(const void*), const void* context, Permit::Doubt doubt) {
  static constexpr uint64_t kAllSignals = ~uint64_t{0};
  const Permit permit(doubt);
  if (!permit) return;
  for (Stack& stack : stacks) {
    if (stack.is_taken.exchange(true)) continue;
    // A handler would run on this small stack, or overwrite the alternate one that we came from.
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &kAllSignals, &stack.signals_before, 8);
    perfwrap_call_on_stack(context, work, stack.bytes.end());
    const uint64_t before = stack.signals_before;
    stack.is_taken = false;
    system_call(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, 8);
    return;
  }
  // So many at once are the threads of a pool that pin themselves, on ordinary stacks.
  work(context);
}

void forget_stacks() {
  for (Stack& stack : stacks) {
    if (stack.is_taken) stack.is_taken = false;  // a store alone would copy the page
  }
}

}  // namespace perfwrap::shim
