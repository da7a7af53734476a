#include "preload/shim/variadic.h"

// The chooser is in r11 or x16. All registers that can hold an argument are kept across its call.
// On x86-64 that includes rax, which counts the vector arguments.
#if defined(PW_JUMP_TO_CHOSEN)
asm(R"(
  .pushsection .text
  .p2align 4
  .globl perfwrap_jump_to_chosen
  .hidden perfwrap_jump_to_chosen
  .type perfwrap_jump_to_chosen, %function
perfwrap_jump_to_chosen:
  .cfi_startproc
)"
#if defined(__x86_64__)
    R"(
  .irp name, rdi, rsi, rdx, rcx, r8, r9, rax
  push %\name
  .cfi_adjust_cfa_offset 8
  .endr
  sub $128, %rsp
  .cfi_adjust_cfa_offset 128
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\n, 16 * \n(%rsp)
  .endr
  call *%r11
  mov %rax, %r11
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \n(%rsp), %xmm\n
  .endr
  add $128, %rsp
  .cfi_adjust_cfa_offset -128
  .irp name, rax, r9, r8, rcx, rdx, rsi, rdi
  pop %\name
  .cfi_adjust_cfa_offset -8
  .endr
  jmp *%r11
)"
#else
    R"(
  stp x29, x30, [sp, -208]!
  .cfi_def_cfa_offset 208
  .cfi_offset x29, -208
  .cfi_offset x30, -200
  mov x29, sp
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  str x\n, [sp, 16 + 8 * \n]
  str q\n, [sp, 80 + 16 * \n]
  .endr
  blr x16
  mov x16, x0
  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
  ldr x\n, [sp, 16 + 8 * \n]
  ldr q\n, [sp, 80 + 16 * \n]
  .endr
  ldp x29, x30, [sp], 208
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  br x16
)"
#endif
    R"(
  .cfi_endproc
  .size perfwrap_jump_to_chosen, . - perfwrap_jump_to_chosen
  .popsection
)");
#endif
